import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.morphology import thin

from napari_hws.core.errors import InputError
from napari_hws.evaluation import boundaries
from napari_hws.evaluation.boundaries import TrueBoundaries
from napari_hws.evaluation.measures import score


def cells(rng, count, shape=(40, 50)):
    pixels = np.argwhere(np.ones(shape))
    nearest = cdist(pixels, rng.random((count, 2)) * shape).argmin(axis=1)
    return (nearest.reshape(shape) + 1).astype(np.int32)


def outline(labels):
    padded = np.pad(labels, (0, 1), "edge")
    around = padded[1:, :-1], padded[:-1, 1:], padded[1:, 1:]
    return np.argwhere(thin(np.any([labels != other for other in around], axis=0)))


@pytest.mark.parametrize("annotators", [1, 2])
@pytest.mark.parametrize(("reach", "n_true"), [(0.5, 12), (1.5, 12), (4.3, 12), (2, 50), (19, 50)])
def test_each_step_of_a_sweep_is_a_largest_matching_of_thin_lines(
    rng, monkeypatch, reach, n_true, annotators
):
    monkeypatch.setattr(boundaries, "TOLERANCE", reach / np.hypot(40, 50))
    leaves, truth = cells(rng, 150), cells(rng, n_true)
    lifetimes = rng.integers(0, 9, 151).astype(np.int32) * (rng.random(151) < 0.3)
    counts = TrueBoundaries([truth] * annotators).sweep(leaves, lifetimes, 10)
    for cut, row in enumerate(counts):
        labels = np.concatenate([[0], np.cumsum(lifetimes > cut)])[leaves]
        close = cdist(outline(labels), outline(truth)) <= reach
        pairs = (maximum_bipartite_matching(csr_array(close)) >= 0).sum()
        assert row.tolist() == [pairs, len(close), annotators * pairs, annotators * close.shape[1]]


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5])
def test_thick_boundaries_are_thinned_across_words(rng, share):
    specks = (rng.random((30, 200)) < share).astype(np.int32) + 1
    assert TrueBoundaries([specks]).match(specks).tolist() == [len(outline(specks))] * 4


def test_a_line_matches_within_the_tolerance_only():
    columns = np.arange(400)[None].repeat(300, axis=0)  # the tolerance is 3.75 pixels
    assert score(columns > 203, columns > 200, "fb") == 1
    assert score(columns > 204, columns > 200, "fb") == 0
    both = (columns > 100).astype(int) + (columns > 200)
    assert score(both, [columns > 100, columns > 200], "fb") == 1
    assert score(both, columns > 100, "fb") == pytest.approx(2 / 3, abs=0.01)


def test_a_strip_whose_margins_the_kernel_cannot_number_is_refused():
    labels = np.arange(400_000)[None] // 100_000
    with pytest.raises(InputError, match="too long and thin"):
        score(labels, labels, "fb")


def test_each_annotator_is_scored_against_the_others():
    columns = np.arange(400, dtype=np.int32)[None].repeat(300, axis=0)
    one, two = 1 + (columns > 100), 1 + (columns > 100) + (columns > 200)
    # Three of the four lines are drawn by someone else too. Of the 3 + 3 + 2 lines that the
    # others draw, each annotator finds two.
    counts = TrueBoundaries([one, one, two]).among_annotators
    assert boundaries.annotators_point(counts) == pytest.approx((3 / 4, 6 / 8), abs=0.01)
    assert boundaries.annotators_point(TrueBoundaries([two]).among_annotators) is None
