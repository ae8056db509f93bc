"""Ways in which work was lost, or went to the wrong place, in the window."""

from functools import partial

import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog, QMessageBox
from scipy.io import savemat
from widgets.user import (
    answer,
    calm,
    copies,
    keep,
    notice,
    press,
    save,
    settle,
    state,
    stroke,
    until,
)

import napari_hws as hws
from napari_hws.annotation import whole_results
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.compare.cells import combined_cell
from napari_hws.widgets.cuts import CutsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scores import ScoresDock
from napari_hws.widgets.viewer import mat_files, opening
from napari_hws.widgets.viewer.keys import UNDO
from napari_hws.widgets.viewer.sight import add_in_sight

RED, BLUE = (20, 18), (20, 46)


@pytest.fixture
def dock(new_window, folder):
    return new_window(folder / "image.tif")


def numbers(dock):
    return [kept.number for kept in dock.work.kept]


def open_with_button(dock, path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    dock.chooser.openers[0].click()
    settle(dock)


def test_undo_counts_while_the_markers_are_hidden(dock):
    stroke(dock, 2, RED)
    stroke(dock, 3, BLUE)
    dock.viewer.layers["markers"].visible = False
    dock.objects.undo.click()
    dock.brushes.keep.click()
    assert numbers(dock) == [2] and not dock.work.objects[BLUE]


def test_opening_is_not_an_undo_step(dock, new_window, folder):
    keep(dock, RED)
    save(dock, folder / "work.hws")
    again = new_window(folder / "work.hws")
    press(again.viewer, UNDO)
    stroke(again, 3, BLUE)
    again.objects.files.save.click()
    settle(again)
    saved = hws.read_work(folder / "work.hws")
    assert [kept.number for kept in saved.objects] == [2] and saved.markers()[BLUE] == 3


def test_undo_takes_back_the_last_edit_after_a_crop(dock):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    dock.source.axes[0].start.value = 4
    settle(dock)
    press(dock.viewer, UNDO)
    assert numbers(dock) == [2] and not dock.viewer.layers["markers"].data.any()


def test_a_time_point_that_failed_is_not_taken_for_empty(
    viewer, open_dock, squares, tmp_path, monkeypatch
):
    def short_of_memory(tree, picture, settings):
        if picture.data[0, 0, 0] == 21:
            raise MemoryError
        return start_live(tree, picture, settings)

    viewer.add_image(np.stack([squares, squares + 1]), axis_labels=tuple("tyx"), rgb=True)
    viewer.dims.set_point(0, 0)
    dock, start_live = open_dock(PaintDock), whole_results.start_live
    for time_point in (0, 1):
        stroke(dock, 2, (time_point, *RED))
    with monkeypatch.context() as patch:
        patch.setattr(whole_results, "start_live", short_of_memory)
        dock.method.method.value = "refined"
        settle(dock)
    assert dock.work.status.is_problem and "time point 1" in dock.work.status.text
    with pytest.raises(hws.InputError, match=r"time point 1: .*memory"):
        dock.work.export(tmp_path / "labels.tif")
    dock.status_line.resume.click()
    settle(dock)
    dock.work.export(tmp_path / "labels.tif")
    settle(dock)
    assert tifffile.imread(tmp_path / "labels.tif")[:, *RED].tolist() == [2, 2]


@pytest.mark.parametrize("first_shape", [(48, 64), (5, 48, 64)])
def test_a_stroke_goes_to_the_image_in_sight(
    new_window, squares, tmp_path, monkeypatch, first_shape
):
    axes = {"axes": "TYX"[-len(first_shape) :]}
    first = np.broadcast_to(squares[..., 0], first_shape)
    tifffile.imwrite(tmp_path / "first.tif", first, imagej=True, metadata=axes)
    tifffile.imwrite(tmp_path / "second.tif", squares[..., 2])
    dock = new_window(tmp_path / "first.tif")
    layers, first_work = dock.viewer.layers, dock.work
    keep(dock, (*dock.work.view.time_point, *RED))
    open_with_button(dock, tmp_path / "second.tif", monkeypatch)
    stroke(dock, 2, BLUE)
    assert dock.workspace.image.name == "second" and dock.work.markers[BLUE] == 2
    assert not first_work.contents.strokes and layers.index("markers") > layers.index("second")
    for act, name in (
        (partial(setattr, layers["second"], "visible", False), "first"),
        (partial(setattr, layers["second"], "visible", True), "second"),
        (lambda: layers.move(layers.index("first"), len(layers)), "first"),
        (partial(dock.chooser.choice.native.setCurrentText, "second"), "second"),
    ):
        act()
        settle(dock)
        assert dock.workspace.image.name == dock.chooser.choice.native.currentText() == name
        assert layers.index("markers") > layers.index("result") > layers.index(name)
    assert layers.index("second") > layers.index("first")


def test_nothing_passes_between_images(dock, squares):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    dock.hierarchy.sigma.value = 2
    dock.brushes.background.click()
    settle(dock)
    before, markers = state(dock), dock.viewer.layers["markers"]
    dock.viewer.add_image(squares[::-1], name="other")
    settle(dock)
    assert (
        not markers.data.any()
        and not dock.work.kept
        and not dock.viewer.layers["objects"].data.any()
    )
    assert markers.selected_label == 2 and dock.work.settings.sigma is None
    press(dock.viewer, UNDO)
    dock.chooser.choice.native.setCurrentText("image")
    settle(dock)
    assert state(dock) == before and markers.selected_label == 3


def test_a_second_window_does_not_save_over_the_first(dock, new_window, folder, monkeypatch):
    save(dock, path := folder / "work.hws")
    other = new_window(path)
    keep(dock, RED)
    keep(dock, BLUE)
    save(dock, path)
    keep(other, RED)
    other.objects.files.save.click()
    settle(other)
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
    dock.shut()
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
    again.objects.files.save.click()
    settle(again)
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


@pytest.mark.parametrize("how", ["assign", "refresh"])
def test_the_table_and_the_hierarchy_follow_edited_pixels(
    viewer, open_dock, squares, tmp_path, how
):
    layer = viewer.add_image(squares[..., 0].copy())
    dock = open_dock(PaintDock)
    dock.hierarchy.gradient.value = "rgb"
    settle(dock)
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    layer.data[12:36, 50:56] = 20
    if how == "assign":
        layer.data -= 20
    else:
        layer.data[...] -= 20
        layer.refresh()
    settle(dock)
    assert dock.objects.table.content.rows[0].cells["mean intensity"] == 200
    assert [(r["mean intensity"], r["pixels"]) for r in dock.work.table()] == [
        (200, 480),
        (20, 336),
    ]
    tree = dock.workspace.hierarchy
    layer.refresh()
    settle(dock)
    assert dock.workspace.hierarchy is tree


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
        comparison = open_beside(dock, CompareDock).comparison
        comparison.start()
        comparison.add(cell := combined_cell(comparison.cells[1:3], "mean"))
        settle(dock)
        comparison.make_working(cell)
        comparison.stop()
    cuts, scores = open_beside(dock, CutsDock), open_beside(dock, ScoresDock)
    scores.truth.tick([dock.viewer.layers["noise annotator 2"]])
    dock.work.merge_region((5, 5))
    stroke(dock, 2, (15, 20))
    save(dock, folder / "work.hws")

    again = new_window(folder / "work.hws")
    its_cuts, its_scores = open_beside(again, CutsDock), open_beside(again, ScoresDock)
    assert again.hierarchy.hierarchy.native.currentText() == dock.work.builds.in_use.name
    assert its_cuts.slider.count.text() == cuts.slider.count.text()
    np.testing.assert_array_equal(again.work.cut.labels(), dock.work.cut.labels())
    assert [layer.name for layer in its_scores.truth.layers] == ["noise annotator 2"]
    assert its_scores.current.cut.values == scores.current.cut.values != {}
    for one in (dock, again):
        stroke(one, 1, (15, 26))
    assert state(again) == state(dock)


def test_work_on_one_channel_of_a_zarr_reopens_on_that_channel(tmp_path, squares, qtbot):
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
    again.workspace.reopening.open(tmp_path / "work.hws")
    settle(again)
    assert again.work.table() == dock.work.table() and again.work.table()[0]["mean intensity"] > 100


def test_another_lazy_array_of_the_same_name_and_shape_gets_no_work_unasked(
    viewer, open_dock, squares, tmp_path
):
    viewer.add_image(dask.array.from_array(squares), name="x")
    dock = open_dock(PaintDock)
    keep(dock, RED)
    save(dock, tmp_path / "work.hws")
    viewer.layers.remove("x")
    viewer.add_image(dask.array.from_array(squares[:, ::-1]), name="x")
    dock.workspace.reopening.open(tmp_path / "work.hws")
    settle(dock)
    assert not dock.work.kept and "Use this one" in dock.notice.buttons


def test_keys_act_after_using_the_image_list(window, open_plugin_dock, mouse, squares):
    for name in ("tall", "the other"):
        window.add_image(squares, name=name)
    dock = open_plugin_dock("Paint")
    calm(window)
    mouse.click(box := dock.chooser.choice.native)
    until(box.view().isVisible)
    mouse.send("key", "Up", "Return")
    settle(dock)
    mouse.key("t")
    assert dock.workspace.image.name == "tall" and window.layers["markers"].selected_label == 1


def test_the_brush_keys_act_in_compare_before_paint_was_open(viewer, open_dock, squares):
    viewer.add_image(squares)
    dock = open_dock(CompareDock)
    dock.toggle.click()
    dock.brushes.object.click()
    settle(dock)
    assert press(viewer, "T") and viewer.layers["markers"].selected_label == 1


@pytest.mark.parametrize("style", ["outlines", "mean"])
def test_the_systems_undo_key_acts_in_cuts(viewer, open_dock, squares, style):
    viewer.add_image(squares)
    dock = open_dock(CutsDock)
    dock.view.value = style
    settle(dock)
    dock.hand.merge.click()
    dock.hand.click_at(RED)
    assert dock.work.cut.by_hand and viewer.layers.selection.active.name == "cut"
    assert press(viewer, UNDO) and not dock.work.cut.by_hand


def test_a_stroke_counts_while_its_slice_loads(dock):
    markers = dock.viewer.layers["markers"]
    markers._slicing_state._set_loaded(False)  # as with NAPARI_ASYNC=1
    stroke(dock, 2, RED)
    assert dock.work.result[12:36, 8:28].all()
    markers.paint(BLUE, 3)
    settle(dock)
    assert dock.work.markers[BLUE] == 3


@pytest.mark.parametrize("name", ["objects", "result"])
def test_a_converted_layer_cannot_show_what_the_export_lacks(dock, name):
    keep(dock, RED)
    stroke(dock, 3, BLUE)
    layer = dock.viewer.layers[name]
    layer.data = layer.data.astype(np.int32)
    layer.fill(RED if name == "objects" else BLUE, 0)
    settle(dock)
    assert not layer.editable
    np.testing.assert_array_equal(layer.data, getattr(dock.work, name))
    assert [row["pixels"] for row in dock.work.table()] == [480, 480]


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


def test_hiding_a_channel_leaves_the_work_where_it_is_and_a_covering_image_says_so(
    viewer, open_dock, squares
):
    viewer.add_image(squares, channel_axis=-1, name=["r", "g", "b"])
    dock = open_dock(PaintDock)
    keep(dock, BLUE)
    for is_visible in (False, True):
        viewer.layers["b"].visible = is_visible
        settle(dock)
        assert dock.workspace.image.name == "b" and numbers(dock) == [2]
    viewer.add_image(squares[..., 0], name="prediction")
    settle(dock)
    assert dock.workspace.image.name == "prediction" and 'work on "b" is kept' in notice(dock)


def test_a_step_in_time_measures_no_object_again(viewer, open_dock, squares):
    viewer.add_image(np.stack([squares] * 2), axis_labels=tuple("tyx"), rgb=True)
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)
    keep(dock, (0, *RED))
    [row] = dock.objects.table.content.rows
    viewer.dims.set_point(0, 1)
    dock.workspace.jobs.deliver()
    assert dock.work.view.time_point == (1,) and not dock.is_running("measure")
    assert dock.objects.table.content.rows == [row]
