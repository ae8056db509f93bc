"""Against the output of the Berkeley benchmark's own programs, and of SEISM."""

import numpy as np
import pytest

from napari_hws.evaluation import pooling, records, regions, sweep
from napari_hws.evaluation.measures import score
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.io.bsds import read_ground_truths, read_ucm


def load(data, ucms):
    for path in ucms:
        tree = read_ucm(path)
        truths = read_ground_truths(data / "BSDS500/data/groundTruth/test" / path.name)
        yield tree, GroundTruth(truths, tree.shape)


def test_the_scores_of_the_benchmarks_example_are_reproduced(data, monkeypatch):
    monkeypatch.setattr(sweep, "UCM_THRESHOLDS", (np.arange(1, 6) / 6).astype(np.float32))
    example = data / "bsds-bench-example"
    images = list(load(data, sorted(example.glob("ucm2/*.mat"))))
    ours = {
        **pooling.pool_boundaries([records.boundary_record(*one, True) for one in images]).scores,
        **pooling.pool_regions([records.region_record(*one, True) for one in images]).scores,
    }
    for file, tolerance, columns in [
        ("bdry", 0.002, {"ods_recall": 1, "ods_precision": 2, "ods": 3, "ois": 6, "ap": 7}),
        ("cover", 1e-5, {"covering_ods": 1, "covering_ois": 2, "covering_best": 3}),
        ("RI_VOI", 1e-5, {"rand_ods": 1, "rand_ois": 2, "vi_ods": 4, "vi_ois": 5}),
    ]:
        official = np.loadtxt(example / f"expected/eval_{file}.txt")[list(columns.values())]
        assert [ours[name] for name in columns] == pytest.approx(official, abs=tolerance)


def test_objects_and_parts_equal_seisms(data):
    pairs = []
    for tree, truth in load(data, sorted(data.glob("BSDS500/ucm2/test/*.mat"))):
        cuts, index = sweep.Sweep.of_ucm(tree).overlaps(truth)
        pairs.append(np.array([regions.objects_and_parts(tables) for tables in cuts])[index])
    assert pooling.best_f(np.array(pairs))[:2] == pytest.approx((0.3484, 0.385), abs=0.001)
    # SEISM's stored precision and recall of the first three images, at the threshold 0.30.
    stored = [(1, 0.508927), (0.670591, 0.273483), (0.771655, 0.517115)]
    np.testing.assert_allclose([image[29] for image in pairs[:3]], stored, atol=1e-6)


def test_each_images_best_boundary_f_equals_the_official_one(data):
    images = list(load(data, sorted(data.glob("BSDS500/ucm2/test/*.mat"))[:8]))
    ours = pooling.pool_boundaries([records.boundary_record(*one, True) for one in images]).images
    official = np.loadtxt(data / "BSDS500/ucm2/test_eval/eval_bdry_img.txt")[:8, 4]
    assert [image["fb"] for image in ours] == pytest.approx(official, abs=0.003)
    for (tree, truth), image in zip(images, ours, strict=True):
        cut = tree.cut(level=image["fb_threshold"] - 1e-7)
        assert score(cut, truth, "fb") == pytest.approx(image["fb"], abs=0.002)
