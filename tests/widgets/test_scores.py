"""The Scores dock."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from qtpy.QtCore import Qt
from widgets.user import calm, settle, stroke

import napari_hws as hws
from napari_hws.core.hierarchies.build import PAPER_HIERARCHIES
from napari_hws.io.drawn_sample import pebbles
from napari_hws.pipeline import Settings
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock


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


def ignore(dock, qtbot, text):
    dock.truth.ignore.clear()
    qtbot.keyClicks(dock.truth.ignore, text)
    qtbot.keyClick(dock.truth.ignore, Qt.Key.Key_Return)
    settle(dock)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_it_says_what_it_needs(viewer, open_dock, squares):
    viewer.add_image(squares)
    dock = open_dock(ScoresDock)
    assert "needs a ground truth" in dock.truth.hint.text() and dock.tabs.isHidden()
    viewer.add_labels(np.ones((64, 48), int))
    settle(dock)
    assert "Tick" in dock.truth.hint.text()
    dock.truth.list.item(0).setCheckState(Qt.CheckState.Checked)
    settle(dock)
    assert "(64, 48)" in dock.truth.hint.text() and "(48, 64)" in dock.truth.hint.text()


def test_object_scores_follow_the_brush_and_the_truth(scored, open_dock, squares, half_of_red):
    dock = scored(squares, half_of_red)
    stroke(open_dock(PaintDock), 2, (24, 14))
    settle(dock)
    table, [truth] = dock.current.object, dock.truth.layers
    assert table.values == pytest.approx(
        {"f": 4 / 7, "precision": 0.5, "recall": 2 / 3, "iou": 0.4}
    )
    assert table.rows["iou"][1].text() == "0.400" and "Higher" in table.rows["iou"][0].toolTip()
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
    scored, open_dock, qtbot, squares, half_of_red, tmp_path
):
    dock = scored(squares, half_of_red)
    open_dock(CutsDock)
    stroke(open_dock(PaintDock), 2, (24, 14))
    settle(dock)
    present, [truth] = dock.current, dock.truth.layers
    first = present.object.values, present.cut.values
    assert first[1] == hws.scores(dock.workspace.cut.labels(), half_of_red) and "fb" in first[1]
    for codes in ((1, 2), (0, 255), (7, 2**31)):
        truth.data = np.array(codes)[half_of_red]
        settle(dock)
        assert (present.object.values, present.cut.values) == first

    red = squares[..., 0] == 220
    truth.data = np.where(red == half_of_red, 255 * half_of_red, 128)
    ignore(dock, qtbot, "a")
    assert "whole number" in dock.truth.hint.text()
    ignore(dock, qtbot, "128")
    assert present.object.values["f"] == present.cut.values["hamming"] == 1
    present.export_to(tmp_path / "scores.csv")
    rows = rows_of(tmp_path / "scores.csv")
    assert rows[0]["ground truth"] == "'=truth"
    assert {row["measure"]: float(row["value"]) for row in rows}["BCE"] == present.cut.values["bce"]


def test_a_cropped_volume_in_a_movie(scored, open_dock, viewer):
    truth = np.zeros((2, 6, 10, 12), np.uint8)
    truth[0, :3], truth[1, :, :5] = 1, 1
    dock = scored(200 * truth[[0, 0]], truth, axis_labels=("t", "z", "y", "x"), scale=(1, 3, 1, 1))
    dock.work.change(crop=((1, 5), (2, 8), (0, 12)))
    open_dock(CutsDock)
    dock.tabs.setCurrentWidget(dock.curves)
    for frame, variation in ((0, 0), (1, 2)):
        viewer.dims.set_current_step(0, frame)
        settle(dock)
        assert dock.current.cut.values["vi"] == pytest.approx(variation)
        assert "fb" not in dock.current.cut.values
        assert dock.curves.assessments["area"].best[-1] == pytest.approx(0.5 if frame else 1)


@pytest.mark.parametrize(("kind", "measure"), [("bce", "bce"), ("error", "hamming")])
def test_each_point_is_the_score_of_the_cut_that_it_shows(scored, kind, measure, tmp_path):
    image, truth = (array[::6, ::6] for array in pebbles())
    dock = scored(image, truth)
    panel = dock.curves
    panel.kind.value = kind
    assert not panel.assessments
    dock.tabs.setCurrentWidget(panel)
    settle(dock)
    for curve in panel.plot.curves:
        panel.plot.picked.emit(curve, 40)
        settle(dock)
        score = dock.current.cut.values[measure]
        assert curve.y[40] == pytest.approx(1 - score if kind == "error" else score)

    panel.export_table(tmp_path / "ranks.csv")
    trees = (Settings(gradient="rgb", hierarchy=name) for name in PAPER_HIERARCHIES)
    areas = [
        hws.fragmentation(dock.work.builds.stages.hierarchy(one), truth).auc_foc for one in trees
    ]
    ranked = [float(row["auc_foc"]) for row in rows_of(tmp_path / "ranks.csv")]
    assert ranked == sorted(areas, reverse=True)
    panel.ranking.item(0, 0).setCheckState(Qt.CheckState.Unchecked)
    assert panel.ranking.rows[0].key not in [curve.key[0] for curve in panel.plot.curves]
    assert len(panel.plot.curves) == 8


def test_cancelled_scoring_can_go_on(scored, squares, half_of_red):
    dock = scored(squares, half_of_red)
    dock.tabs.setCurrentWidget(dock.curves)
    dock.status_line.cancel.click()
    settle(dock)
    assert not dock.curves.assessments and not dock.curves.go_on.isHidden()
    dock.curves.go_on.click()
    settle(dock)
    assert len(dock.curves.assessments) == 5 and dock.curves.go_on.isHidden()


def test_the_sample_under_the_real_mouse(window, open_plugin_dock, mouse, tmp_path):
    dock = open_plugin_dock("Scores")
    dock.workspace.first_settings = Settings(gradient="lab", sigma=1)
    calm(window)
    mouse.click(dock.truth.sample)
    dock.tabs.setCurrentWidget(dock.curves)
    settle(dock)
    calm(window)
    plot, ranking = dock.curves.plot, dock.curves.ranking
    row = [row.key for row in ranking.rows].index("parents")  # its curve crosses the point
    ranking.item(row, 0).setCheckState(Qt.CheckState.Unchecked)
    curve = next(curve for curve in plot.curves if curve.key == ("area", False))
    place = plot.mapToGlobal(plot.place_of(curve, 99).toPoint())
    mouse.send("mousemove", place.x(), place.y(), "click", 1)
    settle(dock)
    assert dock.workspace.cut.caption == "20 regions, WS-Area" and window.layers["cut"].data.any()
    assert dock.current.cut.values["bce"] == pytest.approx(curve.y[99])
    assert dock.window().height() <= 768 and dock.width() < 380

    assert plot.grab().toImage().pixelColor(1, 1).lightness() < 80
    window.theme = "light"
    assert plot.grab().toImage().pixelColor(1, 1).lightness() > 180
    plot.save(tmp_path / "plot.png")
    colours = np.array(Image.open(tmp_path / "plot.png").convert("RGB"))
    assert (colours == list(bytes.fromhex(curve.colour[1:]))).all(axis=-1).sum() > 1000
    plot.save(tmp_path / "plot.svg")
    assert curve.name in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
