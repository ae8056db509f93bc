"""How objects look on the canvas: outlines, colours, names under the pointer, and hiding."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel
from skimage import color, data
from skimage.segmentation import find_boundaries
from widgets.user import calm, press, settle, stroke

from napari_hws.widgets.layers import outlines_layer
from napari_hws.widgets.layers.colours import BACKGROUND_COLOUR, OBJECT_COLOURS, rgba
from napari_hws.widgets.paint import PaintDock


@pytest.fixture
def dock(viewer, open_dock, squares):
    viewer.add_image(squares)
    dock = open_dock(PaintDock)
    dock.work.change(gradient="lab")
    settle(dock)
    return dock


def edges_of(labels):
    return labels * find_boundaries(labels, mode="inner")


def colours(viewer, name, *numbers):
    return [tuple(one) for one in viewer.layers[name].colormap.map(np.array(numbers)).tolist()]


@pytest.mark.parametrize("direct_pixels", [2**19, 0], ids=["at once", "in the background"])
def test_outlines_follow_each_stroke_and_edit(viewer, dock, rng, monkeypatch, direct_pixels):
    monkeypatch.setattr(outlines_layer, "_DIRECT_PIXELS", direct_pixels)
    work = dock.work
    for step in range(9):
        top, left = rng.integers(0, 40, 2)
        if step % 3 == 0:
            stroke(dock, 20 + step, [(24, 18), (24, 46), (30, 12)][step // 3])
        else:
            work.undo() if step == 5 else work.draw(np.s_[top : top + 9, left : left + 9])
        settle(dock)
        expected = edges_of(work.objects + work.result)
        assert_array_equal(viewer.layers["outlines"].data, expected)
    work.use_set("nuclei")
    settle(dock)
    assert_array_equal(viewer.layers["outlines"].data > 0, expected > 0)
    assert not viewer.layers["objects"].data.any()
    assert viewer.layers["outlines"].get_value(np.argwhere(expected)[0]) == 0


def test_a_painted_outline_follows_the_slice_and_stays_visible_far_out(viewer, open_dock):
    volume = np.pad(np.ones((4, 12, 12)), 3)
    viewer.add_image(volume, axis_labels=tuple("zyx"))
    dock = open_dock(PaintDock)
    dock.work.change(gradient="rgb")
    settle(dock)
    viewer.dims.set_point(0, 4)
    stroke(dock, 2, (4, 9, 9))
    viewer.dims.set_point(0, 6)
    outlines = viewer.layers["outlines"].data
    assert_array_equal(outlines[6], edges_of(2 * volume[6].astype(int)))
    viewer.scene.camera.zoom = 0.6
    assert np.count_nonzero(outlines[6]) == 12**2 - 8**2
    dock.work.undo()
    viewer.dims.set_point(0, 4)
    assert not outlines[[4, 6]].any()


def test_an_object_with_many_neighbours_shares_a_colour_with_none(viewer, dock):
    labels = np.zeros((48, 64), int)
    labels[10:20, :] = np.arange(64) // 8 + 2
    dock.work.import_labels(labels)
    settle(dock)
    before = colours(viewer, "objects", *range(2, 10))
    dock.work.draw(np.s_[20:30, :], 10)
    assert colours(viewer, "objects", *range(2, 10)) == before
    assert colours(viewer, "objects", 10)[0] not in before


def test_a_painted_object_gives_way_to_a_kept_one_and_keeps_its_colour(viewer, dock):
    dock.work.draw(np.s_[12:36, 28:34], 8)
    kept = colours(viewer, "objects", 8)
    assert colours(viewer, "result", 2) == kept  # these numbers begin with one colour
    stroke(dock, 2, (24, 18))
    painted = colours(viewer, "result", 2)
    assert painted == colours(viewer, "markers", 2) != kept
    dock.work.keep()
    assert colours(viewer, "objects", 2, 8) == painted + kept


def test_every_colour_stands_out_from_stained_tissue():
    eosin, haematoxylin = (0.82, 0.3, 0.45), (0.35, 0.14, 0.4)
    pixels = data.immunohistochemistry()[::16, ::16].reshape(-1, 3) / 255
    for colour in color.rgb2lab(rgba([BACKGROUND_COLOUR, *OBJECT_COLOURS])[:, None, :3]):
        assert color.deltaE_ciede2000(color.rgb2lab([eosin, haematoxylin]), colour).min() > 20
        assert np.quantile(color.deltaE_ciede2000(color.rgb2lab(pixels), colour), 0.05) > 15


def test_h_hides_the_overlays_until_it_is_pressed_again_or_a_tool_is_picked(viewer, dock):
    def shown():
        return [layer.name for layer in viewer.layers if layer.visible]

    viewer.add_points(name="mine")
    viewer.layers["objects"].visible = False
    before = shown()
    for key in "H", "T":
        press(viewer, "H")
        assert shown() == ["squares", "mine"]
        press(viewer, key)
        assert shown() == before


@pytest.mark.parametrize("step", ["edit", "image", "crop"])
def test_hidden_overlays_come_back_with_whatever_changes_them(viewer, dock, squares, step):
    press(viewer, "I" if step == "image" else "P")
    press(viewer, "H")
    if step == "edit":
        dock.work.draw(np.s_[12:36, 8:28])
    elif step == "image":
        viewer.add_image(squares[::-1])
    else:
        dock.work.change(crop=((4, 40), (4, 40)))
    settle(dock)
    assert all(viewer.layers[name].visible for name in ("markers", "result", "outlines", "objects"))


def test_the_object_under_the_pointer_is_named(window, open_plugin_dock, mouse, squares):
    def name_at(point):
        mouse.move(point)
        labels = [one for one in mouse.canvas.findChildren(QLabel) if one.isVisible()]
        return "".join(one.text() for one in labels if one.textFormat() == Qt.TextFormat.PlainText)

    window.add_image(squares)
    dock = open_plugin_dock("Paint")
    dock.work.change(gradient="lab")
    dock.work.add_class("round")
    dock.work.draw(np.s_[12:36, 8:28], 7)
    dock.work.rename(7, "<b>left</b>")
    dock.work.paint((24, 46), 8)
    settle(dock)
    calm(window)
    window.reset_view()
    assert name_at((24, 18)) == "Object 7 · <b>left</b> · class round"
    assert name_at((24, 46)) == "Object 8 · class round · not kept yet"
    assert name_at((4, 4)) == ""
