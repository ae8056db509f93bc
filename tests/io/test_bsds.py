import numpy as np
import pytest
from oracles import same_partition
from scipy.io import loadmat, savemat

import napari_hws as hws
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import build_hierarchy
from napari_hws.io.bsds import read_ground_truths, read_mat, read_ucm, write_ucm
from napari_hws.segmentation.api import edge_weights


def test_an_official_ucm_is_written_back_as_it_was(data, tmp_path):
    official = data / "BSDS500/ucm2/test/2018.mat"
    write_ucm(tmp_path / "copy.mat", read_mat(official))
    expected = loadmat(official)["ucm2"].astype(np.float32)
    np.testing.assert_array_equal(loadmat(tmp_path / "copy.mat")["ucm2"], expected)


def test_a_ground_truth_file_gives_each_annotator(data):
    for read in read_mat, hws.read_truths:
        truths = read(data / "BSDS500/data/groundTruth/test/2018.mat")
        assert [truth.max() for truth in truths] == [103, 14, 23, 6, 13]


def test_truths_come_from_a_label_file_or_a_folder_of_them(tmp_path):
    with pytest.raises(InputError, match="no label image"):
        hws.read_truths(tmp_path)
    for number in 1, 2:
        hws.write_labels(tmp_path / f"{number}.tif", np.full((3, 4), number))
    assert [truth.tolist() for truth in hws.read_truths(tmp_path / "2.tif")] == [[[2] * 4] * 3]
    assert [truth.max() for truth in hws.read_truths(tmp_path)] == [1, 2]
    with pytest.raises(InputError, match=r"3\.mat"):
        hws.read_truths(tmp_path / "3.mat")


@pytest.mark.parametrize("connectivity", [1, 2])
@pytest.mark.parametrize("masked", [False, True])
def test_a_watershed_keeps_its_cuts_in_a_ucm(rng, tmp_path, masked, connectivity):
    mask = np.arange(14)[None].repeat(12, axis=0) >= 3 * masked
    weights = edge_weights(rng.random(mask.shape), "rgb", mask=mask, connectivity=connectivity)
    tree = build_hierarchy(weights, "area")
    write_ucm(tmp_path / "ours.mat", tree)
    again = read_ucm(tmp_path / "ours.mat")
    assert loadmat(tmp_path / "ours.mat")["ucm2"].max() <= 1
    np.testing.assert_array_equal(again.levels[: len(tree.levels)], tree.levels)
    for count in range(1, tree.n_leaves + 1):
        assert same_partition(again.cut(regions=count + masked), tree.cut(regions=count))


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_mat, {"other": 1}, "no variable named groundTruth or ucm2"),
        (read_ucm, {"ucm2": np.zeros((4, 5))}, "2h \\+ 1"),
        (read_ucm, {"ucm2": np.full((5, 5), np.nan)}, "NaN"),
        (read_ucm, {"ucm2": np.eye(5), "ucm2_scale": -1}, "above 0"),
        (read_ucm, {"ucm2": np.eye(5), "ucm2_diagonals": 1}, "ucm2_diagonals"),
        (read_ground_truths, {"groundTruth": np.eye(3)}, "Segmentation"),
        (read_mat, None, "damaged"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, read, content, message):
    path = tmp_path / "wrong.mat"
    savemat(path, content) if content else path.write_text("not MATLAB")
    with pytest.raises(InputError, match=message) as refusal:
        read(path)
    assert "wrong.mat" in str(refusal.value)
