"""An annotation never reads, measures or exports another image than the one that it opened."""

import json
import shutil
from zipfile import ZipFile

import numpy as np
import pytest
import tifffile
import zarr

import napari_hws as hws

#: What the release 0.2.0 saved for the slide whose object is 180.
FILE_DIGEST_OF_0_2_0 = "cf606a7d35c98e2effc07a6477adc0adb4fe90931f6932be10d0302190e8b627"
LABELS = np.zeros((256, 256), np.uint8)
LABELS[200:240, 30:70] = 1


def pixels(level):
    """A slide whose top three quarters are blank glass."""
    image = np.full((256, 256), 9, np.uint8)
    image[LABELS > 0] = level
    return image


def write_slide(path, level):
    """An OME-Zarr image of 256 chunks, without compression, so that all have one size."""
    group = zarr.open_group(path, mode="w")
    axes = [{"name": name, "type": "space"} for name in "yx"]
    scale = [{"type": "scale", "scale": [1, 1]}]
    datasets = [{"path": "0", "coordinateTransformations": scale}]
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}
    group.create_array("0", data=pixels(level), chunks=(16, 16), compressors=None)
    return path


def write_tiled(path, level):
    tifffile.imwrite(path, pixels(level), tile=(64, 64))
    return path


def opened(path):
    work = hws.Annotation.open(path)
    work.import_labels(LABELS)
    return work


def means(work):
    return [row["mean intensity"] for row in work.table()]


def test_a_slide_whose_folder_was_renamed_is_refused_and_its_work_is_saved(tmp_path):
    work = opened(write_slide(tmp_path / "day 1" / "slide.zarr", 180))
    (tmp_path / "day 1").rename(tmp_path / "day 2")
    with pytest.raises(hws.InputError, match=r"slide\.zarr: it has been moved"):
        work.export(tmp_path / "table.csv")
    with pytest.raises(hws.InputError, match=r"slide\.zarr: it has been moved"):
        work.change(crop=((100, 256), (0, 100)))
    assert not (tmp_path / "table.csv").exists()
    work.save(tmp_path / "work.hws")
    again = hws.Annotation.open(tmp_path / "work.hws", tmp_path / "day 2" / "slide.zarr")
    assert means(again) == [180]


@pytest.mark.parametrize("out", ["table.csv", "labels.tif", "coco.json"])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.zarr", write_slide),
        ("a.tif", write_tiled),
        ("a.tif", lambda path, level: tifffile.imwrite(path, pixels(level))),
    ],
    ids=["zarr", "tiled", "in memory"],
)
def test_an_image_that_is_overwritten_while_open_is_not_exported(name, write, out, tmp_path):
    write(tmp_path / name, 180)
    work = opened(tmp_path / name)
    write(tmp_path / name, 40)
    with pytest.raises(hws.InputError, match=f"{name} has changed since it was opened"):
        work.export(tmp_path / out)
    work.save(tmp_path / "work.hws")
    with pytest.raises(hws.InputError, match="its pixels differ"):
        hws.Annotation.open(tmp_path / "work.hws")
    write(tmp_path / name, 180)
    assert means(work) == means(hws.Annotation.open(tmp_path / "work.hws")) == [180]


def test_chunks_that_another_program_rewrites_are_noticed(tmp_path):
    work = opened(write_slide(tmp_path / "a.zarr", 180))
    zarr.open_array(tmp_path / "a.zarr" / "0", mode="r+")[208:224, 32:48] = 7
    with pytest.raises(hws.InputError, match="has changed since"):
        work.table()


def test_labels_and_tables_that_are_added_to_a_slide_do_not_make_it_another(tmp_path):
    work = opened(path := write_slide(tmp_path / "a.zarr", 180))
    work.save(tmp_path / "work.hws")
    work.export(path / "labels" / "nuclei")
    zarr.open_group(path, mode="r+").create_array("tables", data=np.arange(4))
    assert means(work) == means(hws.Annotation.open(tmp_path / "work.hws")) == [180]


def test_an_image_in_memory_is_still_measured_after_its_file_has_moved(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels(180))
    work = opened(tmp_path / "a.tif")
    (tmp_path / "a.tif").rename(tmp_path / "b.tif")
    assert means(work) == [180]


def test_two_slides_with_the_same_blank_margin_are_told_apart(tmp_path, small_limits):
    work = opened(write_slide(tmp_path / "a.zarr", 179))
    work.change(crop=((0, 64), (0, 64)))  # so the pixels in view are the same too
    work.save(tmp_path / "work.hws")
    with pytest.raises(hws.InputError, match="its pixels differ"):
        hws.Annotation.open(tmp_path / "work.hws", write_slide(tmp_path / "b.zarr", 41))
    copy = shutil.copytree(tmp_path / "a.zarr", tmp_path / "c.zarr", copy_function=shutil.copy)
    assert means(hws.Annotation.open(tmp_path / "work.hws", copy)) == [179]


def test_work_without_a_digest_of_the_chunks_still_finds_its_slide(tmp_path):
    opened(write_slide(tmp_path / "a.zarr", 180)).save(tmp_path / "new.hws")
    with ZipFile(tmp_path / "new.hws") as new, ZipFile(tmp_path / "old.hws", "w") as old:
        contents = json.loads(new.read("work.json"))
        known = contents["image"]["fingerprint"]
        assert known.pop("chunks") and known["file"] == FILE_DIGEST_OF_0_2_0
        old.writestr("work.json", json.dumps(contents))
        for name in set(new.namelist()) - {"work.json"}:
            old.writestr(name, new.read(name))
    assert means(hws.Annotation.open(tmp_path / "old.hws")) == [180]


def test_a_lazy_array_of_a_slide_that_has_gone_gives_no_zeros(tmp_path):
    image = hws.read_image(write_slide(tmp_path / "a.zarr", 180), lazy=True)
    assert image.data[220, 50].compute() == 180
    (tmp_path / "a.zarr").rename(tmp_path / "b.zarr")
    with pytest.raises(hws.InputError, match=r"a\.zarr: it has been moved"):
        image.data[220, 50].compute()


@pytest.mark.parametrize("name", ["._3", "Thumbs.db", ".DS_Store"])
def test_files_that_a_desktop_leaves_among_the_chunks_change_nothing(name, tmp_path):
    work = opened(write_slide(tmp_path / "a.zarr", 180))
    (tmp_path / "a.zarr" / "0" / "c" / "2" / name).write_bytes(b"not a chunk")
    assert means(work) == [180]


@pytest.mark.parametrize("name", ["s0.tif", "labels.tif"])
def test_no_export_goes_among_the_slices_of_the_image(name, tmp_path):
    for index in range(3):
        tifffile.imwrite(tmp_path / f"s{index}.tif", pixels(180))
    work = hws.Annotation.open(tmp_path)
    work.import_labels(np.stack([LABELS] * 3))
    with pytest.raises(hws.InputError, match="would be taken for a slice"):
        work.export(tmp_path / name)
    work.export(tmp_path / "table.csv")
    work.save(tmp_path / "work.hws")
    assert means(hws.Annotation.open(tmp_path / "work.hws")) == [180]
