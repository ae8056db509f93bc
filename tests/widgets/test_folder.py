"""Working through a folder in the Paint dock."""

import csv
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
import zarr
from folder_user import write_image
from napari.components import ViewerModel
from qtpy.QtGui import QCloseEvent
from qtpy.QtWidgets import QFileDialog, QMessageBox
from widgets.user import (
    answer,
    axis_rows,
    calm,
    choose_entry,
    click,
    close_docks,
    copies,
    go_to_frame,
    image_name,
    keep,
    layer_of,
    lit,
    notice,
    numbers,
    objects_dock,
    press,
    save,
    settle,
    status,
    stroke,
    type_size,
    until,
)

import napari_hws as hws
from napari_hws.annotation import builds
from napari_hws.annotation.folder import Folder
from napari_hws.batch import export_many
from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.compat.window import MainWindow
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene.mat_files import label_file


@pytest.fixture
def plate(tmp_path, squares):
    (plate := tmp_path / "plate <b>").mkdir()
    for number in 1, 2, 10, 11:
        tifffile.imwrite(plate / f"well{number}.tif", squares + np.uint8(number))
    return plate


@pytest.fixture
def start(qtbot):
    """`start(folder)` is the Paint dock of a new viewer, after the last one has been closed."""
    docks = []

    def start(folder):
        for dock, _ in docks:
            close_docks(dock)
        viewer = ViewerModel()
        docks.append((dock := PaintDock(viewer), viewer))
        qtbot.addWidget(dock)
        dock.open_folder(folder)
        settle(dock)
        return dock

    yield start
    close_docks(docks[-1][0])


def turn(dock, key="PageDown"):
    """Press a key that goes to another image, and return the name of the one that is then open."""
    assert press(dock.viewer, key)
    settle(dock)
    return image_name(dock)


def listed(dock):
    box = objects_dock(dock).folder.images.native
    return [box.itemText(index).split("  ")[1] for index in range(box.count())]


def export_folder(dock, out, format):
    choose_entry(dock, format)
    objects_dock(dock).export.export_folder(out)
    settle(dock)


def exported_areas(dock, out):
    export_folder(dock, out, "Table")
    with (out / "objects.csv").open(encoding="utf-8-sig") as file:
        return [float(row["area (µm²)"]) for row in csv.DictReader(file)]


def test_leaving_an_image_saves_it_and_the_next_gets_its_settings_and_classes(start, plate):
    dock = start(plate)
    n_layers = len(dock.viewer.layers)
    dock.work.change(gradient="lab", hierarchy="area", channels=(0, 2))
    dock.work.add_class("red")
    type_size(dock, "2", "nm")
    keep(dock, (20, 20))
    stroke(dock, 3, (20, 45))
    assert turn(dock, "Y") == "well2" and len(dock.viewer.layers) == n_layers
    work = dock.work
    assert not work.editor.contents and dock.brushes.number.value == 2 and not copies(dock)
    assert (work.settings.hierarchy, work.view.channels, work.editor.source.unit) == (
        "area",
        (0, 2),
        "nm",
    )
    assert dock.workspace.image.data[0, 0, 0] == 22
    keep(dock, (20, 20))
    work.change_class("red", "crimson")
    assert turn(dock, "PageUp") == "well1"
    assert listed(dock) == ["✓ well1", "well2", "well10", "well11"]
    rows = dock.work.table()
    assert [(row["class"], row["area (nm²)"]) for row in rows] == [("crimson", 1920)] * 2
    assert hws.read_work(plate / "well2.hws").labels()[20, 20] == 2


def test_the_next_image_is_ready_before_it_is_asked_for(start, plate, monkeypatch):
    dock = start(plate)
    read = []
    monkeypatch.setattr(builds, "read_picture", read.append)
    assert turn(dock) == "well2" and dock.editor.results.is_ready and not read


def test_a_folder_reopens_where_the_user_stopped_with_its_marks_and_classes(start, plate):
    dock = start(plate)
    dock.work.add_class("red")
    click(dock, "Done (Y)")  # it has no objects
    turn(dock), turn(dock)
    keep(dock, (20, 20))
    dock = start(plate)
    assert image_name(dock) == "well10" and not notice(dock) and len(dock.work.kept) == 1
    assert listed(dock) == ["✓ well1", "well2", "well10", "well11"]
    assert [one.name for one in dock.work.classes] == ["red"]
    export_folder(dock, plate / "masks", "Masks")
    assert [hws.read_image(plate / f"masks/well{n}.png").data.max() for n in (1, 10)] == [0, 255]


def test_closing_the_window_saves(window, open_plugin_dock, plate):
    dock = open_plugin_dock("Paint")
    dock.open_folder(plate)
    until(lambda: dock.workspace.hierarchy is not None)
    dock.work.draw((3, 3), 5)
    dock.window().findChild(MainWindow).eventFilter(None, QCloseEvent())
    assert hws.read_work(plate / "well1.hws").labels()[3, 3] == 5


def test_a_bad_file_is_named_and_skipped(start, plate):
    (plate / "well2.tif").write_text("no image")
    tifffile.imwrite(plate / "well10.tif", np.zeros((2, 3, 9, 9), np.uint16), imagej=True)
    dock = start(plate)
    assert turn(dock) == "well10" and "well2.tif" in notice(dock)
    assert turn(dock) == turn(dock) == "well11" and "beyond the last" in status(dock)
    assert listed(dock)[1] == "✗ well2" and len(dock.viewer.layers) == 5


def test_labels_beside_an_image_are_imported_as_its_first_objects(start, plate, squares):
    hws.write_labels(plate / "well1_cp_masks.png", squares[..., 0] > 99)
    dock = start(plate)
    assert len(listed(dock)) == 4 and numbers(dock) == [1]


def test_a_read_only_folder_asks_once_where_its_work_should_go(start, plate, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "work").mkdir()
    answers = [str(elsewhere)]
    monkeypatch.setattr(
        "napari_hws.widgets.controls.workspace_widget.is_writable", lambda one: one != plate
    )
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: answers.pop())
    dock = start(plate)
    keep(dock, (20, 20))
    turn(dock)
    assert image_name(start(plate)) == "well2"
    assert (elsewhere / "well1.hws").exists() and len(list(plate.iterdir())) == 4


def test_work_that_another_window_saved_is_not_replaced_unasked(start, plate):
    dock = start(plate)
    other = hws.Annotation.open(plate / "well1.tif")
    other.draw((3, 3))
    other.save(plate / "well1.hws")
    keep(dock, (20, 20))
    assert turn(dock) == "well1" and hws.read_work(plate / "well1.hws").labels()[3, 3]
    answer(dock, "Replace it")
    assert turn(dock) == "well2"


def test_work_on_an_earlier_image_of_the_name_is_asked_about(start, plate, squares):
    keep(dock := start(plate), (20, 20))
    close_docks(dock)
    tifffile.imwrite(plate / "well1.tif", squares[::-1] // 2)
    dock = start(plate)
    assert not dock.work.kept and "another image" in notice(dock)
    assert turn(dock) == "well2" and hws.read_work(plate / "well1.hws").objects


def test_an_export_goes_on_while_the_user_does_and_leaves_out_what_is_not_done(
    start, plate, monkeypatch
):
    dock = start(plate)
    keep(dock, (20, 20))
    turn(dock)
    for _ in "on", "off":
        click(dock, "Done (Y)")
    has_begun, may_go_on, read = Event(), Event(), export_many.read_work
    monkeypatch.setattr(
        export_many, "read_work", lambda path: (has_begun.set(), may_go_on.wait(9), read(path))[-1]
    )
    objects_dock(dock).export.export_folder(plate / "out")
    until(has_begun.is_set)
    press(dock.viewer, "PageDown")
    until(lambda: image_name(dock) == "well10")
    may_go_on.set()
    settle(dock)
    assert [path.name for path in (plate / "out").iterdir()] == ["well1.tif"]


def test_quick_keys_keep_the_undo_history_and_stop_at_the_last_image(start, plate):
    dock = start(plate)
    keep(dock, (20, 20))
    press(dock.viewer, "PageDown")
    assert turn(dock, "PageUp") == "well1" and len(dock.editor.history.past) == 2
    for _ in range(6):
        press(dock.viewer, "PageDown")
    click(dock, "Done (Y)")
    assert image_name(dock) == "well11"


def test_work_that_was_saved_elsewhere_is_also_saved_in_the_folder(start, plate, tmp_path):
    keep(dock := start(plate), (20, 20))
    save(dock, tmp_path / "copy.hws")
    assert turn(dock) == "well2" and hws.read_work(plate / "well1.hws").labels()[20, 20] == 2


def test_a_finished_folder_with_a_bad_last_file_opens(start, plate):
    (plate / "well11.tif").write_text("no image")
    dock = start(plate)
    for _ in range(3):
        turn(dock, "Y")
    dock = start(plate)
    assert image_name(dock) == "well10" and "well11.tif" in notice(dock)


def test_labels_beside_an_image_get_no_class_and_say_if_they_do_not_fit(start, plate, squares):
    hws.write_labels(plate / "well2_masks.png", squares[..., 0] > 99)
    hws.write_labels(plate / "well10_masks.png", np.eye(5, dtype=int))
    dock = start(plate)
    dock.work.add_class("rare")
    turn(dock)
    assert [row["class"] for row in dock.work.table()] == [""]
    assert "rare" in objects_dock(dock).classes.classes.native.currentText()
    assert turn(dock) == "well10" and "(5, 5)" in status(dock)


@pytest.mark.parametrize("key", ["T", "W"])
def test_a_stroke_does_not_go_on_into_the_next_image(start, plate, key):
    dock = start(plate)
    layer = layer_of(dock, "markers")
    press(dock.viewer, key)
    label, event = layer.selected_label, SimpleNamespace(type="mouse_press", button=1)
    next(button := layer.mouse_drag_callbacks[0](layer, event))
    turn(dock)
    stroke(dock, label, (20, 20))
    event.type = "mouse_release"
    list(button)
    settle(dock)
    assert not dock.editor.contents and not layer.data.any()
    stroke(dock, 2, (20, 20))
    assert dock.work.markers[20, 20] == 2


def test_a_brush_that_is_put_down_stays_down(start, plate):
    click(dock := start(plate), "Select")
    assert turn(dock) == "well2" and lit(dock) == ["Select"]


def test_another_folder_opens_just_after_a_bad_file(start, plate, tmp_path, squares, caplog):
    (plate / "well1.tif").write_text("no image")
    tifffile.imwrite(tmp_path / "other.tif", squares)
    (dock := start(plate)).open_folder(tmp_path)
    settle(dock)
    assert listed(dock) == ["other"] and not notice(dock) and not caplog.records


@pytest.mark.parametrize("is_same", [True, False])
def test_an_edit_while_a_folder_opens_is_saved(start, plate, tmp_path, squares, is_same):
    tifffile.imwrite(tmp_path / "other.tif", squares)
    dock = start(plate)
    work, folder = dock.work, dock.workspace.folder.folder
    dock.open_folder(plate if is_same else tmp_path)
    dock.workspace.folder.changed.connect(
        lambda: dock.workspace.folder.folder is folder or work.kept or work.draw((3, 3), 5)
    )
    settle(dock)
    assert turn(dock) == ("well2" if is_same else "other")
    assert hws.read_work(plate / "well1.hws").labels()[3, 3] == 5


def test_a_truth_and_a_hierarchy_are_not_offered_for_the_next_image(start, plate, squares):
    dock = start(plate)
    workspace, truth = dock.workspace, plate.parent / "truth.tif"
    workspace.truth.read_for("scores")
    tifffile.imwrite(truth, squares[..., 0])
    [(data, options, _)] = label_file(str(truth))
    layer = dock.viewer.add_labels(data, **options)
    tree = hws.build_hierarchy(hws.edge_weights(squares, "rgb", -1), "area")
    mine = hws.add_hierarchy(tree, "mine", dock.viewer)
    mine.visible = True
    settle(dock)

    def in_use():
        return workspace.truth.layers, workspace.hierarchy_layers.offered()

    assert in_use() == ([layer], [mine])
    assert turn(dock) == "well2" and in_use() == ([], []) and not mine.visible
    assert turn(dock, "PageUp") == "well1" and in_use() == ([layer], [mine])


def test_coming_back_to_an_image_does_not_add_its_truth_again(start, plate, squares):
    dock = start(plate)
    truth, layer = dock.workspace.truth, dock.viewer.add_labels(squares[..., 0] // 100, name="true")
    truth.read_for("scores")
    truth.tick([layer])
    dock.work.draw((3, 3), 5)
    assert turn(dock) == "well2" and turn(dock, "PageUp") == "well1"
    assert truth.layers == truth.offered == [layer]


def test_compare_stays_on_from_image_to_image(start, plate, squares, qtbot):
    tifffile.imwrite(plate / "well10.tif", squares[:30, :, 0])
    dock = start(plate)
    qtbot.addWidget(compare := CompareDock(dock.viewer))
    for row in compare.panels.rows[:4]:
        row.remove.click()
    compare.take_first_tool()
    compare.on_shown()
    settle(dock)
    [panel], comparison = compare.canvas.layers, compare.comparison
    for name, is_alike in ("well2", True), ("well10", False):
        assert turn(dock) == name and dock.viewer.canvas.grid.enabled
        assert comparison.built(comparison.panels[0]).tree is dock.workspace.hierarchy
        assert (compare.canvas.layers == [panel]) == is_alike and not dock.workspace.image.visible
        np.testing.assert_array_equal(
            dock.viewer.layers["Original"].data.shape[:2], dock.work.view.shape
        )
    compare.shut()
    assert dock.workspace.image.visible and dock.viewer.scene.camera.center[-2:] == (14.5, 31.5)


def test_page_down_steps_whichever_control_has_the_focus(window, open_plugin_dock, mouse, plate):
    dock = open_plugin_dock("Paint")
    dock.open_folder(plate)
    settle(dock)
    calm(window)
    for control, name in (dock.brushes.size_slider.native, "well2"), (dock.brushes.keep, "well10"):
        mouse.click(control)
        mouse.key("Next")
        settle(dock)
        assert image_name(dock) == name


def test_an_import_that_was_undone_does_not_come_back(start, plate, squares):
    hws.write_labels(plate / "well1_masks.png", squares[..., 0] > 100)
    dock = start(plate)
    assert len(dock.work.kept) == 1
    dock.work.undo()
    turn(dock)
    assert turn(dock, "PageUp") == "well1" and not dock.work.kept


def test_the_open_image_is_recorded_at_once_so_that_a_crash_returns_to_it(start, plate):
    dock = start(plate)
    assert turn(dock) == "well2"
    folder = Folder(plate)
    assert folder.images[folder.first].name == "well2"


def test_hidden_layers_do_not_keep_the_last_images_slices(start, tmp_path, rng):
    for name, depth in ("a", 9), ("b", 5):
        pixels = rng.integers(200, size=(depth, 2, 20, 20), dtype=np.uint8)
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels, imagej=True, metadata={"axes": "ZCYX"})
    dock = start(tmp_path)
    for name in "Channel 1", "outlines":
        dock.viewer.layers[name].visible = False
    turn(dock)
    dock.viewer.layers["Channel 1"].visible = True
    settle(dock)
    assert dock.viewer.dims.nsteps[0] == 5


def test_only_the_user_marks_an_image_done_and_the_export_names_the_others(start, plate):
    dock = start(plate)
    dock.work.detect()
    settle(dock)
    assert numbers(dock) and turn(dock) == "well2"
    assert turn(dock, "Y") == "well10"  # the user says that well2 has no objects
    click(dock, "Save")
    assert listed(dock) == ["well1", "✓ well2", "well10", "well11"]
    export_folder(dock, plate / "out", "Labels")
    assert sorted(path.name for path in (plate / "out").iterdir()) == ["well1.tif", "well2.tif"]
    assert "Exported, but not marked done (1): well1." in status(dock)
    assert "Left out, with no objects and not marked done (1): well10." in status(dock)


def test_the_key_for_done_marks_nothing_while_another_image_is_in_sight(start, plate, squares):
    dock = start(plate)
    dock.viewer.add_image(squares[::-1], name="other")
    settle(dock)
    assert turn(dock, "Y") == "other" and listed(dock)[0] == "well1"


@pytest.mark.parametrize("act", [turn, lambda dock: click(dock, "Save")], ids=["key", "button"])
def test_a_renamed_folder_is_asked_for_and_never_made_again(start, plate, monkeypatch, act):
    dock = start(plate)
    dock.work.add_class("red")
    keep(dock, (20, 20))
    renamed = plate.rename(plate.with_name("renamed"))
    act(dock)
    assert "is no longer there" in notice(dock) and image_name(dock) == "well1"
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(renamed))
    answer(dock, "Find the folder...")
    assert not notice(dock) and numbers(dock) == [2] and not copies(dock)
    assert turn(dock) == "well2" and [one.name for one in dock.work.classes] == ["red"]
    assert hws.Annotation.open(renamed / "well1.hws").objects[20, 20] == 2 and not plate.exists()


def test_closing_after_a_folder_was_renamed_leaves_the_work_to_restore(start, plate):
    keep(start(plate), (20, 20))
    dock = start(plate.rename(plate.with_name("renamed")))
    answer(dock, "Restore")
    assert numbers(dock) == [2] and not plate.exists()


def test_another_folder_opens_when_the_open_one_has_gone(start, plate, tmp_path, squares):
    write_image(tmp_path / "other" / "well1.tif", 5)
    keep(dock := start(plate), (20, 20))
    work = dock.work
    plate.rename(plate.with_name("renamed"))
    dock.open_folder(tmp_path / "other")
    settle(dock)
    assert listed(dock) == ["well1"] and not numbers(dock) and not notice(dock)
    assert work.kept and copies(dock) and not (tmp_path / "other" / "well1.hws").exists()


@pytest.mark.parametrize(("reply", "first_area"), [("Correct them", 4), ("Leave them", 1 / 16)])
def test_a_typed_size_holds_for_files_that_state_the_same_size(start, tmp_path, reply, first_area):
    for number, size in enumerate([1, 1, 1, 3, 1]):
        write_image(tmp_path / "plate" / f"w{number}.tif", number, size)
    dock = start(tmp_path / "plate")
    for number in range(5):
        dock.work.draw((1, 1))
        if number == 1:
            type_size(dock, "0.25")
            assert "all files of the folder" in status(dock) and not notice(dock)
        turn(dock)
    assert exported_areas(dock, tmp_path / "a") == pytest.approx([1 / 16] * 3 + [9, 1 / 16])
    type_size(dock, "2")
    assert "0.25 µm" in notice(dock)
    answer(dock, reply)
    areas = exported_areas(dock, tmp_path / "b")
    assert areas[1:] == pytest.approx([first_area, first_area, 9, 4]) and not notice(dock)


def test_an_image_that_another_window_saved_after_it_was_prepared_opens_with_that_work(
    start, plate
):
    dock = start(plate)
    other = hws.Annotation.open(plate / "well2.tif")
    other.draw((3, 3), 7)
    other.save(plate / "well2.hws")
    assert turn(dock) == "well2" and numbers(dock) == [7]


def test_a_faulty_record_is_named_with_its_line_and_the_work_is_still_saved(start, plate):
    dock = start(plate)
    record, faulty = plate / "napari-hws-folder.json", '{\n"done": [\n"well2",]}'
    record.write_text(faulty)
    keep(dock, (20, 20))
    assert turn(dock) == "well1" and "line 3" in status(dock)
    assert hws.read_work(plate / "well1.hws").objects
    assert "line 3" in status(start(plate)) and record.read_text() == faulty


def test_the_next_image_fills_the_view_at_its_typed_size(start, plate):
    dock = start(plate)
    type_size(dock, "0.25")
    camera = dock.viewer.scene.camera
    fitted = camera.zoom, *camera.center
    assert turn(dock) == "well2" and (camera.zoom, *camera.center) == pytest.approx(fitted)


def test_restoring_older_work_does_not_take_the_folders_classes_and_sets_back(
    start, plate, new_window
):
    keep(crashed := new_window(plate / "well2.tif"), (20, 20))
    crashed.viewer.layers.clear()
    dock = start(plate)
    dock.work.add_class("red")
    dock.work.rename_set("nuclei")
    turn(dock)
    answer(dock, "Restore")
    for _ in "on the restored image", "on the next":
        assert [one.name for one in dock.work.classes] == ["red"]
        assert list(dock.work.sets) == ["nuclei"]
        turn(dock)
    assert hws.read_work(plate / "well2.hws").sets["nuclei"]


def test_removing_a_class_from_a_folder_is_asked_about_first(start, plate, monkeypatch):
    dock = start(plate)
    dock.work.add_class("red")
    for reply, n_classes in (QMessageBox.StandardButton.No, 1), (QMessageBox.StandardButton.Yes, 0):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, reply=reply: reply)
        choose_entry(dock, "Delete")
        assert len(dock.work.classes) == n_classes


def test_cells_that_are_painted_outside_the_crop_are_exported_with_their_class(
    start, plate, tmp_path
):
    dock = start(plate)
    dock.work.add_class("red")
    stroke(dock, 2, (20, 20))
    stroke(dock, 3, (20, 45))
    dock.work.change(crop=((0, 48), (0, 32)))
    turn(dock, "Y")
    dock.work.add_class("blue")
    turn(dock, "PageUp")
    export_folder(dock, tmp_path / "out", "Table")
    with (tmp_path / "out" / "objects.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["number"], row["class"], row["pixels"]) for row in csv.DictReader(file)]
    assert rows == [("2", "red", "480"), ("3", "red", "480")]


def test_work_that_is_opened_by_itself_has_its_folders_classes_and_size(start, plate, new_window):
    dock = start(plate)
    dock.work.add_class("red")
    keep(dock, (20, 20))
    turn(dock)
    dock.work.change_class("red", "crimson")
    type_size(dock, "2", "nm")
    turn(dock)
    alone = new_window(plate / "well1.hws")
    assert [(row["class"], row["area (nm²)"]) for row in alone.work.table()] == [("crimson", 1920)]
    assert "its folder's classes" in notice(alone)


def test_the_list_has_room_for_the_name_of_a_plates_image(window, open_plugin_dock, plate):
    dock = open_plugin_dock("Paint")
    dock.open_folder(plate)
    settle(dock)
    calm(window)
    box, arrow = objects_dock(dock).folder.images.native, 30
    assert box.width() - arrow > box.fontMetrics().horizontalAdvance("12/96  ✓ plate-A-12-0")


def test_a_lazy_movie_whose_folder_is_renamed_says_so_and_is_saved(
    window, open_plugin_dock, mouse, plate, squares
):
    group = zarr.open_group(plate / "movie.zarr", mode="w", zarr_format=2)
    group.create_array("0", data=np.stack([squares[..., 0]] * 5), chunks=(1, 48, 64))
    axes = [{"name": "t", "type": "time"}, *({"name": one, "type": "space"} for one in "yx")]
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [{"path": "0"}]}]
    dock = open_plugin_dock("Paint")
    window.open(plate / "movie.zarr", plugin="napari-hws")
    settle(dock)
    keep(dock, (0, 20, 20))
    calm(window)
    renamed = plate.rename(plate.with_name("renamed"))
    with pytest.raises(hws.InputError, match="renamed"):  # napari shows this as a notification
        dock.viewer.dims.set_current_step(0, 4)
    mouse.drag((20, 45), (25, 45), (30, 45))
    settle(dock)
    assert "movie.zarr: it has been moved" in status(dock)
    save(dock, renamed / "movie.hws")
    assert hws.Annotation.open(renamed / "movie.hws").table()[0]["mean intensity"] == 220


def test_deleting_a_cell_of_a_plain_movie_leaves_those_of_the_other_frames(start, tmp_path):
    masks = np.zeros((10, 30, 120), np.uint8)
    for frame, own in enumerate(masks):
        own[5:12, 10 * frame : 10 * frame + 8] = 1
    tifffile.imwrite(tmp_path / "m.tif", 100 * masks + 9)
    tifffile.imwrite(tmp_path / "m_cp_masks.tif", masks)
    dock = start(tmp_path)
    axis_rows(dock)[0].role.value = "time"
    go_to_frame(dock, 0)
    assert press(dock.viewer, "O") and press(dock.viewer, "Delete")
    settle(dock)
    assert [row["frame"] for row in dock.work.table()] == [*range(1, 10)]
    masks[0] = 0
    np.testing.assert_array_equal(dock.viewer.layers["objects"].data, masks)
