"""Checks and conversions for the arrays that callers hand in."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.errors import EmptyPicture, InputError

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Bools = NDArray[np.bool_]
Array = TypeVar("Array", bound=np.ndarray)


def frozen(array: Array) -> Array:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


def distinct(values: Ints) -> Ints:
    """The sorted distinct values. Sorting beats the hash table of `np.unique` on integers."""
    ordered = np.sort(values, axis=None)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))


def numeric(values: ArrayLike, name: str, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """`values` as an array of real numbers, of the image's `shape` if one is given."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"The {name} must hold real numbers, not {array.dtype}.")
    if shape is not None and array.shape != shape:
        raise InputError(f"The shape of the {name} is {array.shape}, but the image's is {shape}.")
    return array


def is_inside(mask: NDArray[Any]) -> Bools:
    """A new array that is true where a mask is neither 0 nor NaN."""
    inside = mask.astype(bool, order="C")
    return inside & ~np.isnan(mask) if mask.dtype.kind == "f" else inside


def checked_mask(mask: ArrayLike | None, shape: tuple[int, ...]) -> Bools | None:
    """A read-only boolean copy of the mask, or None if it leaves nothing out."""
    if mask is None:
        return None
    inside = is_inside(numeric(mask, "mask", shape))
    if not inside.any():
        raise EmptyPicture("The mask is empty: it leaves no pixel to work on.")
    return None if inside.all() else frozen(inside)
