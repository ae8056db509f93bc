import csv
import json
import shutil
import sys
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from made_datasets import IMAGES, make_bsds, make_grabcut, make_weizmann, save
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialog, QFileDialog, QLabel, QMessageBox, QProgressBar, QTableView
from widgets.lists import panel_names, panel_scores, remove_panel
from widgets.user import (
    choose_entry,
    click,
    image_name,
    is_warning,
    notice,
    press,
    push,
    settle,
    status,
    stroke,
    until,
)

import napari_hws as hws
from napari_hws.batch.benchmark import figures, scoring
from napari_hws.cli import main
from napari_hws.core.progress import checkpoint
from napari_hws.evaluation.boundary_curve import boundary_curve
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.datasets import DatasetsDock
from napari_hws.widgets.figures.line_plot import Plot
from napari_hws.widgets.scene import mat_files
from napari_hws.widgets.scores import ScoresDock


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr(figures, "draw_figures", lambda lines: [])


@pytest.fixture
def dock(open_dock):
    made = open_dock(DatasetsDock)
    made.workspace.first_settings = Settings(gradient="rgb")
    return made


@pytest.fixture
def choose(dock, monkeypatch):
    """`choose("Open run...", folder)` clicks a button, and answers its dialog."""

    def choose(text, folder):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
        click(dock, text)

    return choose


@pytest.fixture
def bsds(tmp_path):
    return make_bsds(tmp_path / "BSDS ä")


def evaluate(folder, *options):
    """Run the command on a data set, and return the folder of its results."""
    out = folder.parent / "run"
    with pytest.raises(SystemExit):
        main(["evaluate", str(folder), "-o", str(out), "--workers", "1", *map(str, options)])
    return out


def in_csv(run, image, column):
    with (run / "images.csv").open(encoding="utf-8-sig", newline="") as file:
        return next(float(row[column]) for row in csv.DictReader(file) if row["image"] == image)


def step(dock, key="PageDown"):
    press(dock.viewer, key)
    settle(dock)


def ticked(dock):
    return [layer.name for layer in dock.workspace.truth.layers]


def texts(dock):
    return " ".join(one.text() for one in dock.findChildren(QLabel) if not one.isHidden())


def contents_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def rows(dock):
    table = dock.findChild(QTableView).model()
    columns = range(table.columnCount())
    return [[table.index(row, n).data() for n in columns] for row in range(table.rowCount())]


def click_score(dock, image, column=1):
    """Click in an image's row of the table, and return the text of that cell."""
    table = dock.findChild(QTableView)
    index = table.model().index([row[0] for row in rows(dock)].index(image), column)
    QTest.mouseClick(
        table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(index).center()
    )
    settle(dock)
    return index.data()


def test_stepping_brings_each_images_truths_and_ucm2_and_piles_up_nothing(dock, choose, bsds):
    before = contents_of(bsds)
    choose("Open data set...", bsds)
    n_layers = len(dock.viewer.layers)
    hierarchies = dock.workspace.hierarchies
    hierarchies.use(*hierarchies.own)
    for name in "bc":
        step(dock)
        assert ticked(dock) == [f"{name} annotator {n + 1}" for n in range(IMAGES[name][1])]
        assert len(dock.viewer.layers) == n_layers
        truths = hws.read_truths(bsds / f"data/groundTruth/test/{name}.mat")
        assert all(map(np.array_equal, [one.levels[0] for one in dock.editor.truths], truths))
        assert [entry.title for entry in hierarchies.own] == [hierarchies.working.title] == ["ucm2"]
        ucm = hws.read_ucm(bsds / f"ucm2/test/{name}.mat")
        assert np.array_equal(dock.workspace.hierarchy.leaves, ucm.leaves)
    step(dock)
    assert (image_name(dock), status(dock)) == ("c", "There is no image beyond the last.")
    choose_entry(dock, "BSDS ä val")
    assert ticked(dock) == ["v annotator 1", "v annotator 2"] and not hierarchies.own
    assert contents_of(bsds) == before


def test_strokes_come_back_with_their_image_and_no_other(dock, choose, bsds, tmp_path):
    before = contents_of(bsds)
    choose("Open data set...", bsds)
    stroke(dock, 2, (20, 20))
    painted = dock.work.markers.copy()
    for key in "PageDown", "PageDown":  # faster than the images can be read
        press(dock.viewer, key)
    settle(dock)
    assert image_name(dock) == "c" and not dock.work.markers.any()
    stroke(dock, 2, (9, 30))
    dock.work.save(tmp_path / "c.hws")
    settle(dock)
    for _ in range(2):
        choose_entry(dock, "1/3  a")
        assert np.array_equal(dock.work.markers, painted) and len(ticked(dock)) == 3
        assert not dock.work.recovery.found
        choose_entry(dock, "3/3  c")
        assert dock.work.markers[9, 30] == 2 and not dock.work.markers[20, 20]
    stroke(dock, 2, (30, 9))
    dock.viewer.add_image(np.zeros((9, 9)), name="other")
    settle(dock)
    choose_entry(dock, "3/3  c")
    assert dock.work.markers[30, 9] == 2 and len(ticked(dock)) == 4
    assert contents_of(bsds) == before


def test_bad_files_are_named_and_the_rest_opens(dock, choose, bsds, tmp_path):
    (tmp_path / "empty").mkdir()
    choose("Open data set...", tmp_path / "empty")
    assert is_warning(dock) and "No image with a truth was found" in status(dock)
    choose("Open run...", bsds)
    assert is_warning(dock) and "one finished run" in status(dock)

    save(bsds / "data/images/test/lone.png", np.zeros((4, 4)))
    for file in "data/groundTruth/test/a.mat", "data/images/test/b.png", "ucm2/test/c.mat":
        (bsds / file).write_bytes(b"damaged")
    choose("Open data set...", bsds)
    assert "for want of an image or a truth: lone.png." in texts(dock)
    assert image_name(dock) == "a" and not ticked(dock)
    assert is_warning(dock) and "a.mat: it is damaged" in status(dock)
    step(dock)
    assert image_name(dock) == "c" and len(ticked(dock)) == 4
    assert "Skipped." in notice(dock) and "b.png" in notice(dock)
    assert is_warning(dock) and "c.mat: it is damaged" in status(dock)


@pytest.mark.parametrize("layout", ["bsds", "ucm2", "ucm2 file", "grabcut", "own", "weizmann"])
def test_scores_gives_the_figures_of_evaluate(dock, choose, open_dock, tmp_path, layout):
    makers = {"grabcut": make_grabcut, "weizmann": make_weizmann}
    makers["own"] = lambda root: make_grabcut(root, ("images", "labels"))  # here 128 is a region
    folder = makers.get(layout, make_bsds)(tmp_path / "set")
    key, title, options = "area", "WS-Area", ["--hierarchy", "area", "--gradient", "rgb"]
    if layout.startswith("ucm2"):
        key, title, options = "ucm", "ucm2", ["--ucm", folder / "ucm2"]
    run = evaluate(folder, *options, "--measure", "boundaries", "--measure", "regions")
    choose("Open data set...", folder)
    step(dock)
    if layout == "ucm2 file":
        dock.open_layers(partial(mat_files.read_layers, str(folder / "ucm2/test/b.mat")))
        title = "b (ucm2)"
    scores = open_dock(ScoresDock)
    scores.tabs.setCurrentWidget(scores.curves)
    for plot, column in ("FOC, FHC: BCE", "auc_foc"), ("Boundary precision, recall", "fb"):
        choose_entry(scores, plot)
        [row] = [one for one in scores.curves.ranking.rows if one.title == title]
        assert row.scores[0] == pytest.approx(in_csv(run, "b", f"{key} {column}"))
    note = scores.findChild(Plot).note
    assert (
        f"Best F {max(one.scores[0] for one in scores.curves.ranking.rows if one.scores):.3f}"
        in note
    )
    assert ("Annotators" in note) == (layout not in makers)


def test_a_score_in_the_table_leads_to_the_cut_that_has_it(dock, choose, bsds):
    options = "--hierarchy qfz --hierarchy area --combine mean --gradient lab --min-area 1%"
    run = evaluate(bsds, *options.split())
    choose("Open data set...", bsds)
    stroke(dock, 2, (20, 20))
    choose("Open run...", run)
    assert "Annotators" in dock.findChild(Plot).note
    ods = json.loads((run / "summary.json").read_text())["results"]["qfz"]["ods"]
    assert rows(dock)[0][:2] == ["ODS", f"{ods:.3f}"]
    measures = {"fb": "Boundary F (FB)", "vi": "Variation of information", "fr": "Region F (FR)"}
    for column, (measure, title) in enumerate(measures.items(), start=1):
        choose_entry(dock, title)
        values = [float(row[1]) for row in rows(dock)[2:]]
        assert values == sorted(values, reverse=measure == "vi")
        for image in "ba":
            shown = float(click_score(dock, image, column))
            truths = hws.read_truths(bsds / f"data/groundTruth/test/{image}.mat")
            assert hws.score(dock.work.cut.labels(), truths, measure) == pytest.approx(
                shown, abs=6e-4
            )
            assert not is_warning(dock) and len(ticked(dock)) == len(truths)
            assert (
                dock.workspace.hierarchies.working.title
                == ["QFZ", "WS-Area", "Mean of QFZ + Area"][column - 1]
            )
    choose_entry(dock, "1/3  a")
    assert dock.work.markers[20, 20] == 2 and dock.work.settings.gradient == "rgb"
    step(dock)
    assert (dock.work.settings.gradient, dock.work.settings.method) == ("rgb", "refined")


def test_an_objects_score_leads_to_its_markers(dock, choose, tmp_path):
    folder = make_grabcut(tmp_path / "set")
    choose("Open run...", evaluate(folder, "--hierarchy", "dynamics", "--gradient", "rgb"))
    choose_entry(dock, "Object F, Fr-Sk")
    for image in "bc":
        shown = click_score(dock, image)
        truth = hws.read_truths(folder / f"boundary_GT/{image}.png")
        assert f"{hws.object_scores(dock.work.result, truth, ignore=128).f:.3f}" == shown
        assert dock.work.markers[0].any() and not is_warning(dock)
        assert (dock.work.settings.method, dock.work.settings.min_area) == ("algorithm1", None)
    choose_entry(dock, "2/3  b")
    assert not dock.work.markers.any()  # the run's markers are not the user's work


def test_a_run_with_clicks_names_its_measure_and_opens_the_image(dock, choose, tmp_path):
    options = [
        "--hierarchy",
        "area",
        "--gradient",
        "rgb",
        "--measure",
        "clicks",
        "--method",
        "algorithm1",
    ]
    run = evaluate(make_grabcut(tmp_path / "set"), *options)
    choose("Open run...", run)
    choose_entry(dock, "IoU after 3 clicks")
    shown = click_score(dock, "b")
    assert shown == f"{in_csv(run, 'b', 'area iou_3'):.3f}" and ticked(dock) == ["b truth"]
    assert status(dock) == f"b, WS-Area: IoU after 3 clicks {shown}. The run keeps no clicks."


def test_a_moved_or_changed_data_set_never_shows_another_image(dock, choose, bsds, tmp_path):
    run = evaluate(bsds, "--ucm", bsds / "ucm2", "--measure", "regions")
    choose("Open run...", run)
    moved = bsds.rename(tmp_path / "moved")
    click_score(dock, "a")
    assert f"no longer at {bsds}" in status(dock) and dock.workspace.annotation is None
    choose("Open data set...", moved)
    shown = click_score(dock, "b")
    assert status(dock) == f"b, ucm2: Covering {shown}, with this cut."
    assert [entry.title for entry in dock.workspace.hierarchies.own] == ["ucm2"]

    moved.rename(bsds)
    shutil.copy(bsds / "data/images/test/c.png", bsds / "data/images/test/a.png")
    click_score(dock, "a")
    assert "are not those that were scored" in status(dock) and image_name(dock) == "b"


def test_an_image_that_failed_comes_first_and_says_why(dock, choose, bsds):
    (bsds / "ucm2/test/c.mat").unlink()
    choose("Open run...", evaluate(bsds, "--ucm", bsds / "ucm2", "--measure", "boundaries"))
    assert rows(dock)[2] == ["c", "failed"] and "1 image that failed" in texts(dock)
    click_score(dock, "c")
    assert status(dock) == "c could not be scored. It has no ucm2 file."
    headings = dock.findChild(QTableView).horizontalHeader()
    for names in "abc", "cba":
        QTest.mouseClick(headings.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(20, 5))
        assert [row[0] for row in rows(dock)] == ["ODS", "OIS", *names]


def test_a_damaged_run_is_refused_and_an_older_one_shows_its_curves(dock, choose, bsds):
    run = evaluate(bsds, "--ucm", bsds / "ucm2", "--measure", "boundaries")
    details = json.loads((run / "curves.json").read_text())
    del details["curves"]["ucm"]["annotators"]
    (run / "curves.json").write_text(json.dumps(details))
    choose("Open run...", run)
    assert is_warning(dock) and "one finished run" in status(dock)
    (run / "curves.json").write_text(json.dumps({k: details[k] for k in ("results", "curves")}))
    choose("Open run...", run)
    assert "lists no scores by image" in texts(dock) and "Best F" in dock.findChild(Plot).note


def test_a_runs_own_function_is_run_only_if_the_user_agrees(dock, choose, bsds, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    code = bsds.parent / "own_attribute.py"
    code.write_text("def size(nodes): return nodes.area")
    choose("Open run...", evaluate(bsds, "--hierarchy", f"{code}:size", "--gradient", "rgb"))
    code.write_text("def size(nodes): return 0 * nodes.area + 1")
    for answer in QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes:
        assert dock.workspace.annotation is None
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        click_score(dock, "a")
    assert is_warning(dock) and "function has changed" in status(dock)


def test_a_run_is_started_stopped_and_resumed(dock, choose, bsds, tmp_path, monkeypatch):
    scored, may_go_on, score = [], Event(), scoring.ImageTask.run

    def waiting(task):
        while scored and not may_go_on.wait(0.01):
            checkpoint()
        scored.append(str(task))
        return score(task)

    monkeypatch.setattr(scoring.ImageTask, "run", waiting)
    choose("Open data set...", bsds)
    click(dock, "New run...")
    dialog = dock.findChild(QDialog)
    push(dock, "Start")
    assert "Choose a folder" in texts(dialog)
    dialog.gradient.value, dialog.measures.value = "rgb", "boundaries"
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    push(dock, "Choose...")
    push(dock, "Start")
    until(lambda: dock.findChild(QProgressBar).text() == "1 of 3 images")
    step(dock)  # the window is live, and the run outlasts the step
    assert image_name(dock) == "b"
    click(dock, "Stop")
    dock.runner.jobs.join()
    may_go_on.set()
    click(dock, "New run...")
    push(dock, "Start")
    until(lambda: "Run out: BSDS ä test, 3 images" in texts(dock))
    assert scored == ["a", "b", "c"] and Path(tmp_path, "out/report.html").exists()
    run = evaluate(bsds, "--gradient", "rgb", "--measure", "boundaries")
    assert (run / "images.csv").read_bytes() == (tmp_path / "out/images.csv").read_bytes()


def test_compare_stays_on_through_a_data_set_and_gives_way_to_a_score(
    dock, choose, open_dock, bsds
):
    run = evaluate(bsds, "--hierarchy", "area", "--gradient", "rgb", "--measure", "regions")
    choose("Open data set...", bsds)
    compare = open_dock(CompareDock)
    for name in panel_names(compare)[:4]:
        remove_panel(compare, name)
    click(compare, "Show the grid")
    step(dock)
    assert dock.viewer.canvas.grid.enabled and panel_names(compare) == ["WS-Parents", "ucm2"]
    fb = [f"{one:.3f}" for one in best_fb_of(dock.workspace.hierarchy, bsds, "b")]
    assert panel_scores(compare) == ("best FB", fb)
    choose("Open run...", run)
    click_score(dock, "b")
    assert not dock.viewer.canvas.grid.enabled and status(dock).endswith("with this cut.")


def best_fb_of(tree, bsds, image):
    """The best FB of a hierarchy, and that of the image's ucm2."""
    truths = hws.read_truths(bsds / f"data/groundTruth/test/{image}.mat")
    trees = tree, hws.read_ucm(bsds / f"ucm2/test/{image}.mat")
    return [boundary_curve(one, GroundTruth(truths, tree.shape)).f.max() for one in trees]


def test_a_new_run_spares_the_data_set_and_the_users_files(dock, choose, bsds, tmp_path):
    (own := tmp_path / "own").mkdir()
    (own / "curves.json").write_text("[1, 2]")
    before = contents_of(bsds), contents_of(own)
    choose("Open data set...", bsds)
    click(dock, "New run...")
    dialog = dock.findChild(QDialog)
    dialog.gradient.value, dialog.measures.value = "rgb", "regions"
    for inside in bsds, bsds / "data/images/test/new":
        dialog.folder.setText(str(inside))
        push(dock, "Start")
        assert "outside the data set" in texts(dialog)
    dialog.folder.setText(str(own))
    push(dock, "Start")
    dock.runner.jobs.join()
    assert "curves.json is not from napari-hws" in status(dock)
    assert (contents_of(bsds), contents_of(own)) == before


def test_strokes_on_a_scores_image_never_take_the_place_of_the_users_work(dock, choose, tmp_path):
    folder = make_grabcut(tmp_path / "set")
    run = evaluate(folder, "--hierarchy", "dynamics", "--gradient", "rgb")
    choose("Open data set...", folder)
    stroke(dock, 2, (20, 20))
    painted = dock.work.markers.copy()
    choose("Open run...", run)
    choose_entry(dock, "Object F, Fr-Sk")
    click_score(dock, "a")
    stroke(dock, 3, (9, 30))
    click_score(dock, "b")
    choose_entry(dock, "1/3  a")
    assert np.array_equal(dock.work.markers, painted) and dock.work.settings.method == "refined"
    assert len(dock.work.recovery.found) == 1  # the other strokes are offered
