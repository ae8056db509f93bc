"""Tells later whether something is still the same one, without keeping it alive."""

import weakref


def identity_of(thing: object) -> object:
    """A value that is equal only for the same thing. An `id` is given out again once it is free."""
    return None if thing is None else weakref.ref(thing)
