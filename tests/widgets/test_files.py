"""Image files in the window: their stains, series, units and labels, and typed pixel sizes."""

from fnmatch import fnmatch

import numpy as np
import PIL.Image
import pytest
import tifffile
from napari.layers import Image, Labels
from npe2 import PluginManager
from numpy.testing import assert_allclose, assert_array_equal
from qtpy.QtCore import QMimeData, QPoint, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtWidgets import QApplication
from scipy import ndimage
from widgets.user import (
    axis_rows,
    calm,
    choose_entry,
    close_docks,
    image_summary,
    keep,
    save,
    settle,
    status,
    stroke,
    type_size,
)

import napari_hws as hws
from napari_hws.io.file_names import SUFFIXES, UNREAD
from napari_hws.widgets.controls.files import export_settings
from napari_hws.widgets.controls.pixel_size import sizes_in
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.reader import get_image_reader
from napari_hws.widgets.scene.opening import image_file

BOX = np.s_[1:4, 8:20, 12:28]


def flat(path, size=None, unit="µm"):
    """Write a dark image with a bright square of 20 x 20 pixels."""
    image = np.full((40, 60), 10, np.uint8)
    image[10:30, 10:30] = 200
    sizes = {
        f"PhysicalSize{axis}{key}": value
        for axis in "XY"
        for key, value in (("", size), ("Unit", unit))
    }
    tifffile.imwrite(path, image, ome=bool(size), metadata=sizes if size else None)
    return path


@pytest.fixture
def stack(tmp_path):
    """A stack with two stains and the axes ZCYX, as ImageJ saves it."""
    pixels = np.full((5, 2, 32, 40), 10, np.uint16)
    pixels[:, 0][BOX], pixels[:, 1][BOX] = 900, 300
    notes = {"axes": "ZCYX", "spacing": 2, "unit": "um", "Labels": ["GFP", "DAPI"] * 5}
    tifffile.imwrite(tmp_path / "stack.tif", pixels, imagej=True, resolution=(2, 2), metadata=notes)
    return tmp_path / "stack.tif"


def opened(dock, path):
    dock.open_image(path)
    settle(dock)
    return dock.workspace.image


def test_stains_are_one_image_in_their_own_colours(new_window, stack, tmp_path):
    dock = new_window(stack)
    green, blue = (dock.viewer.layers[name] for name in ("GFP", "DAPI"))
    assert [(one.colormap.name, one.contrast_limits) for one in (green, blue)] == [
        ("green", [10, 900]),
        ("blue", [10, 300]),
    ]
    assert (
        dock.bar.chooser.choice.current_choice == "stack"
        and len(dock.bar.chooser.choice.choices) == 1
    )
    green.visible = False
    keep(dock, (2, 12, 20))
    blue.scale = 4, 0.5, 0.5
    dock.viewer.layers.remove(green)
    settle(dock)
    [row] = dock.work.table()
    assert (row["mean intensity (GFP)"], row["mean intensity (DAPI)"]) == (900, 300)
    assert row["volume (µm³)"] == 3 * 12 * 16
    save(dock, tmp_path / "a.hws")
    again = new_window(tmp_path / "a.hws")
    assert again.work.table() == [row]
    assert {tuple(layer.scale) for layer in again.viewer.layers} == {(4, 0.5, 0.5)}


def test_stains_become_one_layer_when_their_axis_is_time(new_window, stack, tmp_path):
    dock = new_window(stack)
    keep(dock, (2, 12, 20))
    axis_rows(dock)[1].role.value = "time"
    settle(dock)
    save(dock, tmp_path / "a.hws")
    for one in dock, new_window(tmp_path / "a.hws"):
        assert [layer.data.shape for layer in one.workspace.viewer.layers] == [
            (5, 2, 32, 40),
            *[(5, 1, 32, 40)] * 4,  # our own layers hold the time point in sight
        ]
        assert (
            one.work.view == dock.work.view and one.work.view.time_point and len(one.work.kept) == 1
        )


def test_a_second_composite_does_not_mix_with_the_first(new_window, stack):
    dock = new_window(stack)
    first, work = dock.workspace.image, dock.work
    opened(dock, stack)
    assert dock.work is not work
    assert [one.visible for one in dock.viewer.layers if isinstance(one, Image)] == [0, 0, 1, 1]
    dock.workspace.choose_image(first)
    settle(dock)
    assert dock.work is work and first.visible and dock.viewer.layers["DAPI"].visible


def test_grey_saved_as_rgb_is_measured_as_grey(new_window, tmp_path):
    grey = tifffile.imread(flat(tmp_path / "a.tif")) // 5
    tifffile.imwrite(tmp_path / "b.tif", np.dstack([grey] * 3))
    dock = new_window(tmp_path / "b.tif")
    keep(dock, (20, 20))
    assert dock.workspace.image.contrast_limits == [2, 40] and "grey" in image_summary(dock)
    assert [v for key, v in dock.work.table()[0].items() if "mean" in key] == [40]


@pytest.mark.parametrize("other", [(200, "nm"), (None,)])
def test_files_in_other_units_can_both_be_painted(
    window, open_plugin_dock, mouse, tmp_path, other, monkeypatch
):
    monkeypatch.setattr("napari._vispy.canvas.show_warning", (warned := []).append)
    dock = open_plugin_dock("Paint")
    images = [
        opened(dock, flat(tmp_path / f"{n}.tif", *size)) for n, size in enumerate([(0.5,), other])
    ]
    areas = [("area (µm²)", 100), ("area (nm²)", 400 * 200**2) if other[0] else ("area (px²)", 400)]
    for image, (title, area) in zip(images, areas, strict=True):
        dock.workspace.choose_image(image)
        settle(dock)
        calm(window)
        assert window.layers.units == image.units
        mouse.drag(image.data_to_world((20, 20)))
        settle(dock)
        assert dock.work.markers[20, 20] and dock.work.table()[0][title] == pytest.approx(area)
    assert not warned
    close_docks(dock)
    assert (tuple(images[0].scale), str(images[0].units[0])) == ((0.5, 0.5), "micrometer")
    window.layers.clear()


@pytest.mark.parametrize("reader", ["napari", "napari-hws"])
def test_exported_labels_lie_on_their_object(viewer, open_dock, stack, tmp_path, reader):
    viewer.open(stack, plugin=reader)
    dock = open_dock(PaintDock)
    dock.work.paint((2, 12, 20), 2)
    settle(dock)
    dock.work.export(tmp_path / "labels.tif")
    settle(dock)
    [labels] = viewer.open(tmp_path / "labels.tif", plugin=reader, layer_type="labels")
    settle(dock)
    image = dock.workspace.image
    for z in range(5):
        for index in np.ndindex(image.data.shape[1:-2]):
            point = image.data_to_world((z, *index, 12, 20))
            assert labels.data[tuple(labels.world_to_data(point).round().astype(int))] == 2 * (
                0 < z < 4
            )


def test_our_labels_and_another_tools_open_as_labels_on_their_image(new_window, tmp_path):
    dock = new_window(flat(tmp_path / "a.tif", 0.5))
    image, labels = (
        dock.workspace.image,
        (tifffile.imread(tmp_path / "a.tif") > 99).astype(np.int32),
    )
    hws.write_labels(tmp_path / "ours.tif", labels, 0.5, "um")
    tifffile.imwrite(tmp_path / "theirs.tif", labels)
    for name in "ours", "theirs":
        assert opened(dock, tmp_path / f"{name}.tif") is image
        layer = dock.viewer.layers[name]
        assert isinstance(layer, Labels) and tuple(layer.scale) == (0.5, 0.5)


def test_a_series_is_chosen_in_the_dock_and_keeps_its_work(new_window, tmp_path):
    image = tifffile.imread(flat(tmp_path / "a.tif"))
    with tifffile.TiffWriter(tmp_path / "b.ome.tif") as file:
        for name, size in ("A1", 0.5), ("A2", 0.25):
            file.write(
                np.roll(image, int(8 * size)), metadata={"Name": name, "PhysicalSizeX": size}
            )
    dock = new_window(tmp_path / "b.ome.tif")
    assert [dock.bar.chooser.series.native.itemText(n) for n in (0, 1)] == ["A1", "A2"]
    first = dock.work
    choose_entry(dock, "A2")
    keep(dock, (20, 20))
    save(dock, tmp_path / "a.hws")
    assert dock.work.table()[0]["area (µm²)"] == 25
    assert hws.Annotation.open(tmp_path / "a.hws").table() == dock.work.table()
    choose_entry(dock, "A1")
    assert dock.work is first


@pytest.mark.parametrize(
    "name", ["pil_sample_cmyk.jpg", "Landscape_6.jpg", "movie.stk", "image-02.zarr"]
)
def test_naparis_open_gives_the_same_pixels_as_read_image(viewer, data, name):
    [layer] = viewer.open(data / "formats" / name, plugin="napari-hws")
    assert_array_equal(layer.data, hws.read_image(data / "formats" / name).data)


def test_a_drop_opens_an_int32_image_with_no_question(window, open_plugin_dock, mouse, tmp_path):
    image = tifffile.imread(flat(tmp_path / "a.tif")).astype(np.int32)
    tifffile.imwrite(tmp_path / "b.tif", image)
    dock, files = open_plugin_dock("Paint"), QMimeData()
    calm(window)
    files.setUrls([QUrl.fromLocalFile(str(tmp_path / "b.tif"))])
    how = Qt.DropAction.CopyAction, files, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in QDragEnterEvent(QPoint(9, 9), *how), QDropEvent(QPoint(9, 9).toPointF(), *how):
        QApplication.sendEvent(mouse.canvas, event)
    settle(dock)
    assert_array_equal(dock.workspace.image.data, image)


def test_the_reader_takes_our_formats_and_declines_the_rest(tmp_path):
    readers = PluginManager.instance().get_manifest("napari-hws").contributions.readers
    patterns = [pattern for reader in readers for pattern in reader.filename_patterns]
    lacking = [end for end in SUFFIXES if not any(fnmatch(f"a{end}", one) for one in patterns)]
    assert lacking == list(UNREAD)
    path = str(flat(tmp_path / "a.tif"))
    assert get_image_reader(path)
    assert not any(map(get_image_reader, (str(tmp_path), [path, path], "s3://bucket/a.zarr")))


def test_a_smoothed_copy_stays_on_its_image(viewer, open_dock, tmp_path):
    [image] = viewer.open(flat(tmp_path / "a.tif", 0.5), plugin="napari")
    copy = viewer.add_image(ndimage.gaussian_filter(image.data, 1))
    open_dock(PaintDock)
    assert_allclose([layer.data_to_world((9, 9)) for layer in (image, copy)], 4.5)


def test_a_unit_that_napari_does_not_know_still_reaches_the_table(new_window, tmp_path):
    pixels, path = tifffile.imread(flat(tmp_path / "a.tif")), tmp_path / "b.tif"
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata={"unit": "a.u."})
    dock = new_window(path)
    stroke(dock, 2, (20, 20))
    assert dock.work.table()[0]["area (a.u.²)"] == 100
    for text, unit, area in ("2", "a.u.", 1600), ("3", "nm", 3600), ("", "px", 400):
        type_size(dock, text, unit if text else None)
        assert dock.work.table()[0][f"area ({unit}²)"] == area
        export_settings(dock.workspace, tmp_path / "settings.json")


def test_a_typed_size_reaches_the_table_the_labels_and_the_commands(new_window, tmp_path):
    dock = new_window(flat(tmp_path / "a.tif"))
    stroke(dock, 2, (20, 20))
    assert "no pixel size" in image_summary(dock)
    type_size(dock, "2,5", "nm")
    assert "2.5 nm" in image_summary(dock) and dock.work.table()[0]["area (nm²)"] == 2500
    export_settings(dock.workspace, tmp_path / "settings.json")
    assert '"unit": "nm"' in (tmp_path / "settings.json").read_text()
    type_size(dock, "wide")
    assert "positive number" in status(dock) and dock.editor.source.spacing == (2.5, 2.5)


@pytest.mark.parametrize(
    "text", ["2 x 0.5 x 0.5", "2, 0.5, 0.5", "2,0.5,0.5", "2 0,5 0,5", "2X.5X.5"]
)
def test_sizes_as_people_type_them(text):
    assert sizes_in(text, 3) == [2, 0.5, 0.5]


@pytest.mark.parametrize("name", ["true.tif", "palette.png"])
def test_a_mask_opened_in_the_window_is_its_stored_numbers(new_window, tmp_path, name):
    dock = new_window(flat(tmp_path / "a.tif", 0.5))
    inside = np.pad(np.ones((30, 30), bool), ((5, 5), (5, 25)))
    tifffile.imwrite(tmp_path / "true.tif", inside)
    picture = PIL.Image.fromarray(inside.astype(np.uint8))
    picture.putpalette([68, 1, 84, 253, 231, 36])
    picture.save(tmp_path / "palette.png")
    opened(dock, tmp_path / name)
    dock.work.change(mask=dock.workspace.raster_of(dock.viewer.layers[name[:-4]]))
    settle(dock)
    save(dock, tmp_path / "a.hws")
    for one in dock, new_window(tmp_path / "a.hws"):
        assert_array_equal(one.workspace.picture.mask, inside)


def test_a_layer_has_its_true_size_all_through_a_change_of_unit(new_window, tmp_path):
    """napari's sliders overflow on an image in inches whose numbers are already in µm."""
    dock, lengths = new_window(flat(tmp_path / "a.tif", 0.5)), set()
    layer = dock.workspace.image
    for event in layer.events.scale, layer.events.units:
        event.connect(lambda _: lengths.add((layer.scale[0] * layer.units[0]).m_as("pm").round()))
    opened(dock, flat(tmp_path / "b.tif", 200, "nm"))
    assert layer.scale[0] == 500 and lengths == {500_000}


def test_all_layers_change_their_unit_together(new_window, tmp_path):
    dock, seen = new_window(flat(tmp_path / "a.tif")), set()
    first, second = dock.workspace.image, opened(dock, flat(tmp_path / "b.tif"))
    for layer in first, second:
        layer.events.units.connect(lambda _: seen.add(first.units == second.units))
    opened(dock, flat(tmp_path / "c.tif", 200, "nm"))
    assert str(first.units[0]) == "nanometer" and seen == {True}


def test_a_hot_pixel_does_not_leave_a_16_bit_image_black(new_window, tmp_path):
    pixels = tifffile.imread(flat(tmp_path / "a.tif")).astype(np.uint16)
    pixels[0, 0] = 65535
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    assert new_window(tmp_path / "a.tif").workspace.image.contrast_limits == [10, 200]


def test_stains_have_the_colours_that_their_file_states(data):
    layers = image_file(data / "formats/example-multichannel.nd2")
    assert [options["colormap"] for _, options, _ in layers] == ["gray", "blue", "green", "yellow"]
