"""Arrays and solutions that are updated in place equal those that are drawn afresh."""

import numpy as np
import pytest

from napari_hws.core.boxes import bounding_box, overlap, whole
from napari_hws.image.view import View
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, LabelTile, Stroke
from napari_hws.segmentation import solution
from napari_hws.segmentation.solution import Solution

MOVIE = View(((3, 20, 24),), ("time", "space", "space"), crop=((2, 20), (0, 21)), time_point=(1,))


def random_patch(kind, rng):
    shape = (1, *rng.integers(1, 6, 2).tolist())
    corner = tuple(rng.integers(np.subtract(MOVIE.grid, shape) + 1).tolist())
    more = ("",) if kind is KeptObject else ()
    return kind(MOVIE.grid, corner, rng.random(shape) < 0.7, int(rng.integers(1, 70_000)), *more)


@pytest.mark.parametrize("kind", [Stroke, KeptObject])
@pytest.mark.parametrize("seed", range(5))
def test_an_array_follows_any_change_of_its_patches(kind, seed):
    rng, labels, patches = np.random.default_rng(seed), LabelArray(MOVIE), ()
    for _ in range(60):
        patches = tuple(one for one in patches if rng.random() < 0.85)
        patches += tuple(random_patch(kind, rng) for _ in range(rng.integers(3)))
        expected, before = np.zeros(MOVIE.grid, int), labels.array.copy()
        for one in patches if kind is Stroke else patches[::-1]:  # the earlier object wins
            expected[one.box][one.mask] = one.number
        box = labels.show(patches)
        np.testing.assert_array_equal(labels.array, expected[1, 2:, :21])
        changed = bounding_box(before != labels.array)
        assert changed is None or overlap(box, changed) == changed


@pytest.mark.parametrize("seed", range(5))
def test_an_array_follows_tiles_that_overlap_and_change_their_order(seed):
    rng, labels, tiles = np.random.default_rng(seed), LabelArray(MOVIE), []
    for _ in range(60):
        one = random_patch(Stroke, rng)
        tiles = [tile for tile in tiles if rng.random() < 0.9]
        tiles += [LabelTile(one.grid, one.corner, one.mask * np.uint32(one.number), one.number)]
        rng.shuffle(tiles)
        expected = np.zeros(MOVIE.grid, int)
        for tile in tiles[::-1]:
            expected[tile.box][tile.mask > 0] = tile.number
        labels.show(tuple(tiles))
        np.testing.assert_array_equal(labels.array, expected[1, 2:, :21])


def test_a_solution_copies_only_the_tiles_that_change(monkeypatch, rng):
    monkeypatch.setattr(solution, "TILE_PIXELS", 36)
    labels, found = np.zeros(MOVIE.shape, np.uint16), Solution(MOVIE, markers=frozenset([2, 3]))
    for _ in range(50):
        box = tuple(slice(at, at + 3) for at in rng.integers(15, size=2).tolist())
        earlier, before = found, labels.copy()
        labels[box] = rng.choice([0, 0, 2, 3])
        found = found.updated(labels, whole(labels.shape))
        np.testing.assert_array_equal(found.labels(whole(labels.shape)), labels)
        np.testing.assert_array_equal(earlier.labels(whole(labels.shape)), before)
        assert len(set(found.tiles.values()) - set(earlier.tiles.values())) <= 4
        assert {one.number: one.n_pixels for one in found.objects} == {
            number: np.count_nonzero(labels == number) for number in set(labels.flat) - {0}
        }
