"""Work comes back as it was, and neither a second window nor closing loses any."""

import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog, QMessageBox
from scipy.io import savemat
from widgets.lists import add_combination, choose_panel
from widgets.user import (
    answer,
    calm,
    click,
    close_docks,
    copies,
    keep,
    notice,
    numbers,
    open_with_button,
    press,
    save,
    settle,
    state,
    status,
    stroke,
)

import napari_hws as hws
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.compat.keys import UNDO
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene import mat_files, opening
from napari_hws.widgets.scene.stacking import add_in_sight
from napari_hws.widgets.scores import ScoresDock

RED, BLUE = (20, 18), (20, 46)


@pytest.fixture
def dock(new_window, folder):
    return new_window(folder / "image.tif")


def test_opening_is_not_an_undo_step(dock, new_window, folder):
    keep(dock, RED)
    save(dock, folder / "work.hws")
    again = new_window(folder / "work.hws")
    press(again.viewer, UNDO)
    stroke(again, 3, BLUE)
    click(again, "Save")
    saved = hws.read_work(folder / "work.hws")
    assert [kept.number for kept in saved.objects] == [2] and saved.markers()[BLUE] == 3


def test_a_second_window_does_not_save_over_the_first(dock, new_window, folder, monkeypatch):
    save(dock, path := folder / "work.hws")
    other = new_window(path)
    keep(dock, RED)
    keep(dock, BLUE)
    save(dock, path)
    keep(other, RED)
    click(other, "Save")
    assert "work.hws holds other work" in notice(other) and len(hws.read_work(path).objects) == 2
    assert len(copies(other)) == 1
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(folder / "mine"), ""))
    answer(other, "Save as...")
    assert len(hws.read_work(folder / "mine.hws").objects) == 1 and not notice(other)


def test_work_on_replaced_pixels_is_offered_when_the_file_is_opened_again(dock, new_window, folder):
    keep(dock, RED)
    copies(dock)
    dock.viewer.layers[0].data = dock.viewer.layers[0].data // 2
    settle(dock)
    keep(dock, BLUE)
    dock.viewer.layers.clear()
    close_docks(dock)
    again = new_window(folder / "image.tif")
    assert "2 kept objects" in notice(again) and "other pixels" in notice(again)
    answer(again, "Restore")
    assert numbers(again) == [2, 3] and not notice(again)


def test_work_on_a_deleted_layer_is_offered_in_the_same_window(dock, folder, monkeypatch):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    before = state(dock)
    dock.viewer.layers.remove("image")
    open_with_button(dock, folder / "image.tif", monkeypatch)
    answer(dock, "Restore")
    assert state(dock) == before and len(copies(dock)) == 1
    assert status(dock).startswith("Restored 1 kept object")


def test_discard_spares_the_copy_of_an_open_window(dock, new_window, folder):
    keep(dock, RED)
    [copy] = copies(dock)
    other = new_window(folder / "image.tif")
    answer(other, "Discard")
    assert not notice(other) and copies(other) == {copy}


def test_restored_work_does_not_replace_saved_objects_unasked(dock, new_window, folder):
    stroke(dock, 3, BLUE)
    dock.viewer.layers.clear()
    other = new_window(folder / "image.tif")
    keep(other, RED)
    save(other, path := folder / "work.hws")
    again = new_window(path)
    answer(again, "Restore")
    click(again, "Save")
    assert "holds other work" in notice(again) and len(hws.read_work(path).objects) == 1
    answer(again, "Replace it")
    assert not hws.read_work(path).objects and hws.read_work(path).markers()[BLUE] == 3


def test_closing_asks_while_copies_cannot_be_written(
    window, open_plugin_dock, squares, unsaved_folder, monkeypatch
):
    unsaved_folder.parent.mkdir(exist_ok=True)
    unsaved_folder.write_text("a file, where a folder should be")
    window.add_image(squares)
    dock, asked = open_plugin_dock("Paint"), []
    calm(window)
    stroke(dock, 2, RED)
    cancel = QMessageBox.StandardButton.Cancel
    monkeypatch.setattr(QMessageBox, "warning", lambda *texts: asked.append(texts[2]) or cancel)
    main_window = dock.window()
    window.window.remove_dock_widget(dock)
    main_window.close()
    assert len(asked) == 1 and "not saved" in asked[0] and main_window.isVisible()


@pytest.mark.parametrize("kind", ["imported", "combined"])
def test_hierarchy_cut_and_ground_truth_reopen_as_they_were(new_window, folder, rng, qtbot, kind):
    def open_beside(dock, dock_class):
        qtbot.addWidget(other := dock_class(dock.viewer))
        settle(dock)
        return other

    image, bands = rng.random((30, 40)), np.indices((30, 40))[1] // 10
    tifffile.imwrite(folder / "noise.tif", image)
    savemat(
        folder / "noise.mat", {"groundTruth": np.array([[{"Segmentation": bands}] * 2], object)}
    )
    dock = new_window(folder / "noise.tif")
    add_in_sight(dock.viewer, mat_files.read_layers(str(folder / "noise.mat")))
    if kind == "imported":
        hws.write_ucm(
            folder / "ucm.mat", hws.build_hierarchy(hws.edge_weights(image.T.reshape(30, 40)))
        )
        add_in_sight(dock.viewer, mat_files.read_layers(str(folder / "ucm.mat")))
    else:
        compare = open_beside(dock, CompareDock)
        add_combination(compare, "mean", "WS-Dynamics", "WS-Area")
        choose_panel(compare, "Mean of Dynamics + Area")
        compare.toggle.click()
    cuts, scores = open_beside(dock, CutsDock), open_beside(dock, ScoresDock)
    scores.truth.tick([dock.viewer.layers["noise annotator 2"]])
    dock.work.merge_region((5, 5))
    stroke(dock, 2, (15, 20))
    save(dock, folder / "work.hws")

    again = new_window(folder / "work.hws")
    its_cuts, its_scores = open_beside(again, CutsDock), open_beside(again, ScoresDock)
    assert again.hierarchy.hierarchy.native.currentText() == dock.editor.builds.in_use.name
    assert its_cuts.slider.count.text() == cuts.slider.count.text()
    np.testing.assert_array_equal(again.work.cut.labels(), dock.work.cut.labels())
    assert [layer.name for layer in its_scores.truth.layers] == ["noise annotator 2"]
    assert its_scores.current.cut.values == scores.current.cut.values != {}
    for one in (dock, again):
        stroke(one, 1, (15, 26))
    assert state(again) == state(dock)


def test_work_on_one_channel_of_a_zarr_reopens_on_that_channel(
    tmp_path, squares, qtbot, monkeypatch
):
    def window_with(layers):
        viewer = ViewerModel()
        layers(viewer)
        qtbot.addWidget(dock := PaintDock(viewer))
        settle(dock)
        return viewer, dock

    def split(viewer):
        viewer.open(tmp_path / "two.zarr", channel_axis=0, plugin="napari")

    planes = np.stack([np.where(squares[..., 0] == 220, 200, 0), np.full((48, 64), 5)])
    zarr.save_array(tmp_path / "two.zarr", planes.astype(float))
    viewer, dock = window_with(split)
    dock.workspace.choose_image(viewer.layers[0])
    settle(dock)
    keep(dock, RED)
    save(dock, tmp_path / "work.hws")
    _viewer, again = window_with(split)
    open_with_button(again, tmp_path / "work.hws", monkeypatch)
    assert again.work.table() == dock.work.table() and again.work.table()[0]["mean intensity"] > 100


def test_another_lazy_array_of_the_same_name_and_shape_gets_no_work_unasked(
    viewer, open_dock, squares, tmp_path, monkeypatch
):
    viewer.add_image(dask.array.from_array(squares), name="x")
    dock = open_dock(PaintDock)
    keep(dock, RED)
    save(dock, tmp_path / "work.hws")
    viewer.layers.remove("x")
    viewer.add_image(dask.array.from_array(squares[:, ::-1]), name="x")
    open_with_button(dock, tmp_path / "work.hws", monkeypatch)
    assert not dock.work.kept and "Use this one" in dock.bar.notice.buttons


@pytest.mark.parametrize(
    "transform", [{"scale": (1, 1)}, {"rotate": 30, "shear": [0.2], "affine": np.diag([2, 3, 1])}]
)
def test_the_whole_transform_is_saved(new_window, squares, tmp_path, transform):
    hws.write_labels(tmp_path / "a.tif", squares[..., 0], spacing=0.5, unit="µm")
    dock = new_window(tmp_path / "a.tif")
    for name, value in transform.items():
        setattr(dock.viewer.layers[0], name, value)
    settle(dock)
    keep(dock, RED)
    save(dock, tmp_path / "work.hws")
    again = new_window(tmp_path / "work.hws")
    assert again.work.table()[0] == pytest.approx(dock.work.table()[0])
    for layer in again.viewer.layers:
        np.testing.assert_allclose(
            layer.data_to_world(RED), dock.viewer.layers[0].data_to_world(RED)
        )


def test_an_array_without_a_file_is_saved_with_its_work(viewer, open_dock, new_window, tmp_path):
    add_in_sight(viewer, opening.microscopy())
    dock = open_dock(PaintDock)
    keep(dock, (200, 200))
    save(dock, tmp_path / "work.hws")
    assert state(new_window(tmp_path / "work.hws")) == state(dock)
