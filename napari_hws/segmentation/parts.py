"""The geometry of the parts of a large picture, and the tuned constants for choosing them.

All boxes lie on the space axes of the picture's grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil, prod
from typing import Self

import numpy as np

from napari_hws.core.arrays import Bools
from napari_hws.core.boxes import covering, grown, overlap, placed, shape_of, size_of, union
from napari_hws.core.grid import Box
from napari_hws.image import size
from napari_hws.image.size import is_huge, is_large
from napari_hws.image.view import Shape, View

#: A part has at least this many pixels. A stroke keeps this share of a side away from its edges.
SMALLEST, MARGIN = 2**20, 0.2
#: A part has room around paint for all its length, and around a box or an outline for this share.
ROOM_AROUND_BOX = 0.4
#: A stroke corrects an object of its number if the gap is at most this many pixels, plus this
#: share of the object's length.
NEAR_PIXELS, NEAR_SHARE = 8, 0.5
#: No part is widened so far that more pixels must be read for it. Only a pyramid goes further.
MAX_READ = 2**30
#: This lower limit holds for a part in which a click has found no outline at all.
MAX_SEARCHED = 2**27
#: Such a part is first widened in previews, with this share of the smallest part's pixels.
PREVIEW_SHARE = 1 / 16
#: An object that spans fewer pixels of a coarse part is sought again at a higher resolution.
LEAST_SPAN = 64
#: An outline is real if the image changes across it by at least this share of its noise.
LEAST_CONTRAST = 0.75

_Steps = tuple[float, ...]


@dataclass(frozen=True)
class Parts:
    """How a picture whose pixels have this spacing is divided."""

    picture: View
    spacing: tuple[float, ...]
    is_split: bool = True  # otherwise the picture is its only part
    is_huge: bool = True  # whether it is never taken whole, and a large part is made coarser
    _known_sides: dict[Shape, list[int]] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, picture: View, spacing: tuple[float, ...], method: str, *, fits: bool) -> Self:
        """The parts for a method. `fits` says whether memory has room for the whole hierarchy."""
        if not is_large(picture) or (fits and method != "refined"):
            return cls(picture, spacing, is_split=False, is_huge=False)
        huge = not fits or is_huge(picture)
        return cls(picture, spacing, is_split=huge or not picture.is_colour, is_huge=huge)

    def around(self, box: Box, step: float = 1, grid: Shape | None = None) -> View:
        """A part that holds a box, on a given grid or else on the finest that will do.

        A pixel of it spans at least `step` pixels of the picture, along the finest axis.
        """
        while True:
            own = grid or self._grid(self._steps(step))
            part = self._on(self._filled(box, self._sides(own)), own)
            if grid or not (is_large(part) and self.is_huge):
                return part
            step *= 2

    def shared(self, part: View, boxes: Sequence[Box]) -> View:
        """Widen a part to hold the boxes near it, so that fewer parts overlap."""
        own, sides = self.box_of(part), self._sides(part.grid)
        margins = [ceil(MARGIN * side) for side in sides]
        for share in (1, 0.5, 0.25) if boxes else ():
            reach = grown(own, [int(share * side) for side in sides], self._window)
            rooms = (grown(box, margins, self._window) for box in boxes)
            box = own
            for room in rooms:
                box = (overlap(room, reach) == room and union(box, room)) or box
            if (wider := self._on(box, part.grid)).n_pixels <= size.LARGE:
                return replace(wider, time_point=part.time_point)
        return part

    def in_view(self, box: Box, axes: Sequence[int], pixel: float, present: View) -> View:
        """The part to show while a box is in view along some axes. The present one may serve.

        A pixel of the screen spans `pixel` along those axes, in the units of the spacing.
        """
        wanted = [pixel / step * (axis in axes) for axis, step in enumerate(self.spacing)]
        steps = 2 ** np.log2(np.maximum(wanted, 1)).round()
        margins = [length // 4 for length in shape_of(box)]
        while True:
            grid = self._grid(tuple(steps), axes)
            if grid == present.grid and self.holds(present, box):
                return present
            around = self._filled(grown(box, margins, self._window), self._sides(grid))
            part, depths = self._on(around, grid), [a for a in range(len(box)) if a not in axes]
            for axis in depths:  # as many slices as there is room for
                factor = self._factors(grid)[axis]
                depth = int(
                    (size.LARGE * part.shape[axis] // part.n_pixels - (factor > 1)) * factor
                )
                sides = [
                    min(n, max(depth, 1)) if a == axis else n
                    for a, n in enumerate(shape_of(around))
                ]
                part = self._on(
                    self._filled((*around[:axis], box[axis], *around[axis + 1 :]), sides), grid
                )
            if part.n_pixels <= size.LARGE and all(
                part.shape[a] >= min(8, self.picture.shape[a]) for a in depths
            ):
                return part
            steps[list(axes)] *= 2

    def room_around(self, box: Box, share: float = 1) -> Box:
        """Grow a box on every side by a share of its length."""
        length = share * max(np.multiply(shape_of(box), self.spacing))
        return grown(box, [ceil(length / step) for step in self.spacing], self._window)

    def holds(self, part: View, box: Box, *, with_margin: bool = False) -> bool:
        """Whether a part holds a box, and perhaps room for a small object around it."""
        margins = [int(MARGIN * side * with_margin) for side in self._sides(part.grid)]
        box = grown(box, margins, self._window)
        return overlap(self.box_of(part), box) == box

    def box_of(self, part: View, box: Box | None = None) -> Box:
        """The box in the picture of a part, or of a box on the space axes of the part's grid."""
        grids = map(part.of_space, (part.grid, self.picture.grid))
        return overlap(covering(box or part.space_window, *grids), self._window) or self._window

    def step_of(self, grid: Shape) -> float:
        """How many pixels of the picture one of a grid spans, at most."""
        return float(2 ** np.log2(self._factors(grid).max()).round())

    def cuts_off(self, part: View, box: Box) -> bool:
        """Whether a box on a part's grid reaches an edge beyond which the picture goes on."""
        near = grown(box, 2, self.picture.on_grid(part.grid).space_window)
        return overlap(near, part.space_window) != near

    def wider(self, part: View, box: Box, limit: int = MAX_READ) -> View | None:
        """A part three times as long as a box of the given part, if it is within the limit."""
        wider = self.around(self.room_around(self.box_of(part, box)), self.step_of(part.grid))
        is_new = not self.holds(part, self.box_of(wider))
        return wider if is_new and self._pixels_read(wider) <= limit else None

    def preview(self, part: View) -> View:
        """A part's pixels on a grid that is so coarse that preparing them takes only a moment."""
        box, step = self.box_of(part), self.step_of(part.grid)
        while part.n_pixels > SMALLEST * PREVIEW_SHARE:
            step *= 2
            part = replace(self._on(box, self._grid(self._steps(step))), time_point=part.time_point)
        return part

    def finer(self, part: View, box: Box) -> View | None:
        """A part with a higher resolution around a box, if the box is small in the given part."""
        if self.step_of(part.grid) <= 1 or max(shape_of(box)) >= LEAST_SPAN:
            return None
        finer = self.around(self.room_around(self.box_of(part, box)))
        return finer if self.step_of(finer.grid) < self.step_of(part.grid) else None

    @property
    def _window(self) -> Box:
        return self.picture.space_window

    def _factors(self, grid: Shape) -> np.ndarray:
        return np.divide(*map(self.picture.of_space, (self.picture.grid, grid)))

    def _steps(self, step: float) -> _Steps:
        """For each axis a power of two, chosen so that pixels become nearly as long as wide."""
        lengths = step * min(self.spacing) / np.array(self.spacing)
        return tuple(2 ** np.log2(lengths).clip(0).round())

    def _grid(self, steps: _Steps, axes: Sequence[int] = ()) -> Shape:
        """The grid for these steps. A pyramid level takes its place if it differs only by rounding.

        If `axes` are given, only those are compared.
        """
        grid, space = list(self.picture.grid), self.picture.axes("space")
        compared = [space[axis] for axis in axes] or list(space)
        for axis, step in zip(space, steps, strict=True):
            grid[axis] = ceil(grid[axis] / step)
        levels = self.picture.shapes[self.picture.level :]
        alike = (one for one in levels if np.abs(np.subtract(one, grid))[compared].max() <= 1)
        return next(alike, tuple(grid))

    def _sides(self, grid: Shape) -> list[int]:
        """The sides of the smallest part on a grid: a cube, if the picture has room for one."""
        if grid not in self._known_sides:
            self._known_sides[grid] = self._cube(grid)
        return self._known_sides[grid]

    def _cube(self, grid: Shape) -> list[int]:
        spacing, limits = np.array(self.spacing), np.array(self.picture.shape)
        pixels, is_full = SMALLEST * self._factors(grid).prod(), np.zeros(len(limits), bool)
        sides = limits
        while not is_full.all():
            rest = pixels / limits[is_full].prod() * spacing[~is_full].prod()
            sides = np.where(is_full, limits, rest ** (1 / np.count_nonzero(~is_full)) / spacing)
            if (sides <= limits).all():
                break
            is_full |= sides > limits
        return np.minimum(np.ceil(sides - 1e-6), limits).astype(int).tolist()

    def _filled(self, box: Box, sides: Sequence[int]) -> Box:
        """Grow a box to these sides around its middle, and shift it to stay in the picture."""
        filled = []
        for part, side, end in zip(box, sides, self._window, strict=True):
            side = min(max(side, part.stop - part.start), end.stop - end.start)
            start = min(max((part.start + part.stop - side) // 2, end.start), end.stop - side)
            filled.append(slice(start, start + side))
        return tuple(filled)

    def _on(self, box: Box, grid: Shape) -> View:
        return (self.picture if box == self._window else self.picture.within(box)).on_grid(grid)

    def _pixels_read(self, part: View) -> float:
        levels = (one for one in part.shapes if np.greater_equal(one, part.grid).all())
        return part.n_pixels * min(map(prod, levels)) / prod(part.grid)


def has_outline(image: np.ndarray, box: Box, mask: Bools) -> bool:
    """Whether an image, with channels last, changes across or along the edge of a mask in a box.

    A click in the middle of an object that is larger than the image gives a patch of mere noise.
    """
    from scipy import ndimage  # it takes long to import

    around = grown(box, 8, image.shape[:-1])
    step = ceil((size_of(around) / 2**18) ** (1 / len(box)))
    every = (slice(None, None, step),) * len(box)
    inside, pixels = placed(mask, box, around)[every], image[around][every].astype(np.float32)
    core = ndimage.binary_erosion(inside, border_value=1)
    rim = ndimage.binary_dilation(inside)
    rings = core, rim & ~core, ndimage.binary_dilation(rim, iterations=6) & ~rim
    means = [np.nanmean(pixels[ring], axis=0) for ring in rings if ring.any()]
    # From near neighbours, so that other objects around do not count as noise.
    lines = np.moveaxis(pixels, np.argmax(inside.shape), 0)
    noise = np.nanmean(np.abs(lines[2:] - lines[:-2]).reshape(-1, pixels.shape[-1]), axis=0)
    return len(means) > 1 and bool((np.ptp(means, axis=0) > LEAST_CONTRAST * noise).any())
