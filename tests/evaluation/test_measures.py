import itertools
import tracemalloc

import higra as hg
import numpy as np
import pytest
from skimage.metrics import adapted_rand_error, variation_of_information

from napari_hws.core.errors import InputError
from napari_hws.evaluation.measures import MEASURES, score, scores
from napari_hws.evaluation.objects import object_scores
from napari_hws.evaluation.truth import GroundTruth


@pytest.fixture
def pair(rng):
    return rng.integers(0, 5, (9, 11)), rng.integers(0, 3, (9, 11))


def halves(low=0, high=1):
    return np.where(np.arange(40) < 17, low, high)[None].repeat(30, axis=0)


def test_measures_agree_with_other_libraries(pair):
    labels, truth = pair
    kinds = hg.PartitionMeasure
    ours = scores(labels, truth)
    theirs = {
        "bce": hg.assess_partition(labels, truth, kinds.BCE),
        "hamming": hg.assess_partition(labels, truth, kinds.DHamming),
        "cut_covering": hg.assess_partition(labels, truth, kinds.DCovering),
        "covering": hg.assess_partition(truth, labels, kinds.DCovering),
        "vi": variation_of_information(truth, labels).sum(),
        "fr": 1 - adapted_rand_error(truth + 1, labels)[0],
        "rand": np.mean(
            [
                (labels.flat[i] == labels.flat[j]) == (truth.flat[i] == truth.flat[j])
                for i, j in itertools.combinations(range(labels.size), 2)
            ]
        ),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)


def test_objects_and_parts_equal_a_worked_example():
    truth = np.repeat([1, 2], [20, 20])
    labels = np.repeat([1, 2, 3, 4], [20, 10, 8, 2])  # an object, two parts and a crumb
    precision, recall = (1 + 0.1 + 0.1 + 0) / 4, (1 + 1) / 2
    assert score(labels, truth, "fop") == pytest.approx(2 * precision / (precision + recall))


def test_objects_and_parts_pool_annotators_and_skip_the_smallest_regions():
    labels = np.repeat([1, 2, 3, 4], [100, 50, 49, 1])  # the last is beyond 99%
    truths = [np.repeat([1, 2], [100, 100]), np.repeat([1, 2, 3], [50, 50, 100])]
    precision = (1 + 0.1 + 0.1) / 3  # one annotator is enough to make the first an object
    recall = (1 + 1 + 0.1 + 0.1 + 1) / 5  # the crumb still counts as a fragment
    assert score(labels, truths, "fop") == pytest.approx(2 / (1 / precision + 1 / recall))


def test_region_f_averages_precision_and_recall_over_annotators_first(pair):
    labels, truth = pair
    truths = [truth, labels // 2]
    sides = np.mean([adapted_rand_error(one + 1, labels)[1:] for one in truths], axis=0)
    assert score(labels, truths, "fr") == pytest.approx(2 / (1 / sides).sum())


def test_a_perfect_cut_gets_the_best_of_every_measure(pair):
    best = {name: float(measure.higher_is_better) for name, measure in MEASURES.items()}
    assert scores(7 - pair[1], pair[1]) == pytest.approx(best)


def test_several_truths_are_averaged(pair):
    labels, truth = pair
    each = [score(labels, one, "vi") for one in (truth, truth // 2)]
    for several in ([truth, truth // 2], np.stack([truth, truth // 2])):
        assert score(labels, several, "vi") == pytest.approx(np.mean(each))


def test_label_codes_change_neither_scores_nor_memory():
    labels, results, peaks = np.roll(halves(), 3, axis=1), [], []
    for codes in [(0, 1), (0, 1), (1, 2), (0, 255), (7, 2**31), (-5.0, 3.0)]:
        tracemalloc.start()
        results.append((scores(labels, halves(*codes)), object_scores(labels, halves(*codes))))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert all(result == results[0] for result in results)
    assert max(peaks[1:]) < 2 * min(peaks)


@pytest.mark.parametrize("how", ["ignore", "mask"])
def test_pixels_left_out_count_nowhere(rng, how):
    truth, labels = halves(), halves()
    truth[:, 17:19] = 128
    labels[:, 17:19] = rng.integers(0, 9, (30, 2))
    leave_out = {"ignore": 128} if how == "ignore" else {"mask": truth != 128}
    assert scores(labels, truth, **leave_out) == pytest.approx(scores(halves(), halves()))
    assert object_scores(labels, truth, **leave_out).iou == 1


def test_a_prepared_truth_takes_a_mask(pair):
    labels, truth = pair
    ready = GroundTruth(truth, truth.shape, ignore=2)
    assert scores(labels, ready, mask=labels > 1) == scores(labels, truth, None, 2, labels > 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((4, 5)), np.zeros((5, 4))), r"\(5, 4\).*\(4, 5\)"),
        ((np.zeros((4, 5)), np.zeros((4, 5, 3))), r"\(4, 5, 3\).*\(4, 5\)"),
        ((np.zeros(4), np.full(4, 0.5)), "whole numbers"),
        ((np.zeros(4), np.full(4, np.nan)), "whole numbers"),
        ((np.zeros(4), np.ones(4), "bce", 1), "ignored"),
        ((np.zeros(4), []), "no truth"),
        ((np.zeros(4), np.ones(4), "dice"), "Choose from"),
        ((np.zeros((2, 2, 2)), np.ones((2, 2, 2)), "fb"), "2D"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        score(*arguments)


def test_object_scores_equal_a_worked_example():
    truth = np.repeat([0, 1], [6, 4])
    found = np.repeat([0, 2, 0], [4, 5, 1])
    assert object_scores(found, truth) == pytest.approx((2 / 3, 3 / 5, 3 / 4, 1 / 2))
    assert object_scores(0 * found, truth) == (0, 0, 0, 0)


def test_an_object_is_scored_against_the_instance_it_overlaps_most():
    truth = np.repeat([0, 5, 9], [6, 4, 4])
    found = np.repeat([2, 0], [11, 3])
    assert object_scores(found, truth)[1:3] == pytest.approx((4 / 11, 1))
