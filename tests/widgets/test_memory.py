"""With every dock open, nothing made for an image outlives it, and Compare gives back its own."""

import gc
import weakref

import numpy as np
import pytest
from napari.layers import Layer
from widgets.random_user import DOCKS
from widgets.user import settle, stroke

from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.live import LiveSegmentation
from napari_hws.image.picture import Picture
from napari_hws.objects.label_array import LabelArray
from napari_hws.segmentation.stages import Stages
from napari_hws.storage.autosave import autosaver
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.figures.maps import ContourMap
from napari_hws.widgets.paint import PaintDock

LARGE = (Layer, Picture, Stages, Hierarchy, LiveSegmentation, ContourMap, LabelArray)


@pytest.fixture(autouse=True)
def _earlier_things_stay():
    """What other tests left behind must not go away between two counts.

    A recovery copy that waits to be written holds its labels for up to five seconds.
    """
    autosaver.wait()
    gc.collect()
    yield [thing for thing in gc.get_objects() if issubclass(type(thing), LARGE)]


def census(dock):
    """How many there are of each kind of thing that holds an array of an image's size."""
    dock.workspace.jobs.join()
    autosaver.wait()
    while gc.collect():  # a weak dictionary's values go one round after its keys
        pass
    kinds = [kind for kind in map(type, gc.get_objects()) if issubclass(kind, LARGE)]
    return {large.__name__: sum(issubclass(kind, large) for kind in kinds) for large in LARGE}


def test_100_changes_of_image_leave_nothing_behind(viewer, open_dock, rng):
    images = [viewer.add_image(rng.random((12, 14 + n))) for n in range(2)]
    paint, *_ = map(open_dock, DOCKS)

    def change(times):
        for turn in range(times):
            paint.workspace.choose_image(images[turn % 2])
            paint.workspace.jobs.deliver()
            if turn % 5 == 0:  # the others are left while their work is under way
                settle(paint)
        return census(paint)

    before, after = change(2), change(100)
    assert after == before


def test_a_deleted_image_is_freed_whatever_was_done_with_it(viewer, open_dock, rng):
    paint, _, compare, _, scores = map(open_dock, DOCKS)
    before = census(paint)
    pixels = weakref.ref(viewer.add_image(rng.random((12, 14))).data)
    settle(paint)
    scores.truth.tick([viewer.add_labels(np.indices((12, 14))[1] // 5)])
    scores.tabs.setCurrentWidget(scores.curves)
    for act in (paint.brushes.keep.click, compare.toggle.click):
        stroke(paint, 2, rng.integers(12, size=2))
        act()
        settle(paint)
    paint.workspace.editor.set_cut(paint.workspace.cut.merged(1))
    for layer in paint.workspace.user_layers():
        viewer.layers.remove(layer)
    del layer
    after = census(paint)
    assert after.pop("Layer") <= before.pop("Layer") + 1  # napari holds the last one selected
    assert after == before and pixels() is None


def test_leaving_compare_gives_its_memory_back(viewer, open_dock, rng):
    viewer.add_image(rng.random((12, 14)))
    paint, compare = open_dock(PaintDock), open_dock(CompareDock)
    stroke(paint, 2, (5, 5))
    before = census(paint)
    compare.toggle.click()
    assert census(paint)["ContourMap"] == before["ContourMap"] + 5
    panel = weakref.ref(compare.canvas.layers[0].contours.layer)
    compare.toggle.click()
    settle(paint)
    assert panel() is None and census(paint) == before
