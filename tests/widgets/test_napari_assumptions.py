"""What we rely on in napari that its manual does not promise. A failure names what has changed.

The drawing of emitted patches and the closing of docks are tested in real windows.
"""

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.utils._proxies import PublicOnlyProxy
from widgets.user import press

from napari_hws.widgets.layers.edits import Edits, positions_in
from napari_hws.widgets.objects.history import MAX_UNDOS
from napari_hws.widgets.state.model import model_of


@pytest.fixture
def labels(viewer):
    layer = viewer.add_labels(np.zeros((4, 20, 30), np.uint16))
    layer.brush_size = 1
    return layer


def test_a_docks_proxy_leads_to_the_viewer(viewer):
    assert model_of(PublicOnlyProxy(viewer)).viewer is viewer


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
def test_labels_update_gives_a_box_on_the_displayed_axes(viewer, labels, order):
    viewer.dims.order, viewer.dims.point, boxes = order, (2, 7, 11), []
    edits = Edits(labels, viewer.dims, boxes.append)
    labels.paint((2, 7, 11), 5)
    assert labels.data[boxes[-1]].sum() == 5
    assert labels.data[boxes[-1]].size <= 9 * labels.data.shape[order[0]]
    boxes.clear()
    labels.undo()
    assert labels.data[boxes[-1]].shape == labels.data.shape
    edits.stop()


def test_the_paint_event_says_where_each_tool_wrote(labels):
    seen = []
    labels.events.paint.connect(lambda event: seen.append(positions_in(event.value, (0,))))
    labels.paint((1, 5, 5), 2)
    labels.fill((2, 5, 5), 2)
    labels.paint_polygon([(3, 1, 1), (3, 9, 1), (3, 9, 9)], 2)
    labels.data_setitem((np.array([0, 3]), np.array([15, 15]), np.array([20, 20])), 3)
    assert seen == [{(1,)}, {(2,)}, {(3,)}, {(0,), (3,)}]


def test_it_remembers_as_many_strokes_as_we_do(labels):
    for number in range(1, MAX_UNDOS + 1):
        labels.paint((0, 0, 0), number, refresh=False)
    for _ in range(MAX_UNDOS):
        labels.undo()
    assert not labels.data.any()


def test_a_layer_that_is_locked_forgets_its_strokes(labels):
    labels.paint((0, 0, 0), 2)
    labels.editable = False
    labels.editable = True
    labels.undo()
    assert labels.data.any()


def test_the_undo_keys_call_the_layers_own_methods(viewer, labels):
    calls = []
    labels.undo, labels.redo = lambda: calls.append("undo"), lambda: calls.append("redo")
    press(viewer, "Control-Z")
    press(viewer, "Control-Shift-Z")
    assert calls == ["undo", "redo"]


def test_a_layer_paints_into_the_very_array_that_it_was_given():
    array = np.zeros((5, 5), np.uint16)
    layer = ViewerModel().add_labels(array)
    layer.paint((2, 2), 3)
    assert layer.data is array and array[2, 2] == 3
