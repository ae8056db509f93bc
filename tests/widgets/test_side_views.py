"""One object of a volume, alone and from three sides."""

import numpy as np
from qtpy.QtCore import QPoint
from scipy import ndimage
from widgets.user import calm, click, settle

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
