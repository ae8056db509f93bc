"""Ground truths and other people's hierarchies in the window."""

import numpy as np
import pytest
from oracles import same_partition
from PIL import Image
from qtpy.QtWidgets import QFileDialog
from scipy.io import savemat
from widgets.lists import (
    click,
    open_mat,
    open_truth,
    pick,
    ranked,
    show_curves,
    truths_in,
    type_ignored,
)
from widgets.user import is_warning, push, settle, status, stroke

import napari_hws as hws
from napari_hws.evaluation.markers import truth_markers
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock

#: Bands across the `squares` picture, which none of our hierarchies would find in it.
BANDS = np.repeat([0, 1, 5], [4, 20, 24])[:, None] * np.ones(64, int)


@pytest.fixture
def ucm(tmp_path):
    tree = hws.build_hierarchy(hws.edge_weights(BANDS / 8, "rgb"), "qfz")
    (tmp_path / "MCG").mkdir()
    hws.write_ucm(tmp_path / "MCG/photo.mat", tree)
    return tmp_path / "MCG/photo.mat"


def test_a_hierarchy_alone_can_be_cut_painted_on_and_scored(open_dock, viewer, ucm):
    cuts, paint, scores = map(open_dock, (CutsDock, PaintDock, ScoresDock))
    open_mat(cuts, ucm)
    assert same_partition(cuts.work.cut.labels(), BANDS)
    assert (
        cuts.hierarchy.current_choice == paint.hierarchy.hierarchy.current_choice == "photo (MCG)"
    )
    cuts.work.change(method="algorithm1", frame=False)
    stroke(paint, 2, (10, 10))
    stroke(paint, 1, (40, 10))
    settle(paint)
    np.testing.assert_array_equal(viewer.layers["result"].data, 2 * (BANDS < 5))
    scores.truth.tick([viewer.add_labels(BANDS)])
    show_curves(scores)
    assert scores.current.cut.values["fb"] == scores.current.cut.values["bce"] == 1
    assert ranked(scores) == ["photo (MCG)"]


def test_the_open_button_takes_a_hierarchy(open_dock, viewer, squares, ucm, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(ucm), ""))
    image = viewer.add_image(squares, name="photo")
    dock = open_dock(CutsDock)
    push(dock, "An image or saved work...")
    settle(dock)
    assert dock.workspace.image is image and same_partition(dock.work.cut.labels(), BANDS)


@pytest.mark.parametrize("order", ["image first", "hierarchy first", "together"])
def test_a_hierarchy_goes_with_its_image(open_dock, viewer, squares, ucm, order):
    dock = open_dock(CutsDock)
    if order == "hierarchy first":
        open_mat(dock, ucm)
    image = viewer.add_image(squares, name="photo")
    if order == "image first":
        settle(dock)
    if order != "hierarchy first":
        open_mat(dock, ucm)
    settle(dock)
    assert dock.workspace.image is image and same_partition(dock.work.cut.labels(), BANDS)


def test_a_hierarchy_takes_the_crop_and_the_filter_until_another_is_chosen(
    open_dock, viewer, squares, ucm
):
    viewer.add_image(squares)
    dock = open_dock(CutsDock)
    workspace, [layer] = dock.workspace, open_mat(dock, ucm)
    workspace.work.change(crop=((2, 30), (0, 20)))
    settle(dock)
    assert same_partition(workspace.cut.labels(), BANDS[2:30, :20])
    dock.min_area.value = 41
    settle(dock)
    assert same_partition(workspace.cut.labels(), BANDS[2:30, :20] == 5)
    for name, is_from_file in (("WS-Parents", False), ("photo (MCG)", True)):
        pick(dock, dock.hierarchy, name)
        assert same_partition(dock.work.cut.labels(), BANDS[2:30, :20] == 5) == is_from_file
    viewer.layers.remove(layer)
    settle(dock)
    assert dock.hierarchy.current_choice == "WS-Parents"
    assert same_partition(dock.work.cut.labels(), squares[2:30, :20, 0])


def test_contours_of_a_file_are_hidden_under_a_cut_or_another_hierarchy(
    open_dock, viewer, squares, ucm
):
    viewer.add_image(squares)
    paint = open_dock(PaintDock)
    [layer] = open_mat(paint, ucm)
    seen = [layer.visible]
    cuts = open_dock(CutsDock)
    for act in (
        lambda: None,
        cuts.shut,
        lambda: paint.work.change(hierarchy="area"),
        lambda: setattr(layer, "visible", True),
        lambda: paint.work.change(hierarchy="volume"),
    ):
        act()
        settle(paint)
        seen.append(layer.visible)
    assert seen == [True, False, True, False, True, True]


def test_a_truth_file_gives_a_ticked_layer_for_each_annotator(open_dock, viewer, squares, tmp_path):
    annotators = np.array([[{"Segmentation": BANDS + 1.0}, {"Segmentation": BANDS // 5}]], object)
    savemat(tmp_path / "photo.mat", {"groundTruth": annotators})
    viewer.add_image(squares)
    dock = open_dock(ScoresDock)
    layers = open_mat(dock, tmp_path / "photo.mat")
    assert [layer.name for layer in layers] == ["photo annotator 1", "photo annotator 2"]
    assert dock.truth.layers == layers and dock.truth.ready.counts == [3, 2]
    assert truths_in(dock) == {"1": True, "2": True}


def test_colours_of_a_truth_are_labels_and_a_broken_file_is_named(
    open_dock, viewer, squares, tmp_path
):
    viewer.add_image(squares)
    dock = open_dock(ScoresDock)
    Image.fromarray(squares).save(tmp_path / "colours.png")
    open_truth(dock, tmp_path / "colours.png")
    settle(dock)
    assert dock.truth.ready.values[0].tolist() == [0x141414, 0x2850DC, 0xDC2828]
    (tmp_path / "broken.mat").write_text("no")
    open_truth(dock, tmp_path / "broken.mat")
    settle(dock)
    assert "broken.mat" in status(dock) and is_warning(dock)


def test_an_official_hierarchy_scores_well_against_its_annotators(open_dock, viewer, data):
    [path] = data.glob("*/data/groundTruth/test/3063.mat")
    scores, cuts = open_dock(ScoresDock), open_dock(CutsDock)
    open_mat(cuts, path.parents[3] / "ucm2/test/3063.mat")
    layers = open_mat(cuts, path)
    cuts.work.cut_at(level=0.4)
    settle(cuts)
    assert len(scores.truth.layers) == len(layers) > 3
    assert scores.current.cut.values["fb"] > 0.7


@pytest.mark.parametrize("pair", ["Sk-Sk", "Er-Er", "Fr-Sk"])
def test_markers_from_a_ground_truth_can_be_undone(open_dock, viewer, squares, pair):
    viewer.add_image(squares)
    dock = open_dock(PaintDock)
    form, markers = dock.truth, viewer.layers["markers"]
    assert not form.section.isEnabled()
    viewer.add_labels(squares[..., 0])
    dock.work.change(gradient="lab")
    stroke(dock, 2, (24, 44))
    settle(dock)
    strokes, red = markers.data.copy(), squares[..., 0] == 220
    form.pair.value = pair
    type_ignored(dock, "40")
    click(dock, form.make)
    np.testing.assert_array_equal(markers.data, truth_markers(red, pair, squares[..., 0] != 40))
    assert viewer.layers["result"].data[red].all()
    markers.undo()
    np.testing.assert_array_equal(markers.data, strokes)
    form.object.setText("9")
    click(dock, form.make)
    assert "no label 9" in status(dock)


@pytest.mark.parametrize(
    ("label", "ignore", "wanted"), [("", "", 255), ("", "-1", 255), ("128", "", 128)]
)
def test_markers_leave_grabcuts_undecided_pixels_out(
    open_dock, viewer, squares, label, ignore, wanted
):
    viewer.add_image(squares)
    truth = np.select([squares[..., 0] == 220, squares[..., 0] == 40], [255, 128])
    viewer.add_labels(truth)
    dock = open_dock(PaintDock)
    dock.work.change(gradient="lab")
    settle(dock)
    dock.truth.object.setText(label)
    type_ignored(dock, ignore)
    click(dock, dock.truth.make)
    counted = (truth != 128) | bool(label or ignore)
    np.testing.assert_array_equal(
        dock.work.markers, truth_markers(truth == wanted, "Sk-Sk", counted)
    )
