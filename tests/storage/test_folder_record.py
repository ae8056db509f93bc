"""A folder's classes, sets, done marks and pixel size, and the finding of its work."""

import csv
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from folder_user import SHAPE, Window, write_image

import napari_hws as hws
from napari_hws.batch.export_many import export_many, work_files
from napari_hws.image import raster
from napari_hws.storage import folder_record
from napari_hws.storage.folder_record import RECORD, FolderRecord, read_record, update_record


@pytest.fixture
def plate(tmp_path):
    for number in range(3):
        write_image(tmp_path / "plate" / f"w{number}.tif", number + 1)
    return tmp_path / "plate"


@pytest.fixture
def old_folder(tmp_path):
    """The window of 0.2.0 left this. well1 and the empty well2 are done, and well3 is begun."""
    return shutil.copytree(Path(__file__).parent / "folder-0.2.0", tmp_path / "old")


def export(folder, out, format):
    outcomes = list(export_many(work_files([folder]), out, format))
    assert [one.error for one in outcomes if one.error] == []
    return sorted(path.name for path in out.iterdir())


def table_of(folder, out):
    export(folder, out, "table")
    with (out / "objects.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def numbers_in(work):
    return [kept.number for kept in work.kept]


def annotate(folder, *file_names, work_folder=None):
    """Give the first of these images object 1, the second object 2, and so on. Mark each done."""
    window = Window(folder, work_folder)
    for place, name in enumerate(file_names):
        window.go_to(name)
        window.draw(place)
        window.save(done=True)
    return window


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: json.dumps(json.loads(text), ensure_ascii=False).encode("utf-16"),
    ],
    ids=["as written", "with a BOM and CRLF", "in UTF-16"],
)
def test_a_folder_of_version_0_2_0_opens_whole(old_folder, tmp_path, encode):
    (old_folder / RECORD).write_bytes(encode((old_folder / RECORD).read_text()))
    for _ in "as 0.2.0 left it", "once it has been written again":
        window = Window(old_folder)
        assert window.done == ["well1.tif", "well2.tif"] and window.folder.first == 2
        work = window.go_to("well4.tif")
        assert [(one.name, one.colour) for one in work.classes] == [
            ("živá", "#ffb000"),
            ("dead", "#123456"),
        ]
        assert list(work.sets) == ["cells", "nuclei"] and work.view.channels == (1,)
        assert (work.settings.gradient, work.settings.hierarchy) == ("rgb", "area")
        assert (work.editor.source.spacing, work.editor.source.unit) == ((0.25, 0.25), "µm")
        window.go_to("well3.tif")
    rows = table_of(old_folder, tmp_path / "out")
    assert [(row["image"], row["set"], row["class"], float(row["area (µm²)"])) for row in rows] == [
        ("well1.tif", "cells", "živá", 1),
        ("well1.tif", "cells", "dead", 1.25),
        ("well1.tif", "nuclei", "dead", 0.25),
        ("well3.tif", "cells", "dead", 1.25),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"well2"\n', b'"well2",\n', "line 5 has a comma too many"),
        (b'"well1",', b'"well1"', "not valid JSON at line 5, column 3"),
        (b'"done"', b'"Done"', '"Done" is wrong. No such key'),
        (b'"dead"', b'"d\xe9ad"', "line 40 is not in UTF-8"),
        (b'"dead"', b'"\\u017eiv\\u00e1"', 'a class named "živá" already'),
        (b'"#123456"', b'"red"', "#rrggbb"),
        (b'"nuclei"', b'"cells"', 'a set named "cells" already'),
        (b'"area"', b'"aera"', "aera"),
        (b"0.25,", b"-1,", "must be positive"),
    ],
)
def test_a_faulty_record_is_refused_with_its_fault_and_left_as_it_is(old_folder, old, new, message):
    window = Window(old_folder)
    faulty = (old_folder / RECORD).read_bytes().replace(old, new)
    (old_folder / RECORD).write_bytes(faulty)
    for act in (
        lambda: Window(old_folder),
        lambda: window.go_to("well4.tif"),
        lambda: export(old_folder, old_folder / "out", "binary"),
    ):
        with pytest.raises(hws.InputError, match=f"{RECORD}.*{message}"):
            act()
    assert (old_folder / RECORD).read_bytes() == faulty and not (old_folder / "out").exists()


def test_class_values_follow_the_folder_and_not_the_times_of_its_files(plate, tmp_path):
    window = Window(plate)
    work = window.go_to("w0.tif")
    for place, name in enumerate(["debris", "cell"]):
        work.add_class(name)
        window.draw(place)
    work = window.go_to("w1.tif")
    work.remove_class("debris")
    work.change_class("cell", "neuron")
    work.set_class("neuron")
    window.draw(1)
    window.save()
    for newest in "w0", "w1":
        os.utime(plate / f"{newest}.hws", (0, 2**31 + int(newest[1])))
        export(plate, out := tmp_path / newest, "classes")
        masks = [hws.read_image(out / f"w{number}.png").data[0, :2].tolist() for number in (0, 1)]
        assert masks == [[255, 1], [0, 1]] and '1,"neuron"' in (out / "classes.csv").read_text()
    assert [one.name for one in window.go_to("w0.tif").classes] == ["neuron"]


def test_undoing_the_removal_of_a_class_gives_it_back_to_every_image(plate):
    window = Window(plate)
    work = window.go_to("w0.tif")
    work.add_class("cell")
    window.draw(0)
    work.add_class("debris")
    work = window.go_to("w1.tif")
    work.remove_class("cell")
    window.save()
    work.undo()
    work = window.go_to("w0.tif")
    assert [one.name for one in work.classes] == ["cell", "debris"]
    assert work.table()[0]["class"] == "cell"


def test_a_set_that_is_renamed_midway_is_renamed_in_every_image(plate, tmp_path):
    window = annotate(plate, "w0.tif", "w1.tif")
    window.work.rename_set("nuclei")
    window.save()
    assert export(plate, tmp_path / "one", "labels") == ["w0.tif", "w1.tif"]
    window.work.use_set("objects")  # the former name, now for another set
    window.draw(5)
    window.save()
    rows = table_of(plate, tmp_path / "two")
    assert [(row["image"], row["set"], row["number"]) for row in rows] == [
        ("w0.tif", "nuclei", "1"),
        ("w1.tif", "nuclei", "2"),
        ("w1.tif", "objects", "6"),
    ]


def test_two_windows_keep_each_others_marks_and_share_a_class_of_one_name(plate, tmp_path):
    first, second = Window(plate), Window(plate)
    for place, window in enumerate([first, second]):
        window.go_to(f"w{place}.tif").add_class("red")
        window.draw(place)
    for window in first, second:
        window.save(done=True)
    first.work.change_class("red", "crimson")
    first.save()
    assert Window(plate).done == first.done == ["w0.tif", "w1.tif"]
    assert [row["class"] for row in table_of(plate, tmp_path / "out")] == ["crimson"] * 2


def test_changes_that_are_made_at_the_same_time_are_all_kept(tmp_path):
    def mark(name):
        update_record(tmp_path, lambda old: (old or FolderRecord()).with_mark(name, is_done=True))

    names = [f"w{number:02}" for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(mark, names))
    assert list(read_record(tmp_path).done) == names


def test_work_is_found_after_an_image_of_the_same_stem_is_added(plate, tmp_path):
    annotate(plate, "w0.tif")
    PIL.Image.fromarray(np.zeros(SHAPE, np.uint8)).save(plate / "w0.jpg")
    window = Window(plate)
    assert window.done == ["w0.tif"] and not window.go_to("w0.jpg").kept
    assert numbers_in(window.go_to("w0.tif")) == [1]
    assert window.folder.pairing.work_files() == [plate / "w0.hws"]


@pytest.mark.parametrize("suffixes", [[".tif", ".hws"], [".tif"]])
def test_a_renamed_image_keeps_its_work_and_mark_and_is_exported_by_its_new_name(
    plate, tmp_path, suffixes
):
    annotate(plate, "w0.tif")
    for suffix in suffixes:
        (plate / f"w0{suffix}").rename(plate / f"control{suffix}")
    export(plate, tmp_path / "out", "coco")
    [entry] = json.loads((tmp_path / "out" / "annotations.json").read_text())["images"]
    window = Window(plate)
    assert entry["file_name"] == "control.tif" and window.done == ["control.tif"]
    assert numbers_in(window.go_to("control.tif")) == [1]


def test_an_image_that_is_not_done_is_named_as_it_is_now(plate, tmp_path):
    annotate(plate, "w0.tif").save(done=False)
    (plate / "w0.tif").rename(plate / "control.tif")
    *_, last = export_many(work_files([plate]), tmp_path / "out", "table")
    assert last.note == "Exported, but not marked done (1): control."


def test_work_that_was_renamed_with_its_image_opens_by_itself(plate):
    annotate(plate, "w0.tif")
    for suffix in ".tif", ".hws":
        (plate / f"w0{suffix}").rename(plate / f"control{suffix}")
    assert (
        hws.Annotation.open(plate / "control.hws").editor.source.image.path == plate / "control.tif"
    )


def test_a_copy_of_an_image_gets_neither_its_work_nor_its_mark(plate):
    annotate(plate, "w0.tif")
    shutil.copy(plate / "w0.tif", plate / "copy.tif")
    window = Window(plate)
    assert not window.go_to("copy.tif").kept
    window.draw(7)
    assert numbers_in(window.go_to("w0.tif")) == [1] and window.done == ["w0.tif"]
    assert numbers_in(window.go_to("copy.tif")) == [8]


def test_a_mark_does_not_pass_to_a_new_image_or_to_new_work(plate):
    annotate(plate, "w0.tif", "w1.tif")
    write_image(plate / "w0.tif", 99)
    (plate / "w1.hws").unlink()
    window = Window(plate)
    window.go_to("w0.tif").save(plate / "w0.hws", overwrite=True)
    window.go_to("w1.tif")
    window.draw(3)
    window.save()
    assert Window(plate).done == []


def test_a_replaced_image_loses_its_mark_before_it_is_opened(plate):
    window = annotate(plate, "w0.tif", "w1.tif", "w2.tif")
    write_image(plate / "w0.tif", 99)
    for name in "w0.tif", "w1.tif":  # the second is only touched
        os.utime(plate / name, (0, 2**32))
    window.save()
    assert Window(plate).done == window.done == ["w1.tif", "w2.tif"]


def test_work_that_is_opened_by_itself_has_its_folders_classes_sets_and_size(plate):
    window = Window(plate)
    work = window.go_to("w0.tif")
    for place, name in enumerate(["debris", "cell"]):
        work.add_class(name)
        window.draw(place)
    work = window.go_to("w1.tif")
    work.remove_class("debris")
    work.rename_set("nuclei")
    window.type_size(0.25)
    window.save()
    alone = hws.Annotation.open(plate / "w0.hws")
    assert [one.name for one in alone.classes] == ["cell"] and list(alone.sets) == ["nuclei"]
    rows = [(row["class"], row["area (µm²)"]) for row in alone.table()]
    assert rows == [("", 1 / 16), ("cell", 1 / 16)]


def test_an_export_decodes_each_image_once(plate, tmp_path, monkeypatch):
    window = annotate(plate, "w0.tif", "w1.tif")
    window.work.paint((4, 4), 5)
    window.save()
    decoded, read = [], raster.read_levels
    monkeypatch.setattr(raster, "read_levels", lambda *one: decoded.append(one) or read(*one))
    assert export(plate, tmp_path / "out", "labels") == ["w0.tif", "w1.tif"] and len(decoded) == 2


def test_marks_without_work_do_not_each_go_through_all_images(plate, monkeypatch):
    annotate(plate, "w0.tif", "w1.tif", "w2.tif")
    record = json.loads((plate / RECORD).read_text())
    record["done"] += [f"gone{number}" for number in range(50)]
    (plate / RECORD).write_text(json.dumps(record))
    looked_at = []
    monkeypatch.setattr(folder_record, "stem_of", lambda one: looked_at.append(one) or one.stem)
    assert len(Window(plate).done) == len(looked_at) == 3


def test_two_plates_of_the_same_names_share_a_work_folder(plate, tmp_path):
    (work_folder := tmp_path / "work").mkdir()
    other = write_image(tmp_path / "other" / "w0.tif", 50).parent
    annotate(plate, "w0.tif", "w1.tif", work_folder=work_folder)
    window = Window(other, work_folder)
    assert not window.done and not window.folder.pairing.work_files()
    assert not window.go_to("w0.tif").kept
    window.draw(7)
    window.save()
    for folder, number, done in (plate, 1, ["w0.tif", "w1.tif"]), (other, 8, []):
        window = Window(folder, work_folder)
        assert window.done == done and numbers_in(window.go_to("w0.tif")) == [number]
    [file] = window.folder.pairing.work_files()
    assert hws.read_work(file).labels()[0, 7] == 8


@pytest.mark.parametrize("is_in_record", [True, False])
def test_a_painted_object_keeps_a_class_that_was_made_outside_the_folder(plate, is_in_record):
    window = Window(plate)
    window.go_to("w1.tif").add_class("red" if is_in_record else "blue")
    work = hws.Annotation.open(plate / "w0.tif")
    work.change(gradient="rgb")
    work.add_class("red")
    work.paint((2, 2), 2)
    work.save(plate / "w0.hws")
    assert [row["class"] for row in window.go_to("w0.tif").table()] == ["red"]


def test_two_plates_that_are_open_at_once_do_not_claim_the_same_file(plate, tmp_path):
    (work_folder := tmp_path / "work").mkdir()
    other = write_image(tmp_path / "other" / "w0.tif", 50).parent
    first, second = Window(plate, work_folder), Window(other, work_folder)
    for place, window in enumerate([first, second]):
        window.go_to("w0.tif")
        window.draw(place)
    first.save(done=True)
    second.save(done=False)
    for folder, number, done in (plate, 1, ["w0.tif"]), (other, 2, []):
        window = Window(folder, work_folder)
        assert window.done == done and numbers_in(window.go_to("w0.tif")) == [number]
