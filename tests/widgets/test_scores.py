"""The Scores dock."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import QPoint, QRect, Qt
from qtpy.QtWidgets import QLabel, QScrollArea
from widgets.lists import (
    click,
    click_curve,
    curves_in,
    export_entry,
    ignore_box,
    open_truth,
    ranked,
    save_with,
    show_curves,
    shown_scores,
    tick_hierarchy,
    tick_truth,
    type_ignored,
)
from widgets.user import calm, cancel_button, settle, show_dock, status, stroke, tool_button, until

import napari_hws as hws
from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES, Builder
from napari_hws.io.drawn_sample import pebbles
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene.mat_files import read_layers
from napari_hws.widgets.scene.stacking import add_in_sight
from napari_hws.widgets.scores import ScoresDock
from napari_hws.widgets.scores.cut_figure import CutFigureDialog


@pytest.fixture
def scored(viewer, open_dock):
    def scored(image, *truths, **options):
        viewer.add_image(image, **options)
        layers = [viewer.add_labels(truth, name="=truth") for truth in truths]
        dock = open_dock(ScoresDock)
        dock.work.change(gradient="rgb")
        dock.truth.tick(layers)
        settle(dock)
        return dock

    return scored


@pytest.fixture
def half_of_red():
    """The left half of the red square in `squares`, and as much background."""
    truth = np.zeros((48, 64), np.uint8)
    truth[12:36, 3:18] = 1
    return truth


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_hint_asks_for_a_truth_then_a_tick_then_the_right_shape(viewer, open_dock, squares):
    viewer.add_image(squares)
    dock = open_dock(ScoresDock)
    assert "needs a truth" in dock.form.hint.text() and dock.tabs.isHidden()
    viewer.add_labels(np.ones((64, 48), int))
    settle(dock)
    assert "Tick" in dock.form.hint.text()
    tick_truth(dock, "Labels")
    assert "(64, 48)" in dock.form.hint.text() and "(48, 64)" in dock.form.hint.text()


def test_object_scores_follow_the_brush_and_the_truth(scored, open_dock, squares, half_of_red):
    dock = scored(squares, half_of_red)
    stroke(open_dock(PaintDock), 2, (24, 14))
    settle(dock)
    table, [truth] = dock.current.object, dock.truth.layers
    assert table.values == pytest.approx(
        {"f": 4 / 7, "precision": 0.5, "recall": 2 / 3, "iou": 0.4}
    )
    assert table.cells["iou"][1].text() == "0.400" and "Higher" in table.cells["iou"][0].toolTip()
    ready, truth.visible = dock.truth.ready, False
    settle(dock)
    assert dock.truth.ready is ready
    truth.data = (squares[..., 0] == 220).astype(np.uint8)
    settle(dock)
    assert table.values["f"] == 1
    dock.viewer.layers.remove(truth)
    settle(dock)
    assert not table.values and dock.tabs.isHidden()


def test_codes_do_not_matter_and_ignored_pixels_count_nowhere(
    scored, open_dock, squares, half_of_red, tmp_path
):
    dock = scored(squares, half_of_red)
    open_dock(CutsDock)
    stroke(open_dock(PaintDock), 2, (24, 14))
    settle(dock)
    present, [truth] = dock.current, dock.truth.layers
    first = shown_scores(dock, "Objects"), shown_scores(dock, "Cut")
    assert first[1] == hws.scores(dock.work.cut.labels(), half_of_red) and "fb" in first[1]
    for codes in ((1, 2), (0, 255), (7, 2**31)):
        truth.data = np.array(codes)[half_of_red]
        settle(dock)
        assert (shown_scores(dock, "Objects"), shown_scores(dock, "Cut")) == first

    red = squares[..., 0] == 220
    truth.data = np.where(red == half_of_red, 255 * half_of_red, 128)
    type_ignored(dock, "a")
    assert "whole number" in status(dock) and not ignore_box(dock).text()
    type_ignored(dock, "128")
    assert shown_scores(dock, "Objects")["f"] == shown_scores(dock, "Cut")["hamming"] == 1
    save_with(dock, present.export, tmp_path / "scores.csv")
    rows = rows_of(tmp_path / "scores.csv")
    assert rows[0]["ground truth"] == "'=truth"
    assert {row["measure"]: float(row["value"]) for row in rows}["BCE"] == shown_scores(
        dock, "Cut"
    )["bce"]


def test_only_the_crop_and_the_time_point_of_a_movie_are_scored(scored, open_dock, viewer):
    truth = np.zeros((2, 6, 10, 12), np.uint8)
    truth[0, :3], truth[1, :, :5] = 1, 1
    dock = scored(200 * truth[[0, 0]], truth, axis_labels=("t", "z", "y", "x"), scale=(1, 3, 1, 1))
    dock.work.change(crop=((1, 5), (2, 8), (0, 12)))
    open_dock(CutsDock)
    dock.tabs.setCurrentWidget(dock.curves)
    for frame, variation in ((0, 0), (1, 2)):
        viewer.dims.set_current_step(0, frame)
        settle(dock)
        assert shown_scores(dock, "Cut")["vi"] == pytest.approx(variation)
        assert "fb" not in shown_scores(dock, "Cut")
        assert curves_in(dock)["WS-Area, best cut (FOC)"].y[-1] == pytest.approx(
            0.5 if frame else 1
        )


@pytest.mark.parametrize(("kind", "measure"), [("bce", "bce"), ("error", "hamming")])
def test_each_point_is_the_score_of_the_cut_that_it_shows(scored, kind, measure, tmp_path):
    image, truth = (array[::6, ::6] for array in pebbles())
    dock = scored(image, truth)
    tab = dock.curves
    tab.kind.value = kind
    assert not ranked(dock)
    show_curves(dock)
    for curve in tab.plot.curves:
        click_curve(dock, curve.name, 40)
        score = shown_scores(dock, "Cut")[measure]
        assert curve.y[40] == pytest.approx(1 - score if kind == "error" else score)

    save_with(dock, export_entry(dock, "Table as CSV..."), tmp_path / "ranks.csv")
    areas = []
    for name in PAPER_HIERARCHIES:
        work = hws.Annotation(image, -1, gradient="rgb", hierarchy=name)
        work.cut_at()
        areas.append(hws.fragmentation(work.cut.hierarchy, truth).auc_foc)
    exported = [float(row["auc_foc"]) for row in rows_of(tmp_path / "ranks.csv")]
    assert exported == sorted(areas, reverse=True)
    tick_hierarchy(dock, best := ranked(dock)[0], False)
    assert not any(curve.name.startswith(best) for curve in tab.plot.curves)
    assert len(tab.plot.curves) == 8


def test_kept_objects_are_scored_with_painted_ones_and_by_instance(scored, squares):
    truth = (squares[..., 0] == 220) + 2 * (squares[..., 2] == 220)
    truth[:4, :10], truth[-4:, :10] = 3, 4
    dock = scored(squares, truth)
    work, table = dock.work, dock.current.object

    def instances():
        settle(dock)
        return [table.values[f"instance_{name}"] for name in ("precision", "recall", "f")]

    work.paint((24, 14), 2)
    settle(dock)
    work.keep()
    assert instances() == [1, 1 / 4, 0.4] and table.values["f"] == 1
    work.paint((24, 44), 3)
    assert instances() == pytest.approx([1, 1 / 2, 2 / 3])
    work.keep()
    work.merge(2, 3)
    assert instances() == [0, 0, 0] and table.values["precision"] == 1
    dock.truth.layers[0].data = np.minimum(truth, 1)
    settle(dock)
    assert "instance_f" not in table.values and table.values["recall"] == 960 / 1040
    work.delete(2)
    settle(dock)
    assert not table.values


def test_a_small_object_is_scored_against_true_regions_that_reach_far_beyond_it(scored, rng):
    truths = rng.integers(0, 4, (2, 10, 10)).repeat(30, axis=1).repeat(40, axis=2)
    dock = scored(truths[0].astype(np.uint8), *truths)
    type_ignored(dock, "3")
    labels = np.zeros((300, 400), int)
    labels[50:100, 70:130], labels[100:120, 90:200] = 2, 5
    dock.work.import_labels(labels)
    settle(dock)
    expected = hws.object_scores(labels, truths, ignore=3)._asdict()
    assert 0 < expected["recall"] < 0.2
    assert {name: shown_scores(dock, "Objects")[name] for name in expected} == pytest.approx(
        expected
    )


def test_grabcuts_undecided_pixels_are_ignored_unless_told_otherwise(scored, squares):
    truth = np.select([squares[..., 0] == 220, squares[..., 2] == 220], [255, 128])
    dock = scored(squares, truth)
    np.testing.assert_array_equal(dock.truth.ready.regions[0] == 0, truth == 128)
    assert "128" in ignore_box(dock).placeholderText()
    type_ignored(dock, "-1")
    assert dock.truth.ready.counts == [3]
    type_ignored(dock, " ")
    assert dock.truth.ready.counts == [2]
    dock.truth.layers[0].data = truth + (truth == 255)
    settle(dock)
    assert dock.truth.ready.counts == [3] and "128" not in ignore_box(dock).placeholderText()


def test_the_best_cut_is_the_best_for_all_annotators(viewer, open_dock, data):
    [path] = data.glob("*/data/groundTruth/test/100007.mat")
    viewer.add_image(np.asarray(Image.open(path.parents[2] / "images/test/100007.jpg")))
    dock = open_dock(ScoresDock)
    add_in_sight(viewer, read_layers(str(path)))
    show_curves(dock)
    truths, found = [layer.data for layer in dock.truth.layers], dock.curves.assessments.values()
    click(dock, dock.curves.best)
    own = np.mean([hws.score(dock.work.cut.labels(), truth) for truth in truths])
    best = max(hws.optimal_cuts(one.tree, truths, max_regions=1000).scores.max() for one in found)
    assert len(truths) == 5 and own == pytest.approx(best) and own > 0.88
    assert f"BCE: {own:.3f} for 5 annotators" in status(dock)


@pytest.mark.parametrize(
    ("kind", "measure"),
    [("cut_covering", "cut_covering"), ("error", "hamming"), ("boundary", "fb")],
)
def test_a_cut_for_two_annotators_comes_with_its_own_score(scored, kind, measure):
    image, truth = (array[::6, ::6] for array in pebbles())
    truths = truth, np.roll(truth // 3, 2, axis=0)
    dock = scored(image, *truths)
    dock.curves.kind.value = kind
    show_curves(dock)
    for curve in list(curves_in(dock))[:2]:
        click_curve(dock, curve, 12)
        own = hws.score(dock.work.cut.labels(), truths, measure)
        assert f": {1 - own if kind == 'error' else own:.3f} for 2" in status(dock)


def test_the_boundary_curve_is_of_the_sliders_cuts(scored, tmp_path):
    image, truth = (array[::6, ::6] for array in pebbles())
    dock = scored(image, truth)
    tab = dock.curves
    tab.kind.value = "boundary"
    show_curves(dock)
    curve = curves_in(dock)["WS-Area, horizontal cuts"]
    assert curve.y[0] < curve.y[-1], "a coarse cut has fewer wrong outlines"
    for index in (0, len(curve.x) // 2, len(curve.x) - 1):
        click_curve(dock, curve.name, index)
        f = 2 / (1 / curve.x[index] + 1 / curve.y[index])
        assert shown_scores(dock, "Cut")["fb"] == pytest.approx(f)
    click(dock, tab.best)
    save_with(dock, export_entry(dock, "Table as CSV..."), tmp_path / "ranks.csv")
    first = rows_of(tmp_path / "ranks.csv")[0]
    assert float(first["fb"]) == pytest.approx(shown_scores(dock, "Cut")["fb"])
    assert int(first["regions"]) == dock.work.cut.n_regions


def test_the_figure_sets_the_truth_beside_the_merging_sequence_and_the_optimal_cut(
    scored, tmp_path
):
    # The last merge joins the first stripe, but the truth parts the last one from the others.
    image = np.tile(np.repeat(np.array([0, 100, 130, 190], np.uint8), 10), (20, 1))
    dock = scored(image, (image == 190).astype(int))
    dock.work.change(hierarchy="qfz")
    show_curves(dock)
    export_entry(dock, "Truth, merging sequence and optimal cut...").trigger()
    dialog = dock.findChild(CutFigureDialog)
    dialog.regions.setText("2, 9")
    assert "from 1 to 4" in dialog.preview.text() and not dialog.save.isEnabled()
    dialog.regions.setText("2, 3")
    dialog.ink.setCurrentText("Black on white")
    for name in ("cuts.png", "cuts.svg"):
        save_with(dock, dialog.save, tmp_path / name)
    text = (tmp_path / "cuts.svg").read_text()
    assert text.count("2 regions, error 0.250") == text.count("3 regions, error 0.000") == 2
    figure = np.asarray(Image.open(tmp_path / "cuts.png"))[..., 0]
    rows = figure[200 :: len(figure) // 2, 24:].reshape(6, -1)[:, 240:960:240]
    assert (rows == 0).tolist() == [
        [0, 0, 1],
        [1, 0, 0],
        [1, 0, 0],
        [0, 0, 1],
        [1, 0, 1],
        [1, 0, 1],
    ]


def test_outlines_are_brighter_where_annotators_agree(scored, viewer, squares, half_of_red):
    dock = scored(squares, half_of_red, (squares[..., 0] == 220).astype(int))
    active = viewer.layers.selection.active
    click(dock, dock.form.outlines)
    settle(dock)
    blue = viewer.layers["truth"].data[0][12 * 32, 16::32, 2]
    assert np.flatnonzero(blue).tolist() == list(range(3, 28))
    assert np.flatnonzero(blue == 255).tolist() == list(range(8, 18))
    assert viewer.layers.selection.active is active
    dock.shut()
    assert "truth" not in viewer.layers


def test_true_outlines_lie_over_a_filled_cut_only(scored, open_dock, viewer, squares, half_of_red):
    dock, cuts = scored(squares, half_of_red), open_dock(CutsDock)
    settle(dock)
    click(dock, dock.form.outlines)
    for style in ("outlines", "mean", "outlines"):
        cuts.view.value = style
        settle(dock)
        assert (viewer.layers.index("truth") > viewer.layers.index("cut")) == (style == "mean")


def test_only_the_current_set_of_objects_is_scored(scored, squares):
    red = (squares[..., 0] == 220).astype(int)
    dock = scored(squares, red)
    dock.work.import_labels(red)
    for name, expected in (("objects", 1), ("other", None), ("objects", 1)):
        dock.work.use_set(name)
        settle(dock)
        assert shown_scores(dock, "Objects").get("f") == expected


def test_cancelled_scoring_can_go_on(scored, squares, half_of_red):
    dock = scored(squares, half_of_red)
    dock.tabs.setCurrentWidget(dock.curves)
    cancel_button(dock).click()
    settle(dock)
    assert not ranked(dock) and not dock.curves.go_on.isHidden()
    click(dock, dock.curves.go_on)
    assert len(ranked(dock)) == 5 and dock.curves.go_on.isHidden()


def test_the_real_mouse_opens_the_sample_and_picks_a_cut_clear_of_the_plot(
    window, open_plugin_dock, mouse, tmp_path
):
    dock = open_plugin_dock("Scores")
    dock.workspace.first_settings = Settings(gradient="lab", sigma=1)
    calm(window)
    mouse.click(dock.form.sample)
    show_curves(dock)
    calm(window)
    plot = dock.curves.plot
    tick_hierarchy(dock, "WS-Parents", False)  # its curve crosses the point
    calm(window)
    curve = curves_in(dock)["WS-Area, horizontal cut (FHC)"]
    place = plot.mapToGlobal(plot.position_of(curve, 99).toPoint())
    mouse.send("mousemove", place.x(), place.y(), "click", 1)
    settle(dock)
    calm(window)
    assert dock.work.cut.caption == "20 regions, WS-Area" and window.layers["cut"].data.any()
    assert shown_scores(dock, "Cut")["bce"] == pytest.approx(curve.y[99])
    assert dock.window().height() <= 768 and dock.width() < 380

    on_screen = [QRect(one.mapToGlobal(QPoint()), one.size()) for one in (plot, mouse.canvas)]
    assert plot.width() > 500 and not on_screen[0].intersects(on_screen[1])
    for corner in (0, 0), window.layers["cut"].data.shape:
        assert on_screen[1].contains(*mouse.on_screen(corner))

    for names in ["Tree"], ["Scores", "Scores"]:  # Tree comes after the plot, and then before it
        for name in names:
            show_dock(dock, mouse, name)
        canvas = QRect(mouse.canvas.mapToGlobal(QPoint()), mouse.canvas.size())
        assert min(canvas.width(), canvas.height()) > 330 and plot.height() > 330
        for corner in (0, 0), window.layers["cut"].data.shape:
            assert canvas.contains(*mouse.on_screen(corner))

    show_dock(dock, mouse, "Scores")  # the image takes the plot's room again
    filled = np.multiply(dock.work.view.shape, window.scene.camera.zoom)
    assert max(filled / window.canvas.size) == pytest.approx(0.95, abs=0.01)
    show_dock(dock, mouse, "Scores")

    assert plot.grab().toImage().pixelColor(1, 1).lightness() < 80
    window.theme = "light"
    assert plot.grab().toImage().pixelColor(1, 1).lightness() > 180
    for name in ("plot.png", "plot.svg"):
        save_with(dock, export_entry(dock, "Plot as PNG or SVG..."), tmp_path / name)
    colours = np.array(Image.open(tmp_path / "plot.png").convert("RGB"))
    assert (colours == list(bytes.fromhex(curve.colour[1:]))).all(axis=-1).sum() > 1000
    assert curve.name in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())

    for number in range(1, 10):
        window.add_labels(window.layers["pebbles truth"].data, name=f"pebbles annotator {number}")
    window.layers.remove("pebbles truth")
    settle(dock)
    calm(window)
    ticks = dock.form.list
    places = [ticks.visualItemRect(ticks.item(row)) for row in range(9)]
    assert all(map(ticks.viewport().rect().contains, places)) and ticks.height() < 60


def test_beside_paint_the_score_follows_a_drag_and_a_hidden_dock_does_nothing(
    window, open_plugin_dock, mouse, squares, monkeypatch
):
    window.add_image(squares)
    truth = window.add_labels((squares != 20).any(axis=-1).astype(int))
    paint, dock = open_plugin_dock("Paint"), open_plugin_dock("Scores")
    dock.work.change(gradient="rgb", method="algorithm1")
    dock.truth.tick([truth])
    settle(dock)
    calm(window)
    dock.window().resizeDocks([dock.parentWidget()], [350], Qt.Orientation.Vertical)
    window.reset_view()
    mouse.click(tool_button(paint, "Object"))

    def seen_in_full():
        labels = dock.findChildren(QLabel)
        return [one.text() for one in labels if one.visibleRegion().boundingRect() == one.rect()]

    assert not paint.visibleRegion().isEmpty() and dock.height() < 400
    mouse.down((24, 14))
    until(lambda: {"F-measure", "0.667"} <= set(seen_in_full()))
    mouse.up()
    mouse.down((24, 44))
    mouse.move((26, 46))
    until(lambda: seen_in_full().count("1.000") == 4)
    mouse.up()

    show_curves(dock)
    room = mouse.canvas.size()
    show_dock(dock, mouse, "Scores")
    assert not dock.curves.plot.isVisible() and mouse.canvas.size() != room
    with monkeypatch.context() as patch:
        patch.setattr(dock, "run", lambda *_: pytest.fail("a hidden dock started a job"))
        dock.work.undo()
        dock.work.cut_at(regions=3)
        settle(dock)
    show_dock(dock, mouse, "Scores")
    assert "0.667" in seen_in_full() and len(ranked(dock)) == 5 and shown_scores(dock, "Cut")


def test_a_long_list_of_hierarchies_never_scrolls_sideways(window, open_plugin_dock, squares):
    window.add_image(squares)
    truth = window.add_labels((squares[..., 0] == 220).astype(int))
    _, dock = map(open_plugin_dock, ("Paint", "Scores"))
    dock.truth.tick([truth])
    for name in "abcdef":
        hws.add_hierarchy(hws.build_hierarchy(hws.edge_weights(truth.data, "rgb")), name, window)
    show_curves(dock)
    dock.window().resizeDocks([dock.parentWidget()], [1], Qt.Orientation.Horizontal)
    calm(window)
    scroll = dock.findChild(QScrollArea)
    assert scroll.verticalScrollBar().maximum() > 0 == scroll.horizontalScrollBar().maximum()


@pytest.fixture
def from_files(open_dock, squares, half_of_red, tmp_path):
    """Scores, with its curves, on an image and a truth that were opened from PNG files."""
    Image.fromarray(squares).save(tmp_path / "A01.png")
    Image.fromarray(half_of_red).save(tmp_path / "truth.png")
    dock = open_dock(ScoresDock)
    dock.open_image(tmp_path / "A01.png")
    settle(dock)
    open_truth(dock, tmp_path / "truth.png")
    show_curves(dock)
    click(dock, dock.curves.best)
    return dock


def test_tables_name_the_image_by_its_file(from_files, viewer, tmp_path):
    dock, viewer.layers["A01"].name = from_files, "renamed"
    settle(dock)
    for control in (dock.current.export, export_entry(dock, "Table as CSV...")):
        save_with(dock, control, tmp_path / "table.csv")
        assert {row["image"] for row in rows_of(tmp_path / "table.csv")} == {"A01.png"}


@pytest.mark.parametrize("name", ["A01.png", "truth.png"])
def test_no_plot_or_cut_is_saved_over_the_image_or_its_truth(from_files, open_dock, tmp_path, name):
    dock, cuts, before = from_files, open_dock(CutsDock), (tmp_path / name).read_bytes()
    for control in (export_entry(dock, "Plot as PNG or SVG..."), cuts.export.to_file):
        save_with(dock, control, tmp_path / name)
        assert (tmp_path / name).read_bytes() == before and "Choose another name" in status(dock)


def test_paint_and_scores_ignore_the_same_labels(scored, open_dock, squares, half_of_red):
    half_of_red[:6] = 7
    dock, paint = scored(squares, half_of_red), open_dock(PaintDock)
    type_ignored(dock, "7")
    assert ignore_box(paint).text() == "7"
    click(paint, paint.truth.make)
    assert (half_of_red[paint.work.markers == 2] == 1).all() and not paint.work.markers[:6].any()
    type_ignored(paint, "1, 9")
    assert ignore_box(dock).text() == "1, 9"


def test_a_hierarchy_that_fails_spares_the_others(scored, squares, half_of_red, monkeypatch):
    dock, build = scored(squares, half_of_red), Builder.build

    def failing(builder, name, min_area):
        if name == "dynamics":
            raise InputError("It is too large.")
        return build(builder, name, min_area)

    monkeypatch.setattr(Builder, "build", failing)
    show_curves(dock)
    assert sorted(ranked(dock)) == ["QFZ", "WS-Area", "WS-Parents", "WS-Volume"]
    assert status(dock) == "WS-Dynamics: It is too large." and dock.curves.go_on.isHidden()
