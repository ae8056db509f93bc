"""Keys that work whichever image or labels layer is selected, and can be given back."""

from collections.abc import Callable
from typing import Any

from napari.layers import Image, Labels
from napari.utils.key_bindings import coerce_keybinding

from napari_hws.widgets.state.links import Links


class Keys:
    """Binds keys on a viewer and on its selected layer, whose own keys would come first.

    Shapes and Points layers keep their keys, since users need those to draw.
    """

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._actions: dict[Any, Callable[[Any], None]] = {}
        self._displaced: list[tuple[dict[Any, Any], Any, Any]] = []
        self._links = Links()
        self._links.connect(viewer.layers.selection.events.active, self._rebind)

    def bind(self, key: str, action: Callable[[], object]) -> None:
        def press(_provider: Any) -> None:
            action()

        self._give_back()
        self._actions[coerce_keybinding(key)] = press
        self._rebind()

    def release(self) -> None:
        self._links.clear()
        self._give_back()
        self._actions.clear()

    def _rebind(self, _event: Any = None) -> None:
        self._give_back()
        active = self._viewer.layers.selection.active
        providers = [self._viewer, active] if isinstance(active, Image | Labels) else [self._viewer]
        for provider in providers:
            for key, press in self._actions.items():
                self._displaced.append((provider.keymap, key, provider.keymap.get(key)))
                provider.keymap[key] = press

    def _give_back(self) -> None:
        while self._displaced:
            keymap, key, earlier = self._displaced.pop()
            keymap.pop(key, None)
            if earlier is not None:
                keymap[key] = earlier
