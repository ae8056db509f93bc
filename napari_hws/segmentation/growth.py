"""One object around each seed, such as a cell around each nucleus."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_hws.contours.cell_input import filled
from napari_hws.contours.cells import CellMaps, cell_weights, detect_cells
from napari_hws.contours.parameters import DETECTION
from napari_hws.contours.tuned_network import TunedNetwork
from napari_hws.core import memory
from napari_hws.core.arrays import Floats, Ints, check_whole_numbers, counted, numeric
from napari_hws.core.boxes import whole
from napari_hws.core.distance import ball_diameter, distance_transform
from napari_hws.core.errors import InputError
from napari_hws.core.refinement.regrowth import CLOSED, FREE, watershed
from napari_hws.core.splitting import contours_in
from napari_hws.image.picture import Picture
from napari_hws.segmentation.detection import (
    Selection,
    border_of,
    foreground_hierarchy,
    foreground_of,
    unsureness,
    ways_to_see,
)


@dataclass(frozen=True)
class GrowthParameters:
    """The tuned numbers of growing, each with the test that needs it."""

    #: A found region without a seed keeps its pixels if it has this share of a usual cell's size.
    #: Case: a neighbour whose nucleus was not found.
    rival: float = 0.2
    #: A cell with less than so many times its seed's size is not seen, and none is if most are
    #: such. Case: the stain of the nuclei alone.
    least_growth: float = 1.2
    #: Where it shows none, seeds grow by this share of their usual diameter. Case: the same.
    distance: float = 0.25
    #: Seeds are holes in the stain if they have less than this share of the brightness that lies
    #: `rim` diameters around them. Case: dark nuclei.
    hole: float = 0.6
    rim: float = 0.2


GROWTH = GrowthParameters()


class Growth:
    """As `Detection`, but object n lies around the seed with the number `numbers[n]`.

    With a `distance`, the image is not looked at. `n_by_distance` counts the seeds that grew so.
    """

    def __init__(
        self,
        picture: Picture,
        seeds: Any,
        diameter: float | None = None,
        network: TunedNetwork | None = None,
        distance: float | None = None,
    ) -> None:
        memory.check_fits(picture.shape)
        self.numbers, seeds = _checked_seeds(seeds, picture)
        self._labels, self._doubts, self.n_by_distance = seeds, np.zeros(len(self.numbers)), 0
        if not len(sizes := self._sums(seeds)[1:]):
            return
        long = [step for step, n in zip(picture.spacing, picture.shape, strict=True) if n > 1]
        ndim, is_unseen = len(long) or 1, np.ones(len(self.numbers), bool)
        width = ball_diameter(float(np.median(sizes) * np.prod(long)), ndim)
        if distance is None:
            diameter = diameter or max(picture.diameter_with(network), width)
            planes = _with_holes_filled(picture.planes(), seeds, picture.spacing, width)
            maps = detect_cells(planes, picture.spacing, diameter, ways_to_see, network)
            cells = _flooded(maps, seeds, picture, Selection().level(network))
            grown = self._sums(cells)[1:]
            if np.mean(is_small := grown < GROWTH.least_growth * sizes) <= 0.5:
                self._labels, is_unseen[1:] = cells, is_small
                self._doubts[1:] = self._sums(cells, unsureness(maps))[1:] / grown
            self._doubts[is_unseen] = 1
        self.n_by_distance = int(is_unseen[1:].sum())
        if self.n_by_distance:
            from skimage.segmentation import expand_labels  # it takes long to import

            reach = GROWTH.distance * width if distance is None else distance
            rings = expand_labels(seeds * is_unseen[seeds], reach, picture.spacing)
            is_free = self._labels == 0
            self._labels = self._labels + rings * (
                is_free if picture.mask is None else is_free & picture.mask
            )

    def labels(self, selection: Selection) -> Ints:
        """The objects, under their places in `numbers`."""
        labels = self._labels
        is_object = selection.takes(self._sums(labels), 1, self._sums(border_of(labels)), 1)
        return np.asarray(labels * is_object[labels])

    def doubts(self, _selection: Selection) -> list[float]:
        return list(self._doubts.clip(0, 1).round(3).tolist())

    def _sums(self, labels: Ints, values: Any = None) -> Any:
        weights = None if values is None else values.ravel()
        return np.bincount(labels.ravel(), weights, len(self.numbers))


def _checked_seeds(given: Any, picture: Picture) -> tuple[Ints, Ints]:
    """0 and the seeds' numbers, and the seeds within the mask under their places in that list."""
    seeds = numeric(given, "seeds", picture.shape)
    if seeds.dtype == bool:
        raise InputError("The seeds are true or false. Give each a number of its own first.")
    if seeds.dtype.kind == "f":
        check_whole_numbers(seeds, "seeds")
    if seeds.min() < 0 or seeds.max() > np.iinfo(np.int32).max:
        raise InputError("Seeds have numbers from 1 to 2,147,483,647, and the background is 0.")
    is_seed = seeds > 0 if picture.mask is None else (seeds > 0) & picture.mask
    numbers, places = counted(seeds, is_seed)
    return np.append(0, numbers).astype(np.int32), places


def _with_holes_filled(
    planes: Floats, seeds: Ints, spacing: Sequence[float], width: float
) -> Floats:
    """The planes with dark nuclei as bright as their cells, or the network would leave them out."""
    away, rim = distance_transform(seeds > 0, spacing), max(GROWTH.rim * width, *spacing[-2:])
    is_hole, around = away <= rim, planes[0][(away > rim) & (away <= 2 * rim)]
    if not len(around) or np.median(planes[0][seeds > 0]) >= GROWTH.hole * np.median(around):
        return planes
    outer = np.moveaxis(filled(np.moveaxis(planes, 0, -1), ~is_hole), -1, 0)
    return np.where(outer[0] > planes[0], outer, planes)


def _flooded(maps: CellMaps, seeds: Ints, picture: Picture, level: float) -> Ints:
    """A watershed of the network's foreground from the seeds, and from cells that have none."""
    is_seed, rival = seeds > 0, seeds.max() + 1
    markers = np.where(foreground_of(maps, picture.mask), np.int32(FREE), np.int32(CLOSED))
    if (tree := foreground_hierarchy(maps, picture.mask)) is not None:
        regions = tree.cut(level=level)
        sizes, seeded = np.bincount(regions.ravel()), np.unique(regions[is_seed & (regions > 0)])
        is_rival = sizes > GROWTH.rival * (np.median(sizes[seeded]) if len(seeded) else 0)
        is_rival[0] = is_rival[seeded] = False
        markers[is_rival[regions] & (maps.depth >= DETECTION.least_depth)] = rival
    markers[is_seed] = seeds[is_seed]
    contours = contours_in(cell_weights(maps, 1, None), whole(seeds.shape))
    cells = watershed(np.zeros(seeds.shape, np.float32), markers, contours)
    return np.where((cells > 0) & (cells < rival), cells, np.int32(0))
