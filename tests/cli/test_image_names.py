"""Every output calls an image by the same name, and no two images share one."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from oracles import drawn_nuclei

import napari_hws as hws
from napari_hws.annotation.folder import Folder
from napari_hws.io.datasets import find_dataset
from napari_hws.io.listing import find_images

WELLS = ("A/1", "A/2", "B/1")
DETECT = "--diameter 11 --workers 1 --table found.csv"


@pytest.fixture
def nuclei():
    return drawn_nuclei((64, 80))[0].astype(np.float32)


@pytest.fixture
def plate(run, nuclei):
    """An OME-Zarr plate with one field in each of three wells."""
    wells = [{"path": well} for well in WELLS]
    top = zarr.create_group("plate.zarr", zarr_format=2, attributes={"plate": {"wells": wells}})
    levels = {"axes": [{"name": "y"}, {"name": "x"}], "datasets": [{"path": "0"}]}
    for shift, name in enumerate(WELLS):
        well = top.create_group(name, attributes={"well": {"images": [{"path": "0"}]}})
        field = well.create_group("0", attributes={"multiscales": [levels]})
        field.create_array("0", data=np.roll(nuclei, shift, 0))
    return Path("plate.zarr")


def annotated(image, work=None, series=None):
    made = hws.Annotation.open(image, series=series)
    made.change(gradient="rgb")
    made.draw(np.s_[5:10, 5:10], 1)
    made.save(work or Path(image).with_suffix(".hws"))
    return made


def names_in_table(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(dict.fromkeys(row["image"] for row in csv.DictReader(file)))


def names_in_coco(path):
    return [image["file_name"] for image in json.loads(Path(path).read_text())["images"]]


def files_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture
def conditions(run, nuclei):
    for shift, folder in enumerate(("ctrl", "drug")):
        Path(folder).mkdir()
        tifffile.imwrite(f"{folder}/A01.tif", np.roll(nuclei, shift, 0))
        annotated(f"{folder}/A01.tif")


def test_images_of_one_name_are_told_apart_by_their_folders(run, conditions):
    expected = ["ctrl/A01.tif", "drug/A01.tif"]
    for out in "all.csv", "all.json", "exported":
        assert run(f"export ctrl drug -o {out}").status == 0
    done = run(f"detect {Path('ctrl').absolute()} ctrl/../drug -o found {DETECT}")
    assert names_in_table("all.csv") == names_in_coco("all.json") == expected
    assert names_in_table("found.csv") == expected
    assert done.err.splitlines() == ["1/2 ctrl/A01.tif", "2/2 drug/A01.tif"]
    assert files_in("exported") == files_in("found") == ["ctrl-A01.tif", "drug-A01.tif"]


def test_an_image_keeps_its_name_when_another_fails(run, conditions):
    Path("drug/A01.tif").unlink()
    assert run("export ctrl drug -o all.csv").status == 1
    assert names_in_table("all.csv") == ["ctrl/A01.tif"]


def test_the_images_of_one_folder_have_their_file_names(run, conditions):
    assert run("export ctrl -o all.csv").status == run(f"detect ctrl -o found {DETECT}").status == 0
    assert names_in_table("all.csv") == names_in_table("found.csv") == ["A01.tif"]


def test_a_plates_images_are_named_after_their_wells(run, plate):
    done = run(f"detect {plate} -o found {DETECT}")
    assert names_in_table("found.csv") == [f"plate.zarr/{well}/0" for well in WELLS]
    assert "3/3 plate.zarr/B/1/0" in done.err
    assert files_in("found") == ["plate-A-1-0.tif", "plate-A-2-0.tif", "plate-B-1-0.tif"]


@pytest.mark.parametrize("image", ["plate.zarr --series 2", "plate.zarr/B/1/0"])
def test_a_well_has_one_name_however_it_is_chosen(run, plate, image):
    assert run(f"detect {image} -o found {DETECT}").status == 0
    assert names_in_table("found.csv") == ["plate.zarr/B/1/0"]
    assert files_in("found") == ["plate-B-1-0.tif"]


def test_work_saved_under_a_series_number_is_exported_under_the_wells_name(run, plate):
    annotated(plate, "plate-s2.hws", series=2).export("one.json")
    assert run("export . -o all.csv").status == run("export . -o out").status == 0
    assert names_in_table("all.csv") == names_in_coco("one.json") == ["plate.zarr/B/1/0"]
    assert files_in("out") == ["plate-B-1-0.tif"]


def test_a_folder_finds_the_work_and_the_record_that_use_series_numbers(run, plate, nuclei):
    for series in 0, 2:
        annotated(plate, f"plate-s{series}.hws", series)
    hws.write_labels("plate-s1_masks.tif", np.ones(nuclei.shape, int))
    record = {"present": "plate-s2", "done": ["plate-s0"], "settings": {"version": 1}}
    Path("napari-hws-folder.json").write_text(json.dumps(record | {"classes": [], "sets": []}))
    folder = Folder(Path())
    first, second, third = folder.images
    assert (third.name, folder.done, folder.first) == ("plate-B-1-0", {first}, 2)
    assert folder.labels[second.name].name == "plate-s1_masks.tif"
    prepared = folder.prepare(third, folder.record, build=False)
    assert prepared.path.name == "plate-s2.hws" and len(prepared.saved.objects) == 1
    assert run("export . -o out").status == 0
    assert files_in("out") == ["plate-A-1-0.tif", "plate-B-1-0.tif"]


def test_markers_and_truths_may_have_a_wells_name_or_its_series_number(run, plate, nuclei):
    labels, names = np.zeros(nuclei.shape, int), ("plate-s0", "plate-A-2-0", "plate-s2")
    for number, name in enumerate(names, 2):
        labels[9, 9] = number
        hws.write_labels(f"labels/{name}.tif", labels)
    assert run(f"segment {plate} --markers labels -o out --gradient rgb --workers 1").status == 0
    assert [tifffile.imread(f"out/{name}").max() for name in files_in("out")] == [2, 3, 4]
    Path("images").mkdir()
    plate.rename("images/plate.zarr")
    pairs = {case.name: case.truths[0].stem for case in find_dataset(Path()).cases}
    assert pairs == dict(zip(("plate-A-1-0", "plate-A-2-0", "plate-B-1-0"), names, strict=True))


def test_the_series_of_other_files_have_numbers(tmp_path, nuclei):
    with tifffile.TiffWriter(tmp_path / "two.ome.tif") as file:
        file.write(nuclei)
        file.write(nuclei)
    image = find_images([tmp_path])[1]
    assert (image.name, image.title) == ("two-s1", "two.ome.tif (series 1)")
