"""Find all objects, in the Objects dock."""

import numpy as np
from oracles import drawn_nuclei, matched_share
from widgets.user import control, enter, push, settle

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
