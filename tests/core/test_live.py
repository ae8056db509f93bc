import numpy as np
import pytest
from oracles import equation_3, random_weights

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES, build_hierarchy
from napari_hws.core.live import LiveSegmentation


def random_box(rng, shape):
    starts = [rng.integers(0, length) for length in shape]
    return tuple(slice(start, start + rng.integers(1, 4)) for start in starts)


def each_against_the_rest(tree, markers, frame):
    result = np.zeros(markers.shape, int)
    for number in np.unique(markers[markers >= 2]):
        rest = (markers != number) & (markers > 0) | frame & (markers == 0)
        result[equation_3(tree, markers == number, rest)] = number
    return result


@pytest.mark.parametrize("name", PAPER_HIERARCHIES)
@pytest.mark.parametrize("shape", [(14, 17), (5, 6, 7)])
@pytest.mark.parametrize("masked", [False, True])
def test_strokes_and_erasures_follow_equation_3(rng, name, shape, masked):
    mask = rng.random(shape) < 0.75 if masked else None
    tree = build_hierarchy(random_weights(rng, shape, ties=30, mask=mask), name)
    live, markers = LiveSegmentation(tree), np.zeros(shape, np.int32)
    labels, border = (
        live.labels,
        np.pad(np.zeros(np.subtract(shape, 2), bool), 1, constant_values=1),
    )
    for _ in range(40):
        box = random_box(rng, shape)
        markers[box] = rng.choice([0, 0, 1, 2, 2, 300])
        if rng.random() < 0.1:
            markers[...], box = 0, None
        live.frame = not masked and bool(rng.integers(2))
        before = labels.copy()
        changed = live.update(markers, box)
        np.testing.assert_array_equal(
            labels, each_against_the_rest(tree, markers, border & live.frame)
        )
        if changed:
            before[changed] = labels[changed]
        np.testing.assert_array_equal(before, labels)


@pytest.mark.parametrize("frame", ["auto", True])
def test_the_result_does_not_depend_on_the_order_of_strokes(rng, frame):
    tree = build_hierarchy(random_weights(rng, (40, 50), ties=30), "area")
    live, markers = LiveSegmentation(tree, frame=frame), np.zeros(tree.shape, np.uint8)
    for _ in range(150):
        box = random_box(rng, tree.shape)
        markers[box] = rng.choice([0, 0, 1, 2, 2])
        if rng.random() < 0.1:
            markers[...], box = 0, None
        live.update(markers, box)
        fresh = LiveSegmentation(tree, frame=frame)
        fresh.update(markers)
        np.testing.assert_array_equal(live.labels, fresh.labels)


def test_large_marker_numbers_do_not_overflow(rng):
    live = LiveSegmentation(build_hierarchy(random_weights(rng, (9, 9))))
    markers = np.zeros((9, 9), np.int64)
    markers[0, 0], markers[4, 4], markers[8, 8] = 256, 70_000, 2**31 - 1
    live.update(markers)
    assert set(np.unique(live.labels)) - {0} == {256, 70_000, 2**31 - 1}


def test_rivals_in_one_basin_get_their_painted_pixels(rng):
    live = LiveSegmentation(build_hierarchy(random_weights(rng, (32, 32), ties=1)))
    markers = np.zeros((32, 32), np.uint8)
    markers[14:17, 6:9], markers[14:17, 23:26] = 2, 1
    live.update(markers)
    np.testing.assert_array_equal(live.labels, 2 * (markers == 2))
    assert live.stuck


@pytest.mark.parametrize(
    ("markers", "box", "cause"),
    [
        (np.zeros((4, 5)), None, r"\(4, 5\).*\(5, 5\)"),
        (np.full((5, 5), -1), None, "one is -1"),
        (np.full((5, 5), 2.5), None, "one is 2.5"),
        (np.full((5, 5), np.nan), None, "one is nan"),
        (np.full((5, 5), 2**40), None, "whole numbers from 0"),
        (np.full((5, 5), "2"), None, "real numbers"),
        (np.zeros((5, 5)), (1, 2), "slice"),
    ],
)
def test_bad_markers_are_named_and_change_nothing(rng, markers, box, cause):
    live = LiveSegmentation(build_hierarchy(random_weights(rng, (5, 5))), frame=False)
    live.update(2 * np.eye(5))
    with pytest.raises(InputError, match=cause):
        live.update(markers, box)
    live.update(2 * np.eye(5))
    assert (live.labels == 2).all()
