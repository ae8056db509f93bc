from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.evaluation.boundary_curve import boundary_curve
from napari_hws.evaluation.pooling import best_f, pool_boundaries
from napari_hws.evaluation.records import boundary_record
from napari_hws.evaluation.regions import f_measure
from napari_hws.evaluation.sweep import F_MEASURES, SWEPT_MEASURES, Sweep
from napari_hws.evaluation.truth import GroundTruth


@pytest.mark.parametrize("shift", [0, -0.5])
def test_each_threshold_scores_the_cut_just_below_it(rng, shift):
    mask = np.arange(24)[None].repeat(20, axis=0) != 9
    weights = hws.edge_weights(rng.random(mask.shape) + shift, "boundary", mask=mask)
    tree = hws.build_hierarchy(weights, "qfz", min_area=4)
    truth = GroundTruth(rng.integers(0, 3, (2, *mask.shape)), mask.shape, mask=mask)
    sweep = Sweep.of_levels(tree, 25)
    swept, _ = sweep.region_scores(truth)
    swept |= {name: [f_measure(*pair) for pair in swept[name]] for name in F_MEASURES}
    counts = sweep.boundary_counts(truth)
    cuts = [tree.cut(level=np.nextafter(level, np.float32(-np.inf))) for level in sweep.thresholds]
    assert 5 < len(cuts) <= 25
    assert cuts[-1].max() == 2
    for index, cut in list(enumerate(cuts))[1:]:
        expected = hws.scores(cut, truth, SWEPT_MEASURES)
        assert {name: swept[name][index] for name in swept} == pytest.approx(expected)
        assert counts[index, 1:].tolist() == truth.boundaries.match(cut)[1:].tolist()


@pytest.mark.parametrize("islands", [1, 2])
def test_the_windows_boundary_curve_is_that_of_evaluate(rng, islands):
    mask = np.arange(60)[None].repeat(50, axis=0) != (20 if islands == 2 else -1)
    tree = hws.build_hierarchy(hws.edge_weights(rng.random(mask.shape), "rgb", mask=mask), "volume")
    truth = GroundTruth(tree.cut(regions=37), mask.shape, mask=mask)
    curve, pooled = (
        boundary_curve(tree, truth),
        pool_boundaries([boundary_record(tree, truth, False)]),
    )
    assert curve.f.max() == pytest.approx(pooled.images[0]["fb"])
    precision, recall = pooled.curves["image_precision_recall"][0]
    assert curve.precision[: len(precision)] == pytest.approx(precision, abs=1e-6)
    assert curve.recall[: len(recall)] == pytest.approx(recall, abs=1e-6)
    cuts = [tree.cut(level=level) for level in curve.levels]
    assert (cuts[0].max(), cuts[-1].max()) == (tree.n_leaves, 2)
    assert [hws.score(cut, truth, "fb") for cut in cuts[::9]] == pytest.approx(curve.f[::9])


@pytest.mark.parametrize("offset", [3e3, 1e6, -1e6])
def test_an_offset_in_the_levels_leaves_the_scores_as_they_are(rng, offset):
    trees = [
        hws.build_hierarchy(hws.edge_weights(x, "rgb"), "area") for x in rng.random((3, 60, 70))
    ]
    truths = [GroundTruth(tree.cut(level=200), tree.shape) for tree in trees]

    def pooled(shift):
        shifted = (
            replace(t, join_levels=t.join_levels + shift, floor=min(shift, 0)) for t in trees
        )
        return pool_boundaries(list(map(boundary_record, shifted, truths, repeat(False)))).scores

    plain, moved = pooled(0), pooled(offset)
    for name in "ods", "ois":
        assert moved[name] == pytest.approx(plain[name], abs=0.01)
    assert moved["ods_threshold"] - offset == pytest.approx(plain["ods_threshold"], rel=0.05)


def test_precision_and_recall_are_averaged_over_images_before_f():
    ods, ois, own = best_f(np.array([[[1, 0.2], [0.5, 0.5]], [[0.2, 1], [0.1, 0.1]]]))
    assert (ods, ois, *own) == pytest.approx((0.6, f_measure(0.35, 0.75), 0.5, 1 / 3))


def test_ods_takes_one_threshold_and_ois_each_images_own():
    perfect, twice, nothing = [10, 10, 10, 10], [10, 20, 10, 10], [0, 0, 0, 10]
    low = {"thresholds": [1, 2, np.inf], "counts": [twice, perfect, nothing]}
    high = {"thresholds": [4, 8, np.inf], "counts": [twice, perfect, nothing]}
    scores = pool_boundaries([low, high]).scores
    assert (scores["ods"], scores["ods_threshold"], scores["ois"]) == pytest.approx((0.8, 2, 1))
    late = {"thresholds": [1, 16, np.inf], "counts": [twice, perfect, nothing]}
    assert [one["fb_threshold"] for one in pool_boundaries([low, late]).images] == [2, 16]
