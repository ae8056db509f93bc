"""One object of a volume, alone and from three sides."""

import numpy as np
import pytest
from qtpy.QtCore import QPoint
from scipy import ndimage
from widgets.user import calm, click, press, settle, stroke

from napari_hws.widgets.objects import ObjectsDock
from napari_hws.widgets.objects.side_views import SectionsView


def bright_patches(widget):
    """The boxes of the widget's white patches, from left to right, as they are on the screen."""
    image = widget.grab().toImage()
    rows = [[image.pixel(x, y) for x in range(image.width())] for y in range(image.height())]
    is_white = ndimage.binary_closing(np.array(rows) & 0xFFFFFF == 0xFFFFFF, np.ones((3, 3)))
    patches = ndimage.label(ndimage.binary_opening(is_white, np.ones((5, 5))))[0]
    return sorted(ndimage.find_objects(patches), key=lambda box: box[1].start)


def test_side_views_follow_the_selection_and_move_the_slice(window, open_plugin_dock, mouse):
    labels = np.zeros((20, 60, 80), np.uint8)
    labels[2:12, 10:30, 10:50], labels[12:17, 36:56, 50:70] = 2, 3
    window.add_image(np.uint8(200) * (labels > 0), scale=(4, 1, 1), axis_labels=tuple("zyx"))
    dock = open_plugin_dock("Objects")
    dock.work.change(gradient="rgb")
    dock.work.import_labels(labels)
    settle(dock)
    calm(window)
    [view] = dock.findChildren(SectionsView)
    mouse.move((30, 40))
    for key, ratios in ("o", [0.5, 1, 2]), ("o", [1, 1, 1]), ("shift+o", [0.5, 1, 2]):
        mouse.key(key)
        settle(dock)
        boxes = bright_patches(view)
        found = [(y.stop - y.start) / (x.stop - x.start) for y, x in boxes]
        np.testing.assert_allclose(found, ratios, rtol=0.15)

    y, x = boxes[1]
    lowest = view.mapToGlobal(QPoint(x.start + 5, y.stop - 2))
    mouse.send("mousemove", lowest.x(), lowest.y(), "click", 1)
    assert window.dims.current_step[0] == 11

    for opacities in [1, 0], [1, 1]:
        click(dock, "Show the selected object alone")
        for name in "objects", "outlines":
            assert window.layers[name].colormap.map(np.array([2, 3]))[:, 3].tolist() == opacities

    click(dock, "Show the selected object alone")
    window.dims.ndisplay = 3
    through_both = (56, 46, 60), np.array([-28, -26, -30]) / 48.6
    assert dock.workspace.selection.object_at(*through_both).number == 2

    window.add_image(np.zeros((30, 30), np.uint8))
    settle(dock)
    assert not view.isVisible()


@pytest.mark.parametrize("key", ["E", "D", "S", "G"])
def test_tools_spare_the_objects_that_are_hidden_around_the_selected_one(viewer, open_dock, key):
    viewer.add_image(np.random.default_rng(0).random((4, 20, 30)))
    dock = open_dock(ObjectsDock)
    dock.work.change(gradient="step")
    for columns in np.s_[5:15], np.s_[15:25]:
        dock.work.draw(np.s_[:, 4:16, columns])
    settle(dock)
    _, neighbour = dock.work.kept
    press(viewer, "O")
    click(dock, "Show the selected object alone")
    press(viewer, key)
    layer = viewer.layers["markers"]
    stroke(dock, 0 if key == "E" else layer.selected_label, *[(1, 10, x) for x in range(2, 28)])
    settle(dock)
    assert neighbour in dock.work.kept
    assert (dock.editor.history.last_title == "draw") == (key == "G")  # Merge finds only one
