import numpy as np
import pytest
from oracles import random_weights, same_partition

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES, build_hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.progress import Cancelled, watching
from napari_hws.core.weights import EdgeWeights

DTYPES = ["u1", "i2", "u2", ">u2", "i4", ">i8", "u8", "f2", "f4", ">f4", "f8", "g", "?"]


def row(values):
    return EdgeWeights.from_axes(np.empty((0, len(values) + 1)), [values])


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_dtype_and_layout_gives_the_float64_result(rng, dtype):
    down = np.asfortranarray(rng.integers(0, 256, (6, 8)).astype(dtype))
    right = rng.integers(0, 256, (14, 7)).astype(dtype)[::-2]
    down.flags.writeable = right.flags.writeable = False
    given = EdgeWeights.from_axes(down, right)
    copy = EdgeWeights.from_axes(down.astype(float), right.astype(float))
    np.testing.assert_array_equal(given.along(0), down.astype(np.float32))
    np.testing.assert_array_equal(given.along(-1), right.astype(np.float32))
    np.testing.assert_array_equal(given.values, copy.values)


@pytest.mark.parametrize("values", [[10, 200, 20], [0, 65535, 0], [-7, -1, -3], [-0.0, 1e38, 0]])
@pytest.mark.parametrize("name", PAPER_HIERARCHIES)
def test_the_highest_edge_splits_a_row(values, name):
    assert same_partition(build_hierarchy(row(values), name).cut(regions=2), [1, 1, 2, 2])


def test_qfz_saliency_keeps_negative_weights():
    assert build_hierarchy(row([-7, 0, -3, 2]), "qfz").saliency().along(1).tolist() == [
        [-7, 0, -3, 2]
    ]


def test_a_level_is_rounded_as_the_weights_are():
    assert build_hierarchy(row([0.1, 0.3]), "qfz").cut(level=0.1).max() == 2


@pytest.mark.parametrize("name", PAPER_HIERARCHIES)
@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 9), (9, 1), (6, 7), (1, 1, 1), (2, 1, 2)])
def test_flat_and_tiny_images_are_one_region(rng, name, shape):
    tree = build_hierarchy(random_weights(rng, shape, len(shape), ties=1), name, min_area=3)
    assert (tree.cut(regions=5) == 1).all()
    assert not tree.saliency().to_image().any()
    live = LiveSegmentation(tree)
    live.update(np.full(shape, 2))
    assert (live.labels == 2).all()


def test_the_interpixel_picture_has_each_edge_between_its_pixels():
    weights = EdgeWeights.from_axes([[1, 2, 3]], [[4, 0], [0, 0]])
    assert weights.to_image().tolist() == [[0, 4, 0, 0, 0], [1, 4, 2, 3, 3], [0, 0, 0, 0, 0]]


def test_diagonals_lie_between_their_pixels():
    image = np.array([[0, 1], [4, 9]])

    def weigh(first, second, offset, out):
        out[...] = abs(image[first] - image[second])

    weights = EdgeWeights.between_pixels((2, 2), weigh, connectivity=2)
    assert [weights.along(way).item() for way in [(1, 1), (1, -1), (-1, 1)]] == [9, 3, 3]


def test_results_cannot_be_changed(rng):
    weights = random_weights(rng, (4, 4))
    tree = build_hierarchy(weights)
    assert not any(a.flags.writeable for a in (weights.along(0), tree.leaves, tree.join_levels))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: row([1, np.nan]), "NaN"),
        (lambda: row([1, 1e300]), "too large"),
        (lambda: row([1j]), "real numbers"),
        (lambda: EdgeWeights.from_axes(np.ones((3, 3)), np.ones((3, 3))), "fit no image"),
        (lambda: EdgeWeights.from_axes(np.ones((3, 3))), "one array of weights for each axis"),
        (lambda: EdgeWeights.from_axes([1], mask=[0, 0]), "mask is empty"),
        (lambda: EdgeWeights.between_pixels((0, 4), print), "empty"),
        (lambda: EdgeWeights.between_pixels((1 << 16,) * 2, print), "limit"),
        (lambda: EdgeWeights.between_pixels((4, 4), print, connectivity=4), "from 1 to 2"),
        (lambda: row([1]).along((1, 1)), "connectivity"),
        (lambda: build_hierarchy(np.ones((3, 3))), "edge_weights"),
        (lambda: build_hierarchy(row([1]), "size"), "qfz, dynamics"),
        (lambda: build_hierarchy(row([1]), min_area=-1), "min_area"),
        (lambda: build_hierarchy(row([1]), levels=1), "levels"),
        (lambda: build_hierarchy(row([1])).cut(), "either"),
        (lambda: build_hierarchy(row([1])).cut(regions=0), "at least 1"),
        (lambda: build_hierarchy(row([1])).cut(level=np.nan), "NaN"),
        (lambda: build_hierarchy(row([1])).extract([[1]], [[0, 1]]), r"\(1, 1\).*\(1, 2\)"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


def test_a_watcher_can_cancel_a_build(rng):
    weights, calls = random_weights(rng, (600, 600)), []

    def cancel_soon(stage, fraction):
        calls.append(stage)
        if len(calls) > 3:
            raise Cancelled

    with watching(cancel_soon), pytest.raises(Cancelled):
        build_hierarchy(weights)
    assert calls[0] == "Building WS-Parents"
