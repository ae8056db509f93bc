"""A script's own hierarchy in the docks."""

import doctest

import napari
import numpy as np
import pytest
from oracles import same_partition
from widgets.lists import entries_of, panel_names, ranked, remove_panel
from widgets.user import calm, settle

import napari_hws as hws
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.scores import ScoresDock


def bands(shape, axis):
    """Three bands across an axis, and their hierarchy."""
    labels = np.indices(shape)[axis] * 3 // shape[axis]
    return labels, hws.build_hierarchy(hws.edge_weights(labels**2, "rgb"), "qfz")


@pytest.mark.parametrize("axes", ["yx", "zyx", "tcyx"])
def test_a_scripts_hierarchy_is_in_all_docks_under_its_name(viewer, open_dock, rng, axes):
    sizes = {"t": 2, "c": 2, "z": 6, "y": 12, "x": 15}
    pixels, shape = rng.random([*map(sizes.get, axes)]), [sizes[a] for a in axes if a in "zyx"]
    image = viewer.add_image(pixels, axis_labels=tuple(axes), scale=[2] * len(axes))
    (_, across), (rows, down) = bands(shape, -1), bands(shape, -2)
    hws.add_hierarchy(across, "<i>first", viewer)  # before any dock is open
    cuts, scores, compare = map(open_dock, (CutsDock, ScoresDock, CompareDock))
    compare.work.change(gradient="rgb")
    scores.truth.tick([viewer.add_labels(np.broadcast_to(rows, pixels.shape), scale=image.scale)])
    scores.tabs.setCurrentWidget(scores.curves)
    settle(compare)
    for name in ("WS-Dynamics", "WS-Area", "WS-Volume", "WS-Parents"):
        remove_panel(compare, name)
    compare.toggle.click()
    settle(compare)

    def names():
        settle(compare)
        own = panel_names(compare)[1:]
        scored = {name for name in ranked(scores) if "WS-" not in name}
        assert (
            scored
            == {"QFZ", *own}
            >= {one for one in [cuts.hierarchy.current_choice] if "WS-" not in one}
        )
        assert [layer.name for layer in compare.workspace.hierarchy_layers.offered()] == own
        return own

    assert names() == ["<i>first"]
    hws.add_hierarchy(across, "mine", viewer)
    layer = hws.add_hierarchy(down, "mine", viewer)
    assert names() == ["<i>first", "mine"] and cuts.hierarchy.current_choice == "mine"
    assert compare.workspace.image is image and same_partition(cuts.workspace.cut.labels(), rows)
    assert ranked(scores)[0] == "mine" and scores.current.cut.values["bce"] == 1
    assert compare.canvas.captions.shown[-1].title == "mine (working)"
    np.testing.assert_array_equal(layer.extent.world[:, -2:], image.extent.world[:, -2:])
    layer.name = "renamed"
    assert names() == ["<i>first", "renamed"]
    viewer.layers.remove(layer)
    assert names() == ["<i>first"]


def test_a_wrong_argument_is_named_and_adds_no_layer(viewer):
    _, tree = bands((6, 9), 0)
    with pytest.raises(hws.InputError, match="Open an image"):
        hws.add_hierarchy(tree, "mine", viewer)
    viewer.add_image(np.zeros((9, 6)))
    for arguments, message in (
        ((tree, "mine"), r"mine has shape \(6, 9\), but the image has \(9, 6\)"),
        ((tree.leaves, "mine"), "must be a Hierarchy, not ndarray"),
        ((tree, " "), "must be a name"),
    ):
        with pytest.raises(hws.InputError, match=message):
            hws.add_hierarchy(*arguments, viewer)
    assert len(viewer.layers) == 1


def test_the_docstrings_example_opens_compare(window, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", lambda: window)
    [example] = doctest.DocTestFinder().find(hws.add_hierarchy, globs={"np": np, "hws": hws})
    assert not doctest.DocTestRunner().run(example).failed
    [dock] = window.window.dock_widgets.values()
    calm(window)
    settle(dock)
    assert dock.canvas.captions.shown[-1].title == "Mine (working)"


def test_a_name_that_another_image_has_too_replaces_only_this_images_hierarchy(viewer, open_dock):
    cuts, (labels, tree) = open_dock(CutsDock), bands((6, 9), 0)
    for name in ("first", "second"):
        viewer.add_image(labels, name=name)
        for _ in range(2):
            hws.add_hierarchy(tree, "mine", viewer)
    assert [layer.name for layer in viewer.layers if "mine" in layer.name] == ["mine", "mine [1]"]
    assert [name for name in entries_of(cuts.hierarchy) if "mine" in name] == ["mine [1]"]
