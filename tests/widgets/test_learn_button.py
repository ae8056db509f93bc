"""Learn, in the Objects dock."""

from threading import Event

import numpy as np
import pytest
import tifffile
from models import model_of_smaller_objects, plate, use
from widgets.user import (
    button_of,
    click,
    close_docks,
    image_name,
    is_warning,
    layer_of,
    numbers,
    objects_dock,
    press,
    push,
    selected,
    settle,
    status,
    stroke,
    until,
)

import napari_hws as hws
from napari_hws.annotation.folder import Folder
from napari_hws.batch import learning
from napari_hws.widgets.objects import ObjectsDock


@pytest.fixture
def wells(tmp_path):
    (folder := tmp_path / "wells").mkdir()
    for seed in range(3):
        tifffile.imwrite(folder / f"well{seed}.tif", plate(seed)[0].astype(np.float32))
    return folder


@pytest.fixture
def dock(open_dock, wells):
    """The first well, on which the user has deleted the dark discs."""
    dock = open_dock(ObjectsDock)
    dock.open_folder(wells)
    settle(dock)
    click(dock, "Find all objects")
    dock.work.delete(*np.setdiff1d(dock.work.objects[plate(0)[0] < -0.7], 0).tolist())
    settle(dock)
    return dock


@pytest.fixture
def held_learning(monkeypatch):
    """Learning that ends when the event is set."""
    may_end = Event()
    monkeypatch.setattr(
        learning, "learn", lambda *_: may_end.wait(60) and model_of_smaller_objects()
    )
    yield may_end
    may_end.set()


def model_line(dock):
    learner = objects_dock(dock).learner
    return None if learner.line.isHidden() else learner.score.toolTip() or learner.score.text()


def n_found(dock):
    click(dock, "Find all objects")
    return len(dock.work.kept)


def test_a_done_image_teaches_the_next_and_going_back_is_one_click(dock, wells, monkeypatch):
    use(monkeypatch, steps=60)
    button_of(dock, "Learn after each done image").trigger()
    dock.workspace.folder.finish_image()
    settle(dock)
    assert image_name(dock) == "well1" and "went from" in status(dock)
    assert n_found(dock) == 12 and "Learned model" in model_line(dock)
    [file] = wells.rglob("*.hwsmodel")
    assert dock.work.settings.model == str(file)
    click(dock, "Go back")
    assert len(dock.work.kept) == 12 and model_line(dock) is None
    assert n_found(dock) == 24


def test_the_folders_model_serves_every_image_after_a_restart(
    dock, wells, held_learning, open_dock
):
    held_learning.set()
    before = dock.work.objects
    click(dock, "Learn")
    np.testing.assert_array_equal(dock.work.objects, before)
    close_docks(dock)
    dock = open_dock(ObjectsDock)
    dock.open_folder(wells)
    settle(dock)
    press(dock.viewer, "PageDown")
    settle(dock)
    click(dock, "Find all objects")
    expected = hws.detect_objects(plate(1)[0].astype(np.float32), model=model_of_smaller_objects())
    np.testing.assert_array_equal(dock.work.objects > 0, expected > 0)


def test_painting_goes_on_during_learning_and_the_painted_object_keeps_its_outline(
    dock, held_learning
):
    push(dock, "Learn")
    stroke(dock, 90, (21, 21))
    until(lambda: layer_of(dock, "result").data[21, 29] == 90)
    assert dock.workspace.learning.is_running
    painted = layer_of(dock, "result").data == 90
    held_learning.set()
    settle(dock)
    assert dock.work.settings.model is None and "Learned model" in model_line(dock)
    dock.work.keep()
    settle(dock)
    np.testing.assert_array_equal(dock.work.objects == 90, painted)
    assert hws.read_model(dock.work.settings.model) == model_of_smaller_objects()


def test_the_model_in_use_stays_if_the_new_one_is_worse(dock, monkeypatch):
    dock.workspace.learning.use(model_of_smaller_objects())
    settle(dock)
    before, rivals = dock.work.settings.model, []
    monkeypatch.setattr(
        learning, "learn", lambda _, one: rivals.append(one) or hws.Model(0.9, 0.8, 3)
    )
    click(dock, "Learn")
    assert rivals == [before] and dock.work.settings.model == before
    assert "stays as it was: it scores 0.90" in status(dock)


def test_a_missing_model_is_an_error_that_one_click_ends(dock, wells):
    dock.workspace.learning.use(model_of_smaller_objects())
    settle(dock)
    [file] = wells.rglob("*.hwsmodel")
    file.unlink()
    press(dock.viewer, "PageDown")
    settle(dock)
    assert n_found(dock) == 0 and is_warning(dock) and file.name in status(dock)
    click(dock, "Go back")
    assert n_found(dock) == 24


def test_with_nothing_to_learn_from_the_dock_says_what_to_do(viewer, open_dock):
    viewer.add_image(plate(0)[0])
    dock = open_dock(ObjectsDock)
    click(dock, "Find all objects")
    click(dock, "Learn")
    assert "Make or correct a few objects" in status(dock)


def test_review_goes_through_all_objects_from_the_most_doubtful_on(dock):
    dock.work.rename(mine := numbers(dock)[0], "mine")
    doubts, seen = {one.number: one.doubt for one in dock.work.kept}, []
    for _ in doubts:
        click(dock, "Review")
        seen += selected(dock)
    assert sorted(seen) == sorted(doubts) and seen[-1] == mine
    assert [doubts[n] for n in seen[:-1]] == sorted(filter(None, doubts.values()), reverse=True)
    click(dock, "Review")
    click(dock, "Review")
    click(dock, "Find all objects")
    click(dock, "Review")
    assert selected(dock) == seen[:1]


def test_no_search_changes_the_objects_of_a_done_image(dock, held_learning):
    held_learning.set()
    before = dock.work.objects
    dock.workspace.folder.mark(is_done=True)
    click(dock, "Learn")
    click(dock, "Find all objects")
    np.testing.assert_array_equal(dock.work.objects, before)


def test_strokes_keep_no_search_from_the_new_model_here_or_on_a_saved_image(dock, held_learning):
    def go(key):
        press(dock.viewer, key)
        settle(dock)

    held_learning.set()
    go("PageDown")
    stroke(dock, 90, (21, 21))
    go("PageUp")
    stroke(dock, 90, (21, 21))
    area = np.count_nonzero(dock.work.objects)
    click(dock, "Learn")
    click(dock, "Find all objects")
    assert np.count_nonzero(dock.work.objects) < area and dock.work.settings.model is None
    go("PageDown")
    assert "Learned model" in model_line(dock)
    dock.work.keep()
    settle(dock)
    assert hws.read_model(dock.work.settings.model) == model_of_smaller_objects()


def test_learning_that_ends_in_another_folder_serves_its_own(dock, wells, held_learning):
    (other := wells.with_name("other")).mkdir()
    tifffile.imwrite(other / "next.tif", plate(5)[0].astype(np.float32))
    push(dock, "Learn")
    dock.open_folder(other)
    until(lambda: dock.workspace.annotation and image_name(dock) == "next")
    held_learning.set()
    settle(dock)
    assert model_line(dock) is None and dock.workspace.hierarchy is not None
    dock.open_folder(wells)
    settle(dock)
    assert hws.read_model(dock.work.settings.model) == model_of_smaller_objects()


def test_a_new_folder_takes_the_model_of_its_work_and_another_window_follows(wells):
    work = hws.Annotation.open(wells / "well0.tif")
    work.change(model=model_of_smaller_objects())
    work.save(wells / "well0.hws")
    first, second = Folder(wells), Folder(wells)
    assert hws.read_model(first.record.model_of("objects")) == model_of_smaller_objects()
    name = str(model_of_smaller_objects(1).save_in(wells))
    first.update(lambda record: record.with_model("objects", name))
    second.update(lambda record: record)
    assert second.record.model_of("objects") == name
