"""The window on a huge picture, with limits that make a small one huge."""

import dask.array
import numpy as np
import pytest
from discs import Discs
from widgets.user import keep, layer_of, lit, settle, stroke, tool_button

from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock

NEAR, FAR, WIDE = (300, 320, 9), (1500, 1700, 12), (1300, 500, 200)


@pytest.fixture
def image(viewer, small_limits):
    image = Discs((1800, 2000), NEAR, FAR, WIDE)
    pixels = image[:, :]
    viewer.canvas.size = 100, 120
    viewer.add_image([pixels[::step, ::step] for step in (1, 2, 4)], scale=(0.5, 0.5))
    return image


@pytest.fixture
def paint(image, open_dock):
    dock = open_dock(PaintDock)
    dock.work.change(gradient="rgb")
    return dock


def look(dock, point, zoom):
    """Centre a pixel of the image, at so many pixels of the screen to one. Returns its index."""
    layer, camera = dock.workspace.image, dock.viewer.scene.camera
    world = layer.data_to_world(point)
    camera.center, camera.zoom = world, zoom / layer.scale[-1]
    dock.viewer.dims.point = world
    settle(dock)
    markers = dock.workspace.labels.markers.layer  # None without a dock that paints
    return markers and tuple(np.round(markers.world_to_data(world)).astype(int))


def test_zoom_and_click_anywhere(paint, image):
    labels = paint.workspace.labels
    assert labels.markers.layer.data.size <= 2**16 and paint.work.view.level == 0
    stroke(paint, 2, look(paint, NEAR[:2], 1))
    stroke(paint, 3, look(paint, FAR[:2], 0.25), size=1)
    settle(paint)
    assert image.share(paint.work.result, NEAR, 2) == image.share(paint.work.result, FAR, 3) == 1
    middle = look(paint, NEAR[:2], 2)
    assert labels.markers.layer.data[middle] == 2 and (labels.result.layer.data == 2).sum() == 249
    paint.brushes.keep.click()
    middle = look(paint, FAR[:2], 0.5)
    assert labels.objects.layer.data[middle] == 3 and not labels.result.layer.data.any()
    assert labels.selection.object_at(np.multiply(FAR[:2], 0.5)).number == 3
    paint.work.undo()
    assert labels.result.layer.data[middle] == 3


def test_what_is_in_view_is_prepared_for_the_click(paint):
    stroke(paint, 2, look(paint, NEAR[:2], 2))
    settle(paint)
    assert [part.view for part in paint.editor.results.parts] == [paint.editor.shown]


def test_a_click_that_ends_before_its_result_still_gets_a_wider_part(paint, image):
    look(paint, WIDE[:2], 2)
    work = paint.work
    work.editor.drag(work.editor.shown, np.s_[60:61, 60:61], np.ones((1, 1), bool), 2)
    work.editor.end_drag()
    settle(paint)
    assert image.share(work.result, WIDE, 2) > 0.95 and not work.editor.status.is_problem


def test_the_eraser_leaves_no_ghost_of_a_stroke_that_was_painted_from_afar(paint):
    stroke(paint, 1, look(paint, (800, 800), 0.125), size=5)
    stroke(paint, 0, look(paint, (800, 800), 1), size=9)
    layer = layer_of(paint, "markers")
    assert np.array_equal(layer.data, paint.work.markers[paint.editor.shown.window])


def test_many_objects_are_drawn_in_the_background(paint, monkeypatch):
    monkeypatch.setattr("napari_hws.annotation.drawings.DIRECT_OBJECTS", 1)
    work, labels = paint.work, paint.workspace.labels
    for number in 2, 3, 4:
        work.draw(np.s_[300:310, 20 * number : 20 * number + 10], number)
    work.editor.look_at(np.s_[280:330, 20:110], (0, 1), 1)
    assert not labels.objects.layer.data.any()
    work.delete(3)
    look(paint, (305, 65), 1)
    assert np.bincount(labels.objects.layer.data.ravel()).tolist()[1:] == [0, 100, 0, 100]
    assert labels.kept.outlines.layer.data.any()


def test_a_brush_with_a_high_number_outlasts_a_move(paint):
    paint.brushes.number.value = 70_000
    stroke(paint, 70_000, look(paint, FAR[:2], 1))
    settle(paint)
    assert paint.work.result[FAR[:2]] == 70_000


def test_the_tools_act_where_they_are_used(paint, image):
    keep(paint, look(paint, NEAR[:2], 1))
    keep(paint, middle := look(paint, FAR[:2], 1))
    tool_button(paint, "Split").click()
    stroke(paint, 2, *((middle[0] + y, middle[1]) for y in range(-15, 16)), size=1)
    settle(paint)
    tool_button(paint, "Delete").click()
    stroke(paint, 2, look(paint, NEAR[:2], 0.25), size=1)
    assert [one.number for one in paint.work.kept] == [3, 4]


def test_a_volume_is_followed_through_its_slices(viewer, open_dock, small_limits):
    ball = 200, 40, 260, 5
    image = Discs((300, 300, 300), ball)
    viewer.canvas.size = 60, 60
    viewer.add_image(
        dask.array.from_array(image, (1, 300, 300), meta=np.empty((0, 0, 0))),
        contrast_limits=(0, 255),
    )
    dock = open_dock(PaintDock)
    dock.work.change(gradient="rgb")
    keep_at = look(dock, ball[:3], 0.5)
    stroke(dock, 2, keep_at, size=1)
    settle(dock)
    assert image.share(dock.work.result, ball, 2) == 1
    assert viewer.dims.point[0] == 200 and layer_of(dock, "result").data[keep_at] == 2


def test_cuts_follow_the_view_and_say_so_and_an_edited_one_comes_back(image, open_dock):
    dock = open_dock(CutsDock)
    dock.work.change(gradient="rgb")
    look(dock, NEAR[:2], 1)
    assert "follows the view" in dock.view_note.text() and dock.work.cut.n_regions == 2
    dock.work.merge_region((0, 0))
    edited = dock.editor.shown
    look(dock, (900, 1000), 0.05)
    assert "1/16" in dock.view_note.text() and not dock.work.cut.by_hand
    look(dock, np.add(NEAR[:2], 3), 1)
    assert dock.editor.shown == edited and dock.work.cut.by_hand


def test_compare_follows_the_view(image, compare):
    dock = compare(panels=1)
    for disc in NEAR, FAR:
        look(dock, disc[:2], 2)
        [entry], [panel] = dock.comparison.panels, dock.canvas.layers
        assert dock.comparison.built(entry).tree.n_leaves == 2
        low, high = panel.contours.layer.extent.world * 2
        assert (low < disc[:2]).all() and (disc[:2] < high).all() and (high - low < 200).all()


def test_compare_shows_the_objects_of_strokes_from_any_zoom(image, paint, compare, viewer):
    dock = compare(panels=1)
    stroke(paint, 2, look(paint, NEAR[:2], 2))
    for zoom, step in ((2, 1), (0.5, 2), (1, 1)):
        middle, shown = look(paint, NEAR[:2], zoom), viewer.layers["WS-Parents object"]
        area = (shown.data == 2).sum() * step**2
        assert shown.visible and shown.data[middle] == 2 and area == pytest.approx(249, rel=0.2)
    look(paint, FAR[:2], 2)
    assert not viewer.layers["WS-Parents object"].data.any() and dock.go_on.isHidden()


def test_find_all_objects_takes_those_in_view_and_keeps_them_after_a_pan(
    viewer, small_limits, open_dock
):
    first, second = (300, 320, 9), (300, 355, 9)
    viewer.canvas.size = 100, 120
    viewer.add_image(Discs((1800, 2000), first, second)[:, :])
    paint = open_dock(PaintDock)
    paint.work.change(diameter=18)
    for disc, count in (first, 1), (second, 2):
        look(paint, disc[:2], 4)
        paint.work.detect()
        settle(paint)
        assert len(paint.work.kept) == count and paint.work.objects[disc[:2]]


@pytest.mark.parametrize("tool", ["Select", "Erase", "Box"])
def test_panning_leaves_the_tool_and_the_selected_layer_as_they_are(paint, tool):
    markers, image = paint.viewer.layers["markers"], paint.workspace.image
    look(paint, NEAR[:2], 2)
    tool_button(paint, tool).click()
    paint.viewer.layers.selection.active = image
    before, shown = (markers.mode, markers.mouse_pan), paint.editor.shown
    look(paint, FAR[:2], 1)
    assert paint.editor.shown != shown and (markers.mode, markers.mouse_pan) == before
    assert paint.viewer.layers.selection.active is image and lit(paint) == [tool]
