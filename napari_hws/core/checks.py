"""Checks of the names, numbers and lists that users give."""

import math
from collections.abc import Callable, Collection
from numbers import Real
from typing import Any

from napari_hws.core.errors import InputError


def check_name(what: str, name: str, known: Collection[str]) -> None:
    """Refuse a name that is not known, listing those that are."""
    if name not in known:
        raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(known)}.")


def real_number(name: str, value: Any, least: float = -math.inf) -> float:
    """`value` as a finite float of at least `least`, or InputError."""
    if not isinstance(value, Real) or not math.isfinite(value) or float(value) < least:
        bound = f" of at least {least}" if least > -math.inf else ""
        raise InputError(f"{name} must be a number{bound}, not {value!r}.")
    return float(value)


def each(name: str, values: Any, check: Callable[[Any], Any]) -> tuple[Any, ...]:
    """A list from a user, with every entry checked."""
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"{name} must be a list that is not empty, not {values!r}.")
    return tuple(map(check, values))
