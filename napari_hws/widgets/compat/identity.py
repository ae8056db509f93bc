"""Recognises a Python object later, without keeping it alive."""

import weakref


def identity_of(thing: object) -> object:
    """A value that is equal only for the same object. An `id` would not do, as Python reuses it."""
    return None if thing is None else weakref.ref(thing)
