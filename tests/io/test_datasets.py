import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_hws.core.errors import InputError
from napari_hws.io.datasets import find_dataset, holds_volumes
from napari_hws.io.readers.overlays import read_labels
from napari_hws.io.truths import read_case_truths


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("folder", "split", "layout", "count", "annotators"),
    [
        ("BSDS500", "test", "BSDS500", 200, 5),
        ("BSDS500/data", "val", "BSDS500", 100, 5),
        ("grabcut", "test", "GrabCut", 50, 1),
        ("weizmann-1obj", "test", "Weizmann", 2, 1),
        ("microscopy/nuclei-2d", "test", "plain", 7, 1),
        ("microscopy/ovule", "test", "plain", 1, 1),
    ],
)
def test_public_layouts_are_recognised(data, folder, split, layout, count, annotators):
    found = find_dataset(data / folder, split)
    assert (found.layout, len(found.cases), found.unpaired) == (layout, count, [])
    assert len(read_case_truths(found.cases[0], layout)) == annotators
    assert holds_volumes(found) == folder.endswith("ovule")


def test_weizmann_takes_the_majority(tmp_path):
    touch(tmp_path, "cow/src_color/cow.png", "cow/human_seg/Thumbs.db")
    for width in 2, 4, 7:
        picture = np.full((3, 9, 3), 255, np.uint8)
        picture[:, :width] = 255, 0, 0
        Image.fromarray(picture).save(tmp_path / f"cow/human_seg/cow_{width}.png")
    (truth,) = read_case_truths(find_dataset(tmp_path).cases[0], "Weizmann")
    assert truth.sum(axis=1).tolist() == [4, 4, 4]


def test_files_pair_by_name_and_strays_are_left_out(tmp_path):
    touch(tmp_path / "images", "a.JPG", "a_b.png", "c.png", "c_2.png", "._a.JPG", "Thumbs.db")
    touch(tmp_path / "Masks", "a_mask.png", "a_b.tif", "c_2/1.png", "c_2/2.png", "notes.txt")
    found = find_dataset(tmp_path)
    pairs = {case.name: [path.name for path in case.truths] for case in found.cases}
    assert pairs == {"a": ["a_mask.png"], "a_b": ["a_b.tif"], "c_2": ["c_2"]}
    assert found.unpaired == [str(tmp_path / "images" / "c.png")]


def test_a_wrong_folder_or_split_says_what_was_expected(tmp_path):
    touch(tmp_path, "photo.png")
    with pytest.raises(InputError, match=r"groundTruth.*boundary_GT.*human_seg.*labels/"):
        find_dataset(tmp_path)
    touch(tmp_path, "images/val/a.png", "labels/val/a.png")
    with pytest.raises(InputError, match="Choose from val"):
        find_dataset(tmp_path)


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "colours"])
def test_labels_are_read_however_they_were_saved(tmp_path, mode):
    labels = np.repeat([[0, 1, 2]], 2, axis=0).astype(np.uint8)
    picture = Image.fromarray(labels)
    if mode in ("P", "colours"):
        picture.putpalette([0, 0, 0, 0, 0, 200, 0, 200, 0])
    picture.convert("RGB" if mode == "colours" else mode).save(tmp_path / "labels.png")
    values, numbers = np.unique(read_labels(tmp_path / "labels.png"), return_inverse=True)
    assert values[0] == 0
    np.testing.assert_array_equal(numbers, labels)


def test_a_stack_of_three_slices_is_not_a_colour_picture(tmp_path, rng):
    labels = rng.integers(0, 9, (3, 6, 7), np.uint8)
    tifffile.imwrite(tmp_path / "labels.tif", labels, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_labels(tmp_path / "labels.tif"), labels)
