"""Connections to napari events and psygnal signals that can all be undone at once."""

from collections.abc import Callable
from typing import Any


class Links:
    """Remembers what it connected, so that no callback outlives its owner."""

    def __init__(self) -> None:
        self._links: list[tuple[Any, Callable[..., Any]]] = []

    def connect(self, signal: Any, callback: Callable[..., Any]) -> None:
        signal.connect(callback)
        self._links.append((signal, callback))

    def clear(self) -> None:
        while self._links:
            signal, callback = self._links.pop()
            signal.disconnect(callback)
