"""Checks and conversions for the arrays and numbers that callers hand in."""

import math
from numbers import Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_hws.core.errors import EmptyPicture, InputError

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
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


def with_channels(image: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """The image of a hierarchy of this shape, with its channels last even if it has only one."""
    pixels = numeric(image, "image")
    if shape not in (pixels.shape, pixels.shape[:-1]):
        raise InputError(
            f"The image's shape is {pixels.shape}, but the hierarchy's is {shape}. "
            "Any channels must come last."
        )
    return pixels[..., None] if pixels.shape == shape else pixels


def check_whole_numbers(values: NDArray[Any], name: str) -> None:
    """Refuse an array of real numbers that holds a fraction, an infinity or NaN."""
    if values.dtype.kind == "f":
        is_whole = np.isfinite(values) & (values == np.rint(values))
        if not is_whole.all():
            raise InputError(f"The {name} must hold whole numbers, not {values[~is_whole][0]:g}.")


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """`value` as an int from `least` to `most`, or an InputError that starts with `name`."""
    is_whole = isinstance(value, Real) and float(value).is_integer()
    if not (is_whole and least <= int(value) <= most):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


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


def counted(labels: NDArray[Any], inside: Bools) -> tuple[NDArray[Any], Ints]:
    """The distinct labels `inside`, and those pixels under their labels' places from 1."""
    numbers, places = np.unique(labels[inside], return_inverse=True)
    result = np.zeros(labels.shape, np.int32)
    result[inside] = places + 1
    return numbers, result
