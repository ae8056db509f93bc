"""A newcomer's way through the docks, and how they share the window."""

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, QRect
from qtpy.QtWidgets import QFileDialog, QToolBar
from widgets.user import (
    calm,
    chosen_image,
    click,
    keep,
    lit,
    push,
    scrolls,
    settle,
    show_dock,
    table_rows,
    tool_button,
    until,
)

from napari_hws.core.errors import InputError
from napari_hws.widgets.controls.forms import ask_to_save
from napari_hws.widgets.controls.workspace_widget import IS_SAMPLE
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock


def in_sight(window):
    return {dock.title for dock in window.window.dock_widgets.values() if dock.isVisible()}


def test_docks_share_a_side_and_the_last_one_gives_way(window, open_plugin_dock, mouse, squares):
    def toggle(name, *expected):
        dock = show_dock(paint, mouse, name)
        lit_toggles = {name for name, one in paint.bar.toggles.items() if one.isChecked()}
        assert in_sight(window) == lit_toggles == set(expected)
        assert not (paint.isVisible() and len(expected) == 2) or paint.height() < 300
        assert not (paint.isVisible() and scrolls(paint))
        assert all(one.height() > 200 for one in paint.bar.docks_in_sight)
        assert window.window.geometry()[2:] == (1366, 768)
        return dock

    window.add_image(squares)
    paint = open_plugin_dock("Paint")
    workspace = paint.workspace

    compare = toggle("Compare", "Paint", "Compare")
    assert window.canvas.grid.enabled and window.scene.camera.mouse_pan
    toggle("Cuts", "Paint", "Cuts")
    assert not window.canvas.grid.enabled
    assert window.layers["cut"].visible and not window.layers["result"].visible
    toggle("Cuts", "Paint")
    shown = [one.name for one in window.layers if one.visible]
    assert "cut" not in shown and {"squares", "result", "markers"} <= set(shown)
    toggle("Scores", "Paint", "Scores")
    mouse.drag((20, 14), (28, 20))
    assert np.array_equal(workspace.work.result > 0, squares[..., 0] == 220)

    toggle("Paint", "Scores")
    mouse.key("c")  # the keys need no dock of their own
    settle(paint)
    assert len(workspace.work.kept) == 1
    toggle("Scores")
    toggle("Compare", "Compare")
    toggle("Cuts", "Compare", "Cuts")
    assert not window.canvas.grid.enabled and window.layers["cut"].visible
    paint.parentWidget().show()  # as the Plugins menu does
    settle(paint)
    assert in_sight(window) == {"Compare", "Paint"}
    window.window.remove_dock_widget(compare)
    settle(paint)
    assert [name for name, one in paint.bar.toggles.items() if one.isChecked()] == ["Paint"]
    main_window = paint.window()
    window.window.remove_dock_widget("all")
    until(lambda: main_window.findChild(QToolBar, "napari-hws") is None)


def test_a_hidden_table_measures_nothing_until_a_tools_key_shows_it(
    window, open_plugin_dock, mouse, squares
):
    window.add_image(squares)
    objects = open_plugin_dock("Objects")
    assert tool_button(objects, "Object").isVisible()
    paint = show_dock(objects, mouse, "Paint")
    assert not tool_button(objects, "Object").isVisible()  # Paint has the brushes
    click(objects, "Delete")
    show_dock(paint, mouse, "Objects")
    assert lit(paint) == ["Object"]
    keep(paint, (20, 14))
    assert paint.work.kept and not table_rows(paint)
    mouse.key("d")
    settle(paint)
    assert objects.isVisible() and lit(paint) == ["Delete"] and len(table_rows(paint)) == 1


def test_a_laptop_shows_paint_and_scores_whole_with_the_tree_under_the_canvas(
    window, open_plugin_dock, mouse, squares
):
    window.add_image(squares)
    truth = window.add_labels(squares[..., 0])
    paint, tree, scores = map(open_plugin_dock, ("Paint", "Tree", "Scores"))
    scores.truth.tick([truth])
    settle(paint)
    calm(window)
    assert in_sight(window) == {"Paint", "Tree", "Scores"}
    assert not any(map(scrolls, (paint, tree, scores)))
    holder = tree.parentWidget()
    canvas = QRect(mouse.canvas.mapTo(paint.window(), QPoint()), mouse.canvas.size())
    assert canvas.bottom() < holder.y() and abs(holder.x() - canvas.x()) < 20
    assert holder.geometry().right() < paint.parentWidget().x() and holder.height() == 230


@pytest.mark.parametrize("is_painted", [False, True])
def test_an_opened_image_fills_the_view_and_replaces_an_unused_sample(
    viewer, open_dock, squares, tmp_path, monkeypatch, is_painted
):
    path = tmp_path / "cells.tif"
    volume = np.random.default_rng(0).integers(0, 255, (9, 20, 20), np.uint8)
    tifffile.imwrite(path, volume, imagej=True, metadata={"axes": "ZYX"})
    sample = viewer.add_image(squares, metadata={IS_SAMPLE: True})
    dock = open_dock(PaintDock)
    if is_painted:
        dock.viewer.layers["markers"].paint((20, 14), 2)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    push(dock, "An image or saved work...")
    settle(dock)
    assert chosen_image(dock) == "cells"
    assert (sample in viewer.layers) == is_painted
    assert not (is_painted and sample.visible)
    assert viewer.dims.current_step[0] == 4
    assert viewer.scene.camera.center[-2:] == pytest.approx((9.5, 9.5))


def test_the_best_cut_is_the_truth_where_a_hierarchy_holds_it(viewer, open_dock, squares):
    viewer.add_image(squares)
    truth = viewer.add_labels(squares[..., 0])
    dock = open_dock(ScoresDock)
    dock.truth.tick([truth])
    dock.tabs.setCurrentWidget(dock.curves)
    settle(dock)
    dock.curves.best.click()
    settle(dock)
    pairs = np.unique([dock.workspace.cut.labels().ravel(), truth.data.ravel()], axis=1)
    assert dock.workspace.cut.n_regions == pairs.shape[1] == 3


def test_a_name_without_an_ending_gets_one_but_replaces_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "mine"), ""))
    path = ask_to_save(None, "Save", "cut.tif", "TIFF (*.tif)")
    assert path == tmp_path / "mine.tif"
    path.touch()
    with pytest.raises(InputError, match=r"mine\.tif exists"):
        ask_to_save(None, "Save", "cut.tif", "TIFF (*.tif)")


def test_the_brush_leaves_no_square_where_the_pointer_was(window, open_plugin_dock, mouse):
    window.add_image(np.full((48, 64, 3), 200, np.uint8), rgb=True)
    paint = open_plugin_dock("Paint")
    calm(window)
    mouse.click(tool_button(paint, "Object"))
    mouse.move((20, 20), (24, 32))
    mouse.click(tool_button(paint, "Object"))
    assert mouse.colour_at((24, 32)) == (200, 200, 200)
