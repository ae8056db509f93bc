"""What an image file holds, whatever its format."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from napari_hws.io.calibration import Calibration, Sizes

Pixels = NDArray[Any]
#: Red, green and blue, from 0 to 255.
Colour = tuple[int, ...]

#: The letters of the axes that hold channels: stains, and the colours of an RGB picture.
CHANNEL_AXES = "CS"
#: An unnamed axis no longer than this may hold channels.
MAX_CHANNELS = 8


@dataclass(frozen=True, eq=False)
class Decoded:
    """An image's pixels, with the alpha and palette that masks, markers and labels need."""

    data: Pixels
    alpha: Pixels | None = None
    palette_indices: Pixels | None = None
    colours: Pixels | None = None


@dataclass(frozen=True, eq=False)
class StoredImage:
    """An image of which only the header has been read. `axes` are as in `ImageFile`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axes: str
    calibration: Calibration
    decode: Callable[[], Decoded]
    levels: Callable[[], list[Any]] | None = None  # lazy arrays, finest first
    is_tiled: bool = False  # whether it is laid out for reading in parts, and so is opened lazily
    lossy: bool = False  # whether the compression changes values
    is_labels: bool = False  # whether the file says that it is a label image
    channel_names: tuple[str, ...] = ()  # of the stains, if the file names them
    channel_colours: tuple[Colour, ...] = ()  # those in which the file shows its stains
    is_plain_stack: bool = False  # whether it is only a guess that its planes are slices
    space_axes: str = ""  # what the file calls them, if not the last of ZYX
    former: "StoredImage | None" = None  # as 0.2.0 read it, if otherwise. Saved work may need that

    @property
    def n_bytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize

    def in_order(self) -> Self:
        """With the axes of space in the order Z, Y, X, and any colours last."""
        space = iter(sorted((at for at, a in enumerate(self.axes) if a in "ZYX"), key=self._rank))
        order = [next(space) if a in "ZYX" else at for at, a in enumerate(self.axes)]
        order.sort(key=lambda at: self.axes[at] == "S")
        if order == sorted(order):
            return self
        axes, levels = "".join(self.axes[at] for at in order), self.levels
        return replace(
            self,
            shape=tuple(self.shape[at] for at in order),
            axes=axes,
            calibration=self.calibration.in_order(without_channels(axes)),
            decode=lambda: Decoded(np.ascontiguousarray(self.decode().data.transpose(order))),
            levels=levels and (lambda: [level.transpose(order) for level in levels()]),
            former=self,
        )

    def _rank(self, axis: int) -> int:
        return "ZYX".index(self.axes[axis])

    @classmethod
    def of_levels(
        cls,
        levels: Sequence[Any],
        letters: str,
        sizes: Sizes,
        offsets: dict[str, float] | None = None,
        names: Sequence[object] = (),
        **more: Any,
    ) -> Self:
        """A header for lazy arrays with a letter for each axis. Axes of length 1 are dropped."""
        is_kept = [n > 1 or one in "YX" for one, n in zip(letters, levels[0].shape, strict=True)]
        arrays = [level[tuple(slice(None) if kept else 0 for kept in is_kept)] for level in levels]
        letters = "".join(one for one, kept in zip(letters, is_kept, strict=True) if kept)
        shape, axes = arrays[0].shape, named_axes(letters, arrays[0].shape)
        return cls(
            shape,
            arrays[0].dtype,
            axes,
            Calibration.of(without_channels(axes), sizes, offsets),
            lambda: Decoded(np.asarray(arrays[0])),
            lambda: arrays,
            channel_names=stain_names(names, axes, shape),
            is_plain_stack=is_plain_stack(letters, axes),
            **more,
        )


class Series(NamedTuple):
    """One of the images of a file: a series, a scene or a stage position."""

    title: str
    open: Callable[[], StoredImage]
    is_minor: bool = False  # an overview, far smaller than another series of the file
    key: Hashable = None  # the same in each file, if one image is spread over several


def without_channels(axes: str) -> str:
    return "".join(letter for letter in axes if letter not in CHANNEL_AXES)


def positions_in(letters: str, shape: Sequence[int], apart: str) -> Iterator[tuple[Any, ...]]:
    """An index into an array for each position along the axes whose letter is in `apart`."""
    axes = zip(letters, shape, strict=True)
    return product(*(range(n) if letter in apart else [slice(None)] for letter, n in axes))


def named_axes(letters: str, shape: tuple[int, ...]) -> str:
    """Replace each unknown letter, such as Q, by the likeliest of T, C, Z, Y and X.

    Going back from the last axis, two become space, and a third if it is longer than one. A short
    axis before those holds channels, unless it is the first. The others are time.
    """
    axes = list(letters)
    for axis in reversed(range(len(axes))):
        if axes[axis] in "TZYXCS":
            continue
        n_space = sum(letter in "ZYX" for letter in axes)
        if n_space < 2 or (n_space == 2 and shape[axis] > 1):
            axes[axis] = next(letter for letter in "XYZ" if letter not in axes)
        elif axis and 1 < shape[axis] <= MAX_CHANNELS and not set(axes) & set(CHANNEL_AXES):
            axes[axis] = "C"
        else:
            axes[axis] = "T"
    return "".join(axes)


def is_plain_stack(letters: str, axes: str) -> bool:
    """Whether `named_axes` has made a volume of planes that could be stains or frames as well."""
    return axes.rstrip("S") == "ZYX" and letters[0] != "Z"


def guessed_axes(shape: tuple[int, ...]) -> str:
    """Axis letters for an array that has none. Q is an axis that `named_axes` decides on.

    A last axis of length 3 holds colours, and one of length 2 or 4 holds stains.
    """
    last = {1: "C", 2: "C", 3: "S", 4: "C"}.get(shape[-1], "") if len(shape) > 2 else ""
    return ("YX" + last).rjust(len(shape), "Q")


def stain_names(names: Sequence[object], axes: str, shape: tuple[int, ...]) -> tuple[str, ...]:
    """The stains' names, with a number for each blank or repeated one.

    The result is empty unless the file gives as many names as there are stains.
    """
    texts = [" ".join(str(name or "").split()) for name in names]
    if axes.count("C") != 1 or len(texts) != shape[axes.index("C")] or not any(texts):
        return ()
    texts = [text or f"Channel {n}" for n, text in enumerate(texts)]
    return tuple(f"{text} {n}" if texts.count(text) > 1 else text for n, text in enumerate(texts))


def colour_of(text: object) -> Colour:
    """The colour that hexadecimal text ends in, as in "#FF00FF00". It is empty if there is none."""
    found = re.search("[0-9a-fA-F]{6}$", str(text))
    return tuple(bytes.fromhex(found[0])) if found else ()


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Turn a picture as its EXIF or TIFF orientation, 1 to 8, asks."""
    turned = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    return turned[tuple(slice(None, None, -1 if axis in flips else 1) for axis in range(2))]
