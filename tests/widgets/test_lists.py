"""An image has one list of hierarchies and one of truths, and every dock shows them."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from oracles import same_partition
from scipy.io import savemat
from skimage.data import astronaut
from widgets.lists import (
    add_combination,
    add_panel,
    add_ucm2,
    choose_panel,
    click,
    click_curve,
    entries_of,
    listed_in_scores,
    menu_of,
    open_mat,
    panel_names,
    pick,
    ranked,
    remove_panel,
    show_curves,
    tick_hierarchy,
    tick_truth,
    truths_in,
)
from widgets.user import save, settle, stroke

import napari_hws as hws
from napari_hws.core.hierarchies.build import HIERARCHIES
from napari_hws.io.samples import microscopy
from napari_hws.segmentation import detectors
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock

BUILT_IN = [kind.title for kind in HIERARCHIES.values()]
ROWS, COLUMNS = np.indices((48, 64)) // 16
PHOTOGRAPH = astronaut()[::4, ::4]


def write_truth(path, *truths):
    savemat(path, {"groundTruth": np.array([[{"Segmentation": one} for one in truths]], object)})
    return path


def write_ucm2(path, labels):
    path.parent.mkdir(parents=True, exist_ok=True)
    hws.write_ucm(path, hws.build_hierarchy(hws.edge_weights(labels**2 / 16, "rgb"), "qfz"))
    return path


def go_to(dock, image):
    dock.workspace.choose_image(image)
    settle(dock)


@pytest.fixture
def docks(viewer, open_dock, squares, rng):
    """All four docks, on the image "bear"."""
    viewer.add_image(squares + rng.integers(0, 25, squares.shape, np.uint8), name="bear")
    opened = list(map(open_dock, (PaintDock, CompareDock, CutsDock, ScoresDock)))
    pick(opened[0], opened[0].hierarchy.gradient, "Raw difference (RGB)")
    return opened


def own_hierarchies(docks):
    """The names after the built-in ones, on which all docks must agree."""
    paint, compare, cuts, scores = docks
    settle(paint)
    names = entries_of(cuts.hierarchy)
    assert entries_of(paint.hierarchy.hierarchy) == names and len(set(names)) == len(names)
    assert sorted(listed_in_scores(scores)) == sorted(names)
    offered = [text for text in menu_of(compare.add.button) if not text.endswith("...")]
    assert sorted(panel_names(compare) + offered) == sorted(names)
    assert names[: len(BUILT_IN)] == BUILT_IN
    return names[len(BUILT_IN) :]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_truth_is_never_offered_for_another_image(viewer, open_dock, squares, tmp_path, when):
    bear = viewer.add_image(squares, name="bear")
    paint = open_dock(PaintDock)
    scores = open_dock(ScoresDock) if when == "before" else None
    open_mat(paint, write_truth(tmp_path / "bear.mat", ROWS, COLUMNS))
    viewer.add_image(squares[::-1], name="aeroplane")
    settle(paint)
    scores = scores or open_dock(ScoresDock)
    assert truths_in(scores) == {} and "needs a truth" in scores.form.hint.text()
    assert not paint.truth.section.isEnabled()
    go_to(paint, bear)
    assert truths_in(scores) == {"1": True, "2": True}
    assert entries_of(paint.truth.truth) == ["bear annotator 1", "bear annotator 2"]


def test_a_truth_that_is_opened_first_waits_for_its_image(viewer, open_dock, squares, tmp_path):
    scores = open_dock(ScoresDock)
    open_mat(scores, write_truth(tmp_path / "bear.mat", ROWS))
    for name, expected in (("aeroplane", {}), ("bear", {"1": True})):
        viewer.add_image(squares, name=name)
        settle(scores)
        assert truths_in(scores) == expected


def test_files_opened_on_one_image_go_to_the_image_of_their_name(docks, viewer, squares, tmp_path):
    paint, _, cuts, scores = docks
    open_mat(paint, write_truth(tmp_path / "bear.mat", ROWS))
    open_mat(paint, write_truth(tmp_path / "fox.mat", ROWS, COLUMNS))
    open_mat(paint, write_ucm2(tmp_path / "MCG/fox.mat", ROWS))
    viewer.add_image(squares, name="fox")
    assert own_hierarchies(docks) == ["fox (MCG)"] == [cuts.hierarchy.current_choice]
    assert truths_in(scores) == {"1": True, "2": True}
    go_to(paint, viewer.layers["bear"])
    assert own_hierarchies(docks) == [] and cuts.hierarchy.current_choice == "WS-Parents"
    assert truths_in(scores) == {"1": True}


def test_images_of_one_name_each_keep_their_own_truth(viewer, open_dock, squares, tmp_path):
    scores, images = open_dock(ScoresDock), []
    for plate, truths in (("control", [ROWS]), ("drug", [ROWS, COLUMNS])):
        (tmp_path / plate).mkdir()
        tifffile.imwrite(tmp_path / plate / "A01.tif", squares)
        scores.open_image(tmp_path / plate / "A01.tif")
        settle(scores)
        images.append(scores.workspace.image)
        assert truths_in(scores) == {}
        open_mat(scores, write_truth(tmp_path / plate / "A01.mat", *truths))
        assert list(truths_in(scores).values()) == [True] * len(truths)
    go_to(scores, images[0])
    assert truths_in(scores) == {"1": True}


def test_a_plain_layer_belongs_to_an_image_while_it_is_ticked(docks, viewer, squares):
    scores, bear = docks[-1], viewer.layers["bear"]
    viewer.add_labels(ROWS, name="drawn")
    other = viewer.add_image(squares)
    for is_ticked, seen_from_other in ((True, {}), (False, {"drawn": False})):
        go_to(scores, bear)
        tick_truth(scores, "drawn", is_ticked)
        go_to(scores, other)
        assert truths_in(scores) == seen_from_other


def test_what_one_dock_adds_is_in_all_docks_under_distinct_names(docks, viewer, squares, tmp_path):
    paint, compare, cuts, scores = docks
    open_mat(paint, write_truth(tmp_path / "bear.mat", COLUMNS))
    add_ucm2(compare, write_ucm2(tmp_path / "gPb/test/bear.mat", ROWS))
    add_ucm2(compare, write_ucm2(tmp_path / "MCG/test/bear.mat", COLUMNS))
    add_combination(compare, "maximum", "bear (gPb)", "bear (MCG)")
    click(compare, compare.toggle)
    hws.add_hierarchy(hws.read_ucm(tmp_path / "gPb/test/bear.mat"), "WS-Area", viewer)
    names = ["bear (gPb)", "bear (MCG)", "WS-Area (2)", "Maximum of bear (gPb) + bear (MCG)"]
    assert own_hierarchies(docks) == names
    show_curves(scores)
    assert ranked(scores)[0] == "bear (MCG)" and set(names) < set(ranked(scores))
    for name, regions in zip(names, (ROWS, COLUMNS, ROWS, 4 * ROWS + COLUMNS), strict=True):
        pick(cuts, cuts.hierarchy, name)
        assert paint.hierarchy.hierarchy.current_choice == name
        assert same_partition(cuts.work.cut.labels(), regions)

    viewer.add_image(squares, name="fox")
    assert own_hierarchies(docks) == []
    go_to(paint, viewer.layers["bear"])
    assert own_hierarchies(docks) == names and cuts.hierarchy.current_choice == names[-1]


@pytest.mark.parametrize("name", ["WS-Area", "bear (MCG)", "Mean of QFZ + Volume"])
def test_a_cut_from_scores_stands_under_the_name_of_its_hierarchy(docks, tmp_path, name):
    paint, compare, cuts, scores = docks
    open_mat(paint, write_truth(tmp_path / "bear.mat", COLUMNS))
    open_mat(paint, write_ucm2(tmp_path / "MCG/bear.mat", 4 * ROWS + COLUMNS))
    add_combination(compare, "mean", "QFZ", "WS-Volume")
    choose_panel(compare, "WS-Parents")
    click(compare, compare.toggle)
    cuts.min_area.value = 3
    show_curves(scores)
    curve = click_curve(scores, f"{name}, best cut (FOC)", 60)
    assert cuts.hierarchy.current_choice == name
    assert cuts.slider.count.text().endswith(f"best cut of {name}")
    assert cuts.work.cut.hierarchy is cuts.workspace.hierarchy
    assert hws.score(cuts.work.cut.labels(), COLUMNS) == pytest.approx(curve.y[60])
    assert scores.workspace.status.text.startswith("Showing")
    assert curve in scores.curves.plot.curves, "the plot was drawn anew, and lost its zoom"


def test_a_working_combination_is_one_tree_in_all_docks_after_a_new_filter(docks):
    _, compare, cuts, _ = docks
    add_combination(compare, "mean", "QFZ", "WS-Area")
    choose_panel(compare, "Mean of QFZ + Area")
    cuts.min_area.value = 30
    assert own_hierarchies(docks) == ["Mean of QFZ + Area"] == [cuts.hierarchy.current_choice]
    assert compare.panels.rows[-1].count.text() == f"{cuts.workspace.hierarchy.n_leaves:,}"
    choose_panel(compare, "QFZ")
    remove_panel(compare, "Mean of QFZ + Area")
    assert own_hierarchies(docks) == []


def test_the_hierarchy_of_saved_work_stays_listed_after_another_is_chosen(new_window, folder):
    dock = new_window(folder / "image.tif")
    open_mat(dock, write_ucm2(folder / "MCG/image.mat", ROWS))
    stroke(dock, 2, (5, 5))
    save(dock, folder / "work.hws")
    dock = new_window(folder / "work.hws")
    pick(dock, dock.hierarchy.hierarchy, "WS-Area")
    pick(dock, dock.hierarchy.hierarchy, "image (MCG)")
    assert same_partition(dock.workspace.hierarchy.cut(regions=3), ROWS)


def test_a_scripts_hierarchy_is_of_one_time_point(viewer, open_dock, rng):
    viewer.add_image(rng.random((2, 48, 64)), axis_labels=tuple("tyx"))
    cuts = open_dock(CutsDock)
    hws.add_hierarchy(hws.build_hierarchy(hws.edge_weights(ROWS, "rgb")), "mine", viewer)
    for time_point, own, working in ((1, [], "WS-Parents"), (0, ["mine"], "mine")):
        viewer.dims.set_current_step(0, time_point)
        settle(cuts)
        assert entries_of(cuts.hierarchy) == BUILT_IN + own
        assert cuts.hierarchy.current_choice == working


def test_a_new_kind_of_hierarchy_or_gradient_reaches_every_dock(request, monkeypatch, tmp_path):
    monkeypatch.setitem(HIERARCHIES, "new", replace(HIERARCHIES["area"], title="New hierarchy"))
    monkeypatch.setitem(GRADIENTS, "new", replace(GRADIENTS["lab"], title="New gradient"))
    paint, compare, _, scores = docks = request.getfixturevalue("docks")
    assert own_hierarchies(docks) == ["New hierarchy"]
    open_mat(paint, write_truth(tmp_path / "bear.mat", COLUMNS))
    show_curves(scores)
    assert "New hierarchy" not in ranked(scores)
    tick_hierarchy(scores, "New hierarchy")
    assert "New hierarchy" in ranked(scores)
    pick(compare, compare.variable, "Gradients")
    add_panel(compare, "New gradient")
    choose_panel(compare, "New gradient")
    assert paint.hierarchy.gradient.current_choice == "New gradient"


def test_compare_computes_colour_gradients_on_the_image_beside_a_boundary_map(docks, viewer):
    paint, compare, _, _ = docks
    bear = viewer.layers["bear"]
    viewer.add_image(np.diff(COLUMNS, append=3).astype(float), name="SED")
    go_to(paint, bear)
    pick(paint, paint.bar.image_settings.boundaries, "SED")
    pick(compare, compare.variable, "Gradients")
    for name in ("lab", "rgb"):
        choose_panel(compare, GRADIENTS[name].title)
        expected = hws.edge_weights(bear.data, name, channel_axis=-1)
        np.testing.assert_array_equal(compare.workspace.hierarchy.weights.values, expected.values)
    choose_panel(compare, "Bright walls")
    assert compare.workspace.hierarchy.n_leaves < 10


@pytest.mark.parametrize("where", ["Paint", "Compare"])
def test_a_gradient_chosen_for_a_photograph_lasts_for_photographs(
    viewer, open_dock, new_window, tmp_path, monkeypatch, where
):
    viewer.add_image(PHOTOGRAPH)
    paint = open_dock(PaintDock)
    edges = paint.hierarchy.gradient
    assert edges.current_choice == "Auto: Learned contours"
    if where == "Paint":
        pick(paint, edges, "Colour (Lab)")
    else:
        compare = open_dock(CompareDock)
        pick(compare, compare.variable, "Gradients")
        choose_panel(compare, "Colour (Lab)")
        click(compare, compare.toggle)
    monkeypatch.delattr(detectors, "detect_contours")  # the network must not even run

    viewer.add_image(microscopy()[:128, :128])
    settle(paint)
    assert edges.current_choice == "Auto: Learned cells"
    pick(paint, edges, "Brightness step")
    viewer.add_image(PHOTOGRAPH[::-1])
    settle(paint)
    assert edges.current_choice == "Colour (Lab)"
    tifffile.imwrite(tmp_path / "photograph.tif", PHOTOGRAPH)
    assert new_window(tmp_path / "photograph.tif").work.settings.gradient == "lab"


def test_saved_work_keeps_its_gradient_and_automatic_can_be_chosen_again(new_window, tmp_path):
    for name in ("first", "second"):
        tifffile.imwrite(tmp_path / f"{name}.tif", PHOTOGRAPH)
    dock = new_window(tmp_path / "first.tif")
    stroke(dock, 2, (60, 60))
    save(dock, tmp_path / "work.hws")
    pick(dock, dock.hierarchy.gradient, "Colour (Lab)")
    assert new_window(tmp_path / "work.hws").work.settings.gradient == "auto"
    pick(dock, dock.hierarchy.gradient, "Automatic")
    assert new_window(tmp_path / "second.tif").work.settings.gradient == "auto"
