"""Find all objects, in the Objects dock."""

import re

import numpy as np
import pytest
import tifffile
from oracles import drawn_nuclei, matched_share
from qtpy.QtWidgets import QFileDialog, QWidget
from widgets.user import (
    answer,
    choose_entry,
    click,
    control,
    enter,
    keep,
    notice,
    open_with_button,
    push,
    settle,
    status,
    stroke,
    table_rows,
    type_size,
    widgets_of,
)

import napari_hws as hws
from napari_hws.widgets.objects import ObjectsDock


def test_one_click_keeps_all_and_the_controls_adjust_that_one_step(viewer, open_dock):
    image = drawn_nuclei((128, 160))[0][:, 20:]
    viewer.add_image(image)
    dock = open_dock(ObjectsDock)
    finder = dock.finder
    finder.button.click()
    settle(dock)
    assert matched_share(viewer.layers["objects"].data, hws.detect_objects(image)) == 1
    assert len(dock.table.content.rows) == len(dock.work.kept) > 8
    assert viewer.layers["markers"].selected_label > 9
    finder.no_border.value = True
    finder.splitting.setValue(3)
    settle(dock)
    expected = hws.detect_objects(image, splitting=0.15, keep_border=False)
    np.testing.assert_array_equal(viewer.layers["objects"].data > 0, expected > 0)
    push(dock, "Undo")
    assert not dock.work.kept
    finder.no_border.value = False
    settle(dock)
    assert not dock.work.kept  # a control repeats only a search that was the last edit


def test_an_object_that_is_kept_during_the_search_stays(viewer, open_dock):
    image, truth = drawn_nuclei((128, 160))
    viewer.add_image(image)
    dock = open_dock(ObjectsDock)
    push(dock, "Find all objects")
    dock.work.paint(truth == 5, 2)
    dock.work.paint(truth != 5, 1)
    dock.work.keep()
    settle(dock)
    np.testing.assert_array_equal(dock.work.objects == 2, truth == 5)
    assert matched_share(dock.work.objects, truth) == 1


def test_the_diameter_is_shown_and_can_be_set(viewer, open_dock):
    viewer.add_image(drawn_nuclei((128, 160))[0])
    dock = open_dock(ObjectsDock)
    assert 15 < float(control(dock, "Diameter").native.text().removeprefix("Auto: ")) < 32
    enter(dock, "Diameter", 40)
    settle(dock)
    assert dock.workspace.resolved.diameter == 40


def test_an_analyst_does_the_whole_job_without_the_words_of_the_papers(
    viewer, open_dock, tmp_path, monkeypatch
):
    image, truth = drawn_nuclei((128, 160))
    tifffile.imwrite(path := tmp_path / "nuclei.tif", image.astype(np.float32))
    dock, words = open_dock(ObjectsDock), []
    dock.listen(dock.workspace.status.changed, lambda: words.append(status(dock)))
    open_with_button(dock, path, monkeypatch)
    type_size(dock, "0.5")
    click(dock, "Find all objects")
    inside = tuple(np.argwhere(truth == 5).mean(axis=0).astype(int))
    click(dock, "Delete")
    stroke(dock, viewer.layers["markers"].selected_label, inside, size=1)
    assert not dock.work.objects[inside]
    click(dock, "Object")
    keep(dock, inside)
    assert matched_share(dock.work.objects, truth) == 1
    choose_entry(dock, "Table")
    for name, text in ("objects.csv", "Export this image..."), ("work.hws", "Save"):
        monkeypatch.setattr(
            QFileDialog, "getSaveFileName", lambda *_, n=name: (str(tmp_path / n), "")
        )
        click(dock, text)
    assert "µm²" in (tmp_path / "objects.csv").read_text("utf-8")
    assert len(hws.read_work(tmp_path / "work.hws").contents.objects) == len(table_rows(dock)) > 8

    assert dock.bar.docks == [dock]
    for widget in widgets_of(dock, QWidget):
        if widget not in dock.bar.toggles.values():
            words += widget.toolTip(), getattr(widget, "text", str)()
    assert not re.findall("hierarch|gradient|salien|watershed|algorithm", " ".join(words).lower())


@pytest.mark.parametrize(
    ("choice", "role"), [("Slices", "space"), ("Stains", "channel"), ("Time points", "time")]
)
def test_the_window_asks_what_the_planes_of_a_plain_stack_are(new_window, tmp_path, choice, role):
    tifffile.imwrite(tmp_path / "a.tif", np.float32([drawn_nuclei((40, 80))[0]] * 5), metadata=None)
    dock = new_window(tmp_path / "a.tif")
    assert notice(dock) == "What are the 5 planes of this image?"
    answer(dock, choice)
    assert dock.work.view.roles[0] == role and not notice(dock)
