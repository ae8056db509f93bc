"""The Cuts dock."""

import numpy as np
import pytest
from napari_builtins.io import napari_write_labels
from oracles import same_partition
from qtpy.QtCore import QPointF, Qt
from widgets.lists import pick, save_with, type_regions
from widgets.user import calm, click, click_canvas, is_warning, press, settle, status, tool_button

import napari_hws as hws
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.layers import cut_layers
from napari_hws.widgets.paint import PaintDock

#: Four stripes of 10 columns. The first two join at 10, the last two at 30, and all at 100.
STRIPES = np.tile(np.repeat(np.array([0, 10, 110, 140], np.uint8), 10), (20, 1))


@pytest.fixture
def cuts(viewer, open_dock):
    def cuts(image, **options):
        viewer.add_image(image, **options)
        dock = open_dock(CutsDock)
        dock.work.change(gradient="rgb", hierarchy="qfz", min_area=0)
        settle(dock)
        return dock

    return cuts


def stripes_of(dock):
    """The cut of STRIPES, such as "aabc"."""
    labels = dock.work.cut.labels()[..., ::10].reshape(-1, 4)[0].tolist()
    return "".join("abcd"[list(dict.fromkeys(labels)).index(label)] for label in labels)


def show(dock, view):
    dock.view.value = view
    settle(dock)
    return dock.viewer.layers["cut"].data


def test_the_slider_the_boxes_and_the_keys_all_choose_a_cut(cuts, qtbot, viewer):
    dock = cuts(STRIPES)
    slider = dock.slider
    for position, expected in ((0, "aaaa"), (500, "aabb"), (1000, "abcd")):
        slider.slider.setValue(position)
        assert stripes_of(dock) == expected
    slider.regions.setValue(3)
    assert (stripes_of(dock), slider.level.text()) == ("aabc", "10.0")
    for text, expected in (("30,5", "aabb"), ("nonsense", "aabb"), ("-4", "abcd")):
        slider.level.clear()
        qtbot.keyClicks(slider.level, text)
        qtbot.keyClick(slider.level, Qt.Key.Key_Return)
        assert stripes_of(dock) == expected
    assert "must be a number" in status(dock)
    seen = [press(viewer, key) and stripes_of(dock) for key in ",,,,...."]
    assert seen == ["aabc", "aabb", "aaaa", "aaaa", "aabb", "aabc", "abcd", "abcd"]
    dock.shut()
    assert not press(viewer, ",") and len(viewer.layers) == 1


def test_the_true_count_is_shown_when_regions_tie(cuts):
    dock = cuts(np.tile(np.repeat([0, 10, 20, 90], 10), (20, 1)))
    type_regions(dock, 3)
    assert (dock.slider.regions.value(), dock.slider.count.text()) == (2, "2 regions")
    assert "exactly 3" in status(dock)


def test_the_area_filter_removes_a_speck_from_the_cut(cuts):
    image = STRIPES.copy()
    image[3:5, 3:5] = 255
    dock = cuts(image)
    assert dock.work.cut.n_regions == 5
    dock.min_area.value = 5
    settle(dock)
    assert np.bincount(dock.work.cut.labels().ravel()).tolist() == [0, 200, 200, 200, 200]


@pytest.mark.parametrize("direct_pixels", [10**6, 0])
def test_a_cut_is_drawn_as_labels_as_mean_colours_and_as_outlines(
    cuts, viewer, direct_pixels, monkeypatch
):
    monkeypatch.setattr(cut_layers, "DIRECT_PIXELS", direct_pixels)
    dock = cuts(np.stack([STRIPES, STRIPES // 2, STRIPES * 0], -1), rgb=True)
    type_regions(dock, 2)
    assert same_partition(show(dock, "labels"), STRIPES > 50)
    assert show(dock, "mean")[0, [0, -1]].tolist() == [[5, 3, 0, 255], [125, 63, 0, 255]]
    assert show(dock, "outlines").tolist() == [[0] * 19 + [1, 2] + [0] * 19] * 20
    line, shadow = viewer.layers["cut"].colormap.map(np.array([1, 2]))
    assert line[:2].min() > 0.8 and shadow.tolist() == pytest.approx([0, 0, 0, 0.7], abs=0.01)
    assert viewer.layers["cut"].data_to_world((0, 19))[1] == 19.5
    viewer.scene.camera.zoom = 0.34
    assert show(dock, "outlines").tolist() == [[0] * 18 + [1, 1, 1, 2, 2, 2] + [0] * 16] * 20
    viewer.layers.remove("cut")
    type_regions(dock, 1)
    assert not show(dock, "outlines").any()


def test_edits_by_hand_survive_the_slider_and_a_rebuild(cuts, viewer):
    dock = cuts(STRIPES)
    type_regions(dock, 2)
    tool_button(dock, "Finer").click()
    click_canvas(dock.viewer, (5, 5))
    assert stripes_of(dock) == "abcc"
    np.testing.assert_array_equal(viewer.layers["region"].data, STRIPES == 0)
    click_canvas(dock.viewer, (5, 35), "Shift")
    assert stripes_of(dock) == "aaaa"
    press(viewer, "Control-Z")
    assert stripes_of(dock) == "abcc"
    type_regions(dock, 4)
    click(dock, "Undo")
    assert stripes_of(dock) == "abcc"
    pick(dock, dock.hierarchy, "WS-Area")
    assert "your edited cut" in status(dock)
    assert dock.slider.count.text() == "3 regions, edited by hand"
    click(dock, "Undo")
    assert stripes_of(dock) == "aabb"
    click(dock, "Redo")
    assert stripes_of(dock) == "abcc"


def test_each_frame_of_a_cropped_calibrated_movie_keeps_its_edits(cuts, viewer, tmp_path):
    movie = np.stack([STRIPES, STRIPES[:, ::-1]])
    place = {"scale": (1, 0.5, 0.5), "translate": (0, 7, -3), "units": ("s", "µm", "µm")}
    dock = cuts(movie, axis_labels=("t", "y", "x"), **place)
    viewer.dims.set_current_step(0, 0)
    dock.work.change(crop=((4, 20), (0, 40)))
    settle(dock)
    type_regions(dock, 3)
    tool_button(dock, "Coarser").click()
    click_canvas(dock.viewer, viewer.layers[0].data_to_world((0, 4, 20)))
    assert stripes_of(dock) == "aabb"
    for frame, expected in ((1, "abcc"), (0, "aabb")):
        viewer.dims.set_current_step(0, frame)
        settle(dock)
        assert stripes_of(dock) == expected
    click(dock, "Make Labels layer")
    save_with(dock, dock.export.to_file, tmp_path / "cut.tif")
    assert tuple(viewer.layers[-1].data_to_world((0, 0, 0))) == (0, 9, -3)
    saved = hws.read_image(tmp_path / "cut.tif")
    assert (saved.spacing, saved.origin, saved.unit) == ((0.5, 0.5), (9, -3), "µm")
    np.testing.assert_array_equal(saved.data, viewer.layers[-1].data[0])


def test_a_volume_of_two_stains_is_outlined_in_the_plane_on_show(cuts, viewer):
    stain = np.zeros((6, 8, 10), np.uint8)
    stain[3:] = 200
    dock = cuts(np.stack([stain, 200 - stain]), axis_labels=("c", "z", "y", "x"))
    assert not show(dock, "outlines").any()
    viewer.dims.order = (0, 2, 1, 3)
    assert np.unique(show(dock, "outlines")[0].reshape(6, -1).T, axis=0).tolist() == [
        [0, 0, 1, 2, 0, 0]
    ]
    assert show(dock, "mean")[1, [0, 5], 0, 0].tolist() == [[255, 0, 255, 255], [0, 255, 0, 255]]


def test_no_cut_joins_the_islands_of_a_mask(cuts, viewer):
    dock = cuts(np.where(STRIPES == 10, np.nan, STRIPES))
    type_regions(dock, 1)
    assert "2 islands" in status(dock)
    tool_button(dock, "Coarser").click()
    click_canvas(dock.viewer, (5, 5))
    assert is_warning(dock) and "island" in status(dock)
    np.testing.assert_array_equal(show(dock, "mean")[0, ::10], [0, np.nan, 125, 125])


def test_no_id_wraps_in_a_cut_of_90000_regions(cuts, viewer, tmp_path):
    dock = cuts(np.arange(90_000, dtype=np.float32).reshape(300, 300))
    dock.slider.slider.setValue(dock.slider.slider.maximum())
    assert show(dock, "labels").all()
    click(dock, "Make Labels layer")
    save_with(dock, dock.export.to_file, tmp_path / "ours.tif")
    layer = viewer.layers["90,000 regions"]
    napari_write_labels(str(tmp_path / "napari.tif"), layer.data, {})
    dock.shut()
    assert layer in viewer.layers and layer.editable
    for name in ("ours.tif", "napari.tif"):
        ids = np.sort(hws.read_image(tmp_path / name).data, axis=None)
        np.testing.assert_array_equal(ids, np.arange(90_000) + 1)


def test_taking_up_the_brush_puts_the_tool_away(cuts, open_dock, viewer):
    dock, paint = cuts(STRIPES), open_dock(PaintDock)
    double_clicks = list(viewer.mouse_double_click_callbacks)
    tool_button(dock, "Finer").click()
    show(dock, "mean")
    assert tool_button(dock, "Finer").isChecked() and viewer.layers.selection.active.name == "cut"
    tool_button(paint, "Background").click()
    settle(dock)
    assert not tool_button(dock, "Finer").isChecked()
    assert viewer.mouse_double_click_callbacks == double_clicks


def test_the_real_mouse_edits_a_cut_on_the_canvas_and_in_the_tree(window, open_plugin_dock, mouse):
    window.add_image(STRIPES, contrast_limits=(0, 255))
    tree, dock = open_plugin_dock("Tree"), open_plugin_dock("Cuts")
    dock.work.change(gradient="rgb", hierarchy="qfz")
    type_regions(dock, 1)
    show(dock, "mean")
    calm(window)
    window.reset_view()
    zoom, view = window.scene.camera.zoom, tree.view
    assert mouse.colour_at((10, 35)) == (65, 65, 65)
    assert dock.window().height() <= 768 and dock.width() < 380

    mouse.click(tool_button(dock, "Finer"))
    mouse.move((10, 5))
    mouse.send("click", "--repeat", 2, "--delay", 60, 1)
    assert (stripes_of(dock), window.scene.camera.zoom) == ("abcc", zoom)
    assert mouse.colour_at((10, 35)) == (125, 125, 125)
    red, _, blue = mouse.colour_at((15, 3))
    assert blue > red + 50, "the region under the pointer is tinted"
    mouse.key("ctrl+z")
    mouse.drag((10, 25), (11, 27), (12, 29))
    assert stripes_of(dock) == "aabb", "a drag only pans"

    [bright] = np.flatnonzero(view.branches.levels == 30)
    assert view.colours[bright] == "#7d7d7d", "the tree has the image's colours"
    place = QPointF(*view.places(view.branches.x[bright], view.branches.y[bright]))
    place = view.mapToGlobal(place.toPoint())
    mouse.send("mousemove", place.x(), place.y() - 6)
    red, green, _ = mouse.colour_at((10, 25))
    assert red > green + 40 and mouse.colour_at((15, 3)) == (5, 5, 5)
    mouse.send("click", 1)
    assert stripes_of(dock) == "aabc"
    mouse.key("period")
    assert stripes_of(dock) == "abcd"
    mouse.send("click", 1)
    assert stripes_of(dock) == "abcc"

    dock.workspace.choose_image(window.add_image(np.random.default_rng(0).random((60, 60))))
    dock.work.change(gradient="rgb")
    settle(dock)
    dock.work.cut_at(regions=200)
    settle(dock)
    calm(window)
    cut = dock.work.cut
    middle = view.mapToGlobal(view.rect().center())
    mouse.send("mousemove", middle.x(), middle.y(), "click", 4)
    start, stop = view.span
    assert 0 < start < stop < 1
    mouse.send("mousedown", 1, "mousemove", middle.x() + 30, middle.y(), "mouseup", 1)
    assert view.span[0] < start and dock.work.cut is cut
