"""Keeps Python's garbage collector out of the way while a window or a dock is made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused(*, freeze: bool = False) -> Iterator[None]:
    """Importing napari and making its layers gives many objects, and next to no garbage.

    With `freeze`, later collections skip all objects that exist at the end. That is for a process
    of our own, and only before it has layers: they refer to themselves, and would never be freed.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if freeze:
            gc.freeze()
        if was_enabled:
            gc.enable()
