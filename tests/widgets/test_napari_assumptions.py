"""What we rely on in napari that its manual does not promise. A failure names what has changed.

Tests in real windows cover the rest: the drawing of emitted patches, the OpenGL context and the
closing of docks (test_paint_window), and the grid and the side panel (test_compare_window).
"""

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.utils._proxies import PublicOnlyProxy
from widgets.user import press

from napari_hws.widgets.compat.keys import REDO, UNDO
from napari_hws.widgets.compat.label_events import LayerEdits, painted_box
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.modes import LayerModes
from napari_hws.widgets.compat.rasters import set_transform, transform_of
from napari_hws.widgets.workspace.workspace import workspace_of


@pytest.fixture
def labels(viewer):
    layer = viewer.add_labels(np.zeros((4, 20, 30), np.uint16))
    layer.brush_size = 1
    return layer


def test_a_docks_proxy_leads_to_the_viewer(viewer):
    assert workspace_of(PublicOnlyProxy(viewer)).viewer is viewer


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
def test_labels_update_gives_a_box_on_the_displayed_axes(viewer, labels, order):
    viewer.dims.order, viewer.dims.point, boxes = order, (2, 7, 11), []
    LayerEdits(labels, viewer.dims, links := Links(), boxes.append)
    labels.paint((2, 7, 11), 5)
    assert labels.data[boxes[-1]].sum() == 5
    assert labels.data[boxes[-1]].size <= 9 * labels.data.shape[order[0]]
    boxes.clear()
    labels.undo()
    assert boxes == [None]
    links.clear()


def test_the_paint_event_says_where_each_tool_wrote(labels):
    seen = []
    labels.events.paint.connect(lambda event: seen.append(painted_box(event.value)[0]))
    labels.paint((1, 5, 5), 2)
    labels.fill((2, 5, 5), 2)
    labels.paint_polygon([(3, 1, 1), (3, 9, 1), (3, 9, 9)], 2)
    labels.data_setitem((np.array([0, 3]), np.array([15, 15]), np.array([20, 20])), 3)
    assert seen == [slice(1, 2), slice(2, 3), slice(3, 4), slice(0, 4)]


def test_a_single_call_announces_its_stroke_first_and_a_drag_last(labels):
    seen = []
    labels.events.paint.connect(lambda _: seen.append(("paint", labels.data.sum())))
    labels.events.labels_update.connect(lambda _: seen.append(("update", labels.data.sum())))
    labels.paint((1, 5, 5), 1)
    with labels.block_history():
        labels.paint((1, 6, 6), 1)
    assert seen == [("paint", 0), ("update", 1), ("update", 2), ("paint", 2)]


def test_an_edit_in_place_shows_only_as_a_redraw_and_new_data_make_a_layer_editable(viewer, labels):
    image, boxes = viewer.add_image(np.zeros((4, 20, 30))), []
    LayerEdits(image, viewer.dims, links := Links(), boxes.append)
    viewer.dims.set_current_step(0, 3)
    assert not boxes
    image.refresh()
    assert boxes == [None]
    links.clear()
    labels.editable = False
    labels.data = labels.data.astype(np.int32)
    assert labels.editable


def test_a_transform_is_scale_shear_rotation_translation_and_affine_in_turn(viewer, labels, rng):
    labels.scale, labels.shear, labels.rotate, labels.translate = (
        (2, -1, 3),
        (1, 0, 2),
        30,
        (5, 6, 7),
    )
    labels.affine = np.vstack([rng.random((3, 4)) + np.eye(3, 4), (0, 0, 0, 1)])
    transform, other = transform_of(labels), viewer.add_labels(labels.data)
    set_transform(other, transform)
    for layer in (labels, other):
        np.testing.assert_allclose(transform.to_world((1, 2, 3)), layer.data_to_world((1, 2, 3)))
    np.testing.assert_allclose(transform.from_world(labels.data_to_world((1, 2, 3))), (1, 2, 3))


def test_the_undo_keys_call_the_layers_own_methods(viewer, labels):
    calls = []
    labels.undo, labels.redo = lambda: calls.append("undo"), lambda: calls.append("redo")
    press(viewer, UNDO)
    press(viewer, REDO)
    assert calls == ["undo", "redo"]


def test_a_request_for_the_mode_that_a_layer_has_already_is_heard(labels):
    modes = []
    LayerModes(labels, links := Links(), modes.append, None, None, None)
    labels.mode = "paint"
    labels.mode = "paint"
    labels.visible = False
    labels.visible = True
    assert modes == ["paint", "paint"]
    links.clear()


def test_a_layer_paints_into_the_very_array_that_it_was_given():
    array = np.zeros((5, 5), np.uint16)
    layer = ViewerModel().add_labels(array)
    layer.paint((2, 2), 3)
    assert layer.data is array and array[2, 2] == 3
