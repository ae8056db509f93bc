"""The command `learn`, and the files that name its model."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from models import model_of_smaller_objects, plate, use

import napari_hws as hws
from napari_hws.batch import learning
from napari_hws.segmentation.recipe import Recipe


@pytest.fixture
def work(run, monkeypatch):
    """The first plate with all its 24 discs found, and the second as a file."""
    use(monkeypatch, steps=60)
    Path("work").mkdir()
    tifffile.imwrite("next.tif", plate(1)[0])
    work = hws.Annotation(plate(0)[0])
    work.detect()
    return work


def dark_discs(work):
    return np.setdiff1d(work.objects[plate(0)[0] < -0.7], 0).tolist()


def taught(monkeypatch, run, line):
    """What the command gives to the learning."""
    given = []
    monkeypatch.setattr(
        learning, "learn", lambda labelled, _: given.extend(labelled) or model_of_smaller_objects()
    )
    return run(line), given


@pytest.mark.parametrize("option", ["", "--done"])
def test_deleting_false_objects_teaches_detect_to_leave_out_their_kind(run, work, option):
    work.delete(*dark_discs(work))
    work.save("work/first.hws")
    done = run(f"learn work -o cells.hwsmodel {option}")
    assert (done.status, done.out) == (0, "cells.hwsmodel\n") and "went from" in done.err
    assert run("detect next.tif -o found.tif --model cells.hwsmodel").status == 0
    assert hws.instance_scores(tifffile.imread("found.tif"), plate(1)[1]).f > 0.9


def test_of_unfinished_work_only_what_the_user_touched_teaches(run, work, monkeypatch):
    gone = work.objects == 4
    work.delete(4)
    work.rename(2, "checked")
    work.draw(np.s_[0:5, 0:5], 99)
    work.save("work/first.hws")
    [one] = taught(monkeypatch, run, "learn work -o a.hwsmodel")[1]
    assert np.unique(one.labels).tolist() == [0, 2, 99] and not one.complete
    np.testing.assert_array_equal(one.ground, gone)


def test_a_movie_teaches_from_its_time_points_with_objects(run, monkeypatch):
    image, labels = plate(0)
    tifffile.imwrite("a.tif", np.float32([image] * 3), imagej=True, metadata={"axes": "TYX"})
    work = hws.Annotation.open("a.tif")
    work.import_labels(np.stack([0 * labels, labels, 0 * labels]))
    work.save("a.hws")
    [one] = taught(monkeypatch, run, "learn a.hws -o a.hwsmodel --done")[1]
    np.testing.assert_array_equal(one.labels > 0, labels > 0)


def test_objects_that_nobody_checked_teach_nothing(run, work):
    work.save("work/first.hws")
    done = run("learn work -o a.hwsmodel")
    assert done.status == 1 and "nothing to learn from" in done.err
    assert not Path("a.hwsmodel").exists()


def test_damaged_work_is_named_and_the_rest_teaches(run, work, monkeypatch):
    work.save("work/first.hws")
    Path("work/second.hws").write_text("no work")
    done, given = taught(monkeypatch, run, "learn work -o a.hwsmodel --done")
    assert done.status == 1 and "second.hws" in done.err and len(given) == 1
    assert hws.read_model("a.hwsmodel") == model_of_smaller_objects()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o old.hwsmodel", "--overwrite"),
        ("-o next.tif --overwrite", "Only a model is replaced"),
        ("-o work", "is a folder"),
        ("-o a.hwsmodel --set nuclei", 'no set "nuclei"'),
    ],
)
def test_a_wrong_command_is_refused_before_any_learning(run, work, monkeypatch, options, message):
    work.save("work/first.hws")
    model_of_smaller_objects(1).save("old.hwsmodel")
    done, given = taught(monkeypatch, run, f"learn work --done {options}")
    assert done.status == 1 and message in done.err and not given
    assert hws.read_model("old.hwsmodel") == model_of_smaller_objects(1)


def test_saved_work_and_settings_take_their_model_along_and_miss_it_loudly(run, work):
    work.change(model=(model := model_of_smaller_objects()))
    work.save("work/first.hws")
    Recipe(work.settings).save("work/settings.json")
    shutil.move("work", "moved")
    [file] = Path("moved").glob("*.hwsmodel")
    assert Path(hws.Annotation.open("moved/first.hws").settings.model) == file.absolute()
    assert run("detect next.tif -o found.tif --settings moved/settings.json").status == 0
    expected = hws.detect_objects(plate(1)[0], model=model)
    np.testing.assert_array_equal(tifffile.imread("found.tif"), expected)

    file.unlink()
    done = run("detect next.tif -o other.tif --settings moved/settings.json")
    assert done.status == 1 and file.name in done.err
    opened = hws.Annotation.open("moved/first.hws")
    np.testing.assert_array_equal(opened.objects, work.objects)
    with pytest.raises(hws.InputError, match=file.name):
        opened.detect()
    opened.change(model=None)
    opened.detect()
    assert len(opened.kept) == 24


def test_a_model_is_not_overwritten_by_a_worse_one(run, work, monkeypatch):
    work.save("work/first.hws")
    (old := model_of_smaller_objects(1)).save("old.hwsmodel")
    rivals = []
    monkeypatch.setattr(
        learning, "learn", lambda _, one: rivals.append(one) or hws.Model(0.9, 0.8, 3)
    )
    assert "stays as it was" in run("learn work --done -o old.hwsmodel --overwrite").err
    assert rivals == [old] and hws.read_model("old.hwsmodel") == old


def test_weeding_one_time_point_vouches_for_no_other_and_a_crop_hides_nothing(run, monkeypatch):
    tifffile.imwrite("a.tif", np.float32([plate(0)[0]] * 2), imagej=True, metadata={"axes": "TYX"})
    work = hws.Annotation.open("a.tif")
    work.detect()
    work.rename(2, "checked")
    work.change(time_point=(1,))
    work.detect()
    work.delete(work.kept[-1].number)
    work.change(crop=[(0, 40), (0, 40)])
    work.save("a.hws")
    given = taught(monkeypatch, run, "learn a.hws -o a.hwsmodel")[1]
    assert sorted(len(np.unique(one.labels)) - 1 for one in given) == [1, 23]


def test_a_model_from_elsewhere_is_copied_beside_the_work(run, work):
    (model := model_of_smaller_objects()).save("far.hwsmodel")
    work.change(model="far.hwsmodel")
    work.save("work/first.hws")
    Path("far.hwsmodel").unlink()
    assert hws.read_model(hws.Annotation.open("work/first.hws").settings.model) == model


def test_a_model_that_the_gradient_would_pass_over_is_refused(run, work):
    model_of_smaller_objects().save("a.hwsmodel")
    done = run("saliency next.tif -o map.tif --model a.hwsmodel --gradient rgb")
    assert done.status == 1 and "serves the gradient cells" in done.err
