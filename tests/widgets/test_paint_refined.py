"""The refined method and the SED model in the Paint dock."""

import numpy as np
from contours.test_sed import forest
from qtpy.QtWidgets import QRadioButton
from widgets.user import calm, settle

import napari_hws as hws
from napari_hws.io import samples
from napari_hws.widgets.controls import preferences
from napari_hws.widgets.paint import PaintDock


def test_one_click_makes_the_drag_refined(window, open_plugin_dock, mouse):
    image = samples.photograph()[::2, ::2]
    window.add_image(image)
    dock = open_plugin_dock("Paint")
    calm(window)
    window.reset_view()
    buttons = dock.method.native.findChildren(QRadioButton)
    mouse.click(next(one for one in buttons if one.isVisible() and one.text() == "Refined"))
    settle(dock)
    assert preferences.recall("method") == "refined"

    mouse.down((70, 130))
    mouse.move((70, 160))
    markers, result = (window.layers[name].data.copy() for name in ("markers", "result"))
    mouse.up()
    assert np.count_nonzero(result) > 3 * np.count_nonzero(markers) > 0
    np.testing.assert_array_equal(result, hws.segment(image, markers, -1, "refined"))
    assert not np.array_equal(result, hws.segment(image, markers, -1))
    dock.hierarchy.section.set_open(True)
    dock.hierarchy.gradient.value = "sed"
    settle(dock)
    calm(window)


def test_sed_asks_for_its_model(viewer, open_dock, squares, tmp_path):
    viewer.add_image(squares)
    dock = open_dock(PaintDock)
    form = dock.hierarchy
    assert form.sed_model.native.isHidden()
    form.gradient.value = "sed"
    settle(dock)
    assert not form.sed_model.native.isHidden() and dock.workspace.hierarchy is None
    (tmp_path / "model.yml").write_bytes(forest())
    form.sed_model.value = tmp_path / "model.yml"
    settle(dock)
    assert dock.workspace.resolved.sed_model == str(tmp_path / "model.yml")
