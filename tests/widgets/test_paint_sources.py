"""Images as they come: volumes, movies, channels, masks, pyramids and crops."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import tifffile
from PIL import Image
from qtpy.QtCore import Qt
from widgets.user import (
    axis_rows,
    choose_algorithm1,
    close_docks,
    control,
    enter,
    go_to_frame,
    image_summary,
    is_warning,
    push,
    settle,
    status,
    stroke,
    tick_channel,
)

import napari_hws as hws
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.controls.files import export_settings
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight


@pytest.fixture
def paint(viewer, open_dock):
    """`paint(data, **options)` adds an image and opens the Paint dock on it."""

    def paint(data, gradient="auto", **options):
        viewer.add_image(data, **options)
        dock = open_dock(PaintDock)
        choose(dock, "Gradient", gradient)
        return dock

    return paint


def choose(dock, label_or_control, value):
    is_label = isinstance(label_or_control, str)
    (control(dock, label_or_control) if is_label else label_or_control).value = value
    settle(dock)


def choose_layer(dock, label, layer):
    settle(dock)
    choose(dock, label, str(layer.unique_id))


def tick(dock, row, state=Qt.CheckState.Checked):
    tick_channel(dock, row, state)
    settle(dock)


def result(dock):
    return dock.viewer.layers["result"].data


def box(shape, *spans):
    """A bright box on black."""
    image = np.zeros(shape, np.uint8)
    image[tuple(slice(*span) for span in spans)] = 200
    return image


def counted(array, chunks, reads):
    """A lazy copy of an array that notes each chunk that is read."""

    def read(block, block_id=None):
        reads.append(block_id)
        return block

    return da.from_array(array, chunks).map_blocks(read, meta=array[(slice(0),) * array.ndim])


def test_nan_pixels_are_left_out_and_counted(viewer, paint):
    image = box((16, 16), (4, 12), (4, 12)).astype(float)
    image[6, 6], image[1, 1] = np.nan, np.inf
    dock = paint(image, "rgb", contrast_limits=(0, 200))
    stroke(dock, 2, (9, 9))
    np.testing.assert_array_equal(result(dock), 2 * (image == 200))
    assert "2 NaN or infinite pixels" in image_summary(dock)
    viewer.layers[0].data = np.full((16, 16), np.nan)
    settle(dock)
    assert "NaN" in status(dock) and dock.workspace.hierarchy is None


def test_four_channels_are_colour_or_a_volume_as_the_layer_says(viewer, paint, rng):
    image = rng.integers(0, 255, (40, 40, 4), np.uint8)
    dock = paint(image, "lab", rgb=True)
    stroke(dock, 2, (20, 20))
    expected = hws.segment(image[..., :3], dock.work.markers, -1, gradient="lab")
    np.testing.assert_array_equal(result(dock), expected)
    viewer.add_image(image, rgb=False)
    settle(dock)
    assert dock.workspace.hierarchy.shape == result(dock).shape == (40, 40, 4)


@pytest.mark.parametrize("as_layers", [False, True])
def test_two_stains_together_close_a_ring_that_each_leaves_open(viewer, paint, as_layers):
    y, x = np.mgrid[:32, :32]
    radius = np.hypot(y - 16, x - 16)
    ring = abs(radius - 10) < 1.2
    stains = np.stack([ring & (x < 16), 100 * (ring & (x >= 16))]).astype(float)
    if as_layers:
        dock = paint(stains[0], "boundary")
        viewer.add_image(stains[1], blending="additive")
        settle(dock)
    else:
        dock = paint(stains, "boundary")
        choose(dock, axis_rows(dock)[0].role, "channel")
        tick(dock, 1, Qt.CheckState.Unchecked)
    choose_algorithm1(dock)
    stroke(dock, 2, (16, 16) if as_layers else (1, 16, 16))
    assert not dock.work.result[radius < 8].all()
    tick(dock, 1)
    found = dock.work.result
    assert found[radius < 8].all() and not found[radius > 12].any()
    assert (result(dock) == found).all()  # seen in every channel


@pytest.mark.parametrize(
    ("shape", "roles"),
    [
        ((3, 32, 40), ["space"] * 3),
        ((1, 32, 40), ["time", "space", "space"]),
        ((2, 5, 32, 40), ["time"] + ["space"] * 3),
    ],
)
def test_each_frame_equals_that_frame_alone_and_keeps_its_markers(viewer, paint, rng, shape, roles):
    movie = rng.random(shape)
    dock = paint(movie)
    assert [axis.role.value for axis in axis_rows(dock)] == roles
    choose(dock, axis_rows(dock)[0].role, "time")
    for frame in range(len(movie)):
        viewer.dims.set_current_step(0, frame)
        settle(dock)
        stroke(dock, 2, (frame, *(size // 2 + frame for size in shape[1:])))
    for frame in range(len(movie)):
        go_to_frame(dock, frame)
        [markers] = viewer.layers["markers"].data
        assert markers.any()
        np.testing.assert_array_equal(result(dock)[0], hws.segment(movie[frame], markers))
    go_to_frame(dock, 0)
    choose(dock, "Gradient", "rgb")  # frames that are not shown follow too
    found = np.count_nonzero(hws.segment(movie[-1], markers, gradient="rgb"))
    assert dock.work.table()[-1]["pixels"] == found


def test_a_channel_axis_may_lie_between_space_axes(viewer, paint, rng):
    image = rng.random((6, 2, 20, 24))
    dock = paint(image, axis_labels=("z", "c", "y", "x"))
    stroke(dock, 2, (3, 1, 10, 12))
    markers = viewer.layers["markers"].data[:, 0]
    np.testing.assert_array_equal(result(dock)[:, 1], hws.segment(image, markers, channel_axis=1))
    push(dock, "Delete strokes")
    assert not result(dock).any()


def test_a_calibrated_file_opens_with_its_roles_and_exports_them(viewer, open_dock, rng, tmp_path):
    stack = rng.integers(0, 4000, (6, 2, 20, 24), np.uint16)
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    add_in_sight(viewer, opening.image_file(tmp_path / "a.tif"))
    dock = open_dock(PaintDock)
    assert image_summary(dock) == "Volume 6 x 20 x 24, 2 channels, pixels of 2 x 0.5 x 0.5 µm"
    assert dock.workspace.picture.spacing == (2, 0.5, 0.5)
    assert viewer.dims.axis_labels == tuple("zyx")
    tick(dock, 0, Qt.CheckState.Unchecked)
    axis_rows(dock)[2].start.value = 5
    enter(dock, "Smoothing", 1.5)
    export_settings(dock.workspace, tmp_path / "settings.json")
    roles, crop = ("space", "channel", "space", "space"), ((0, 6), (5, 20), (0, 24))
    expected = Recipe(Settings(sigma=1.5), {"roles": roles, "channels": (1,), "crop": crop})
    assert Recipe.load(tmp_path / "settings.json") == expected


@pytest.mark.parametrize("dock_first", [False, True])
def test_a_tiff_dropped_on_napari_gets_its_axes_and_spacing(
    viewer, open_dock, rng, tmp_path, dock_first
):
    stack = rng.integers(0, 4000, (3, 6, 20, 24), np.uint16)
    metadata = {"axes": "TZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    tifffile.imwrite(tmp_path / "truth.tif", stack[0].astype(np.int32) // 2000)
    if dock_first:
        open_dock(PaintDock)
    viewer.open(tmp_path / "a.tif")
    points = viewer.add_points([(1, 5, 5)])
    dock = open_dock(PaintDock)
    [truth] = viewer.open(tmp_path / "truth.tif")
    settle(dock)
    source = dock.editor.source
    export_settings(dock.workspace, tmp_path / "settings.json")
    [placed] = viewer.open(tmp_path / "a.tif", scale=(1, 3, 1, 1))
    settle(dock)
    assert (source.spacing, source.unit, source.view.roles[0]) == ((2, 0.5, 0.5), "µm", "time")
    assert tuple(points.scale) == tuple(truth.scale) == (2, 0.5, 0.5)
    assert tuple(placed.scale) == (1, 3, 1, 1)
    assert Recipe.load(tmp_path / "settings.json").spacing is None


def test_settings_that_the_commands_could_not_repeat_are_refused(viewer, paint, rng, tmp_path):
    image = rng.random((40, 40))
    dock = paint([image, image[::2, ::2]], multiscale=True)
    choose(dock, "Level", 1)
    with pytest.raises(hws.InputError, match="pyramid level"):
        export_settings(dock.workspace, tmp_path / "settings.json")
    planes = rng.integers(0, 255, (3, 32, 36), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    colours = Image.fromarray(planes[:, :31].T)
    colours.convert("CMYK").save(tmp_path / "inks.jpg")
    colours.resize((40, 50)).save(tmp_path / "plain.jpg")
    for name in ("a.tif", "inks.jpg"):  # napari takes them for a volume, and for RGBA
        dock.workspace.choose_image(viewer.open(tmp_path / name)[0])
        with pytest.raises(hws.InputError, match="another way"):
            export_settings(dock.workspace, tmp_path / "settings.json")
    dock.workspace.choose_image(viewer.open(tmp_path / "plain.jpg")[0])
    export_settings(dock.workspace, tmp_path / "plain.json")
    assert not (tmp_path / "settings.json").exists()


def test_strokes_in_other_frames_count_even_if_no_dock_saw_them(viewer, paint, open_dock):
    dock = paint(box((3, 16, 16), (0, 3), (4, 12), (4, 12)), "rgb", axis_labels=tuple("tyx"))
    viewer.dims.set_point(0, 0)
    settle(dock)
    close_docks(dock)
    viewer.dims.set_point(0, 2)
    viewer.layers["markers"].paint((0, 8, 8), 2)  # the layer holds the frame in sight
    viewer.dims.set_point(0, 0)
    dock = open_dock(PaintDock)
    assert [(row["frame"], row["pixels"]) for row in dock.work.table()] == [(2, 64)]
    viewer.layers["markers"].undo()
    settle(dock)
    assert not dock.work.table()
    viewer.layers["markers"].redo()
    dock.work.change(crop=((2, 16), (0, 16)))
    settle(dock)
    go_to_frame(dock, 2)
    assert result(dock).sum() == 2 * 64


def test_smoothing_is_physical_and_follows_the_scale(viewer, paint):
    image = box((8, 40, 40), (4, 5))
    dock = paint(image, "boundary")
    choose(dock, "Smoothing", 2)
    viewer.layers[0].scale = (5, 1, 1)
    settle(dock)
    choose(dock, "Border", False)
    stroke(dock, 2, (1, 20, 20))
    stroke(dock, 1, (7, 20, 20))
    assert dock.workspace.picture.spacing == (5, 1, 1)
    assert result(dock)[:4].all() and not result(dock)[5:].any()


def test_every_layer_lies_on_a_calibrated_image_as_it_moves(viewer, paint):
    image = box((8, 20, 20), (2, 6), (5, 15), (5, 15))
    dock = paint(image, scale=(0.5, 0.1, 0.1), translate=(10, 200, -30), units=("um",) * 3)
    dock.work.change(crop=((1, 7), (2, 18), (4, 20)))
    settle(dock)
    tree, layer = dock.workspace.hierarchy, viewer.layers[0]
    halves = replace(dock.workspace.placement, step=0.5)
    halves.own(between := halves.layer("image", tree.saliency().to_image()))
    viewer.add_layer(between)
    for name, value in (
        ("rotate", 30),
        ("translate", (1, 2, 3)),
        ("affine", np.diag([1, 2, 3, 1])),
    ):
        setattr(layer, name, value)
        settle(dock)
        world = layer.data_to_world((4, 9, 11))
        for ours in (viewer.layers["markers"], viewer.layers["result"]):
            np.testing.assert_allclose(ours.world_to_data(world), (3, 7, 7), atol=1e-6)
            assert ours.units == layer.units
        np.testing.assert_allclose(between.world_to_data(world), (6, 14, 14), atol=1e-6)
        assert (dock.workspace.hierarchy is tree) == (name != "affine")  # that one stretches pixels


def test_a_layer_of_one_frame_is_seen_at_that_frame(viewer, paint):
    dock = paint(np.zeros((5, 8, 8)), axis_labels=("t", "y", "x"), scale=(2, 1, 1))
    layer = dock.workspace.placement.layer("labels", np.ones((8, 8), np.uint8))
    assert dock.work.view.time_point == (2,) and layer.data.shape == (1, 8, 8)
    np.testing.assert_allclose(layer.data_to_world((0, 3, 3)), (4, 3, 3))


def test_a_pyramid_level_can_be_chosen_and_strokes_come_back_whole(viewer, paint):
    image = box((64, 64), (16, 48), (16, 48))
    dock = paint([da.from_array(image[::step, ::step]) for step in (1, 2, 4)], "rgb")
    stroke(dock, 2, (30, 30), size=7)
    painted = viewer.layers["markers"].data.copy()
    choose(dock, "Level", 2)
    assert "level 2" in image_summary(dock)
    np.testing.assert_array_equal(result(dock), image[::4, ::4] // 100)
    np.testing.assert_allclose(viewer.layers["result"].data_to_world((-0.5, 15.5)), (-0.5, 63.5))
    choose(dock, "Level", 0)
    np.testing.assert_array_equal(viewer.layers["markers"].data, painted)


def test_only_the_frame_and_crop_of_a_lazy_movie_are_read(viewer, paint):
    reads, movie = [], box((9, 32, 32), (0, 9), (4, 12), (4, 12))
    lazy = counted(movie, (1, 16, 16), reads)
    dock = paint(lazy, "rgb", axis_labels=("t", "y", "x"), contrast_limits=(0, 255), cache=False)
    assert {frame for frame, _, _ in reads} <= {0, 4}  # napari shows 0, then the middle
    stroke(dock, 2, (4, 8, 8))
    stroke(dock, 1, (4, 28, 28))
    viewer.layers[0].visible = False
    axis_rows(dock)[1].stop.value = 16
    reads.clear()
    choose(dock, axis_rows(dock)[2].stop, 16)
    assert set(reads) == {(4, 0, 0)}
    np.testing.assert_array_equal(result(dock)[0], movie[4, :16, :16] // 100)
    push(dock, "Whole image")
    assert viewer.layers["markers"].data[0, 28, 28] == 1


def test_a_mask_leaves_pixels_out_and_follows_its_edits(viewer, paint):
    dock = paint(np.zeros((20, 30)))
    islands = (box((20, 30), (2, 18), (2, 12)) + box((20, 30), (2, 18), (18, 28))) // 200 * 255
    mask = viewer.add_labels(islands)
    choose_layer(dock, "Mask", mask)
    choose(dock, "Border", False)
    stroke(dock, 2, (9, 6), (9, 15))
    np.testing.assert_array_equal(result(dock), box((20, 30), (2, 18), (2, 12)) // 100)
    mask.fill((9, 6), 0)
    settle(dock)
    assert not result(dock).any()
    mask.undo()
    settle(dock)
    assert result(dock)[9, 6] == 2
    mask.data = np.zeros_like(islands)
    settle(dock)
    assert is_warning(dock) and "mask" in status(dock)
    viewer.layers.remove(mask)
    settle(dock)
    assert result(dock).all()


def test_a_mask_of_another_shape_is_refused_with_both_shapes(viewer, paint):
    dock = paint(np.zeros((20, 30)))
    choose_layer(dock, "Mask", viewer.add_labels(np.ones((5, 6), int)))
    assert "(5, 6)" in status(dock) and "(20, 30)" in status(dock)
    assert control(dock, "Mask").value == "" and dock.workspace.hierarchy is not None


def test_another_layer_serves_as_the_boundary_map(viewer, paint, rng):
    dock = paint(rng.random((20, 30)))
    wall = viewer.add_image(box((20, 30), (0, 20), (14, 16)))
    choose_layer(dock, "Image", viewer.layers[0])
    choose_layer(dock, "Boundaries", wall)
    choose_algorithm1(dock)
    choose(dock, "Border", False)
    stroke(dock, 2, (9, 4))
    stroke(dock, 1, (9, 25))
    assert result(dock)[:, :14].all() and not result(dock)[:, 16:].any()
    viewer.layers.remove(wall)
    settle(dock)
    assert dock.workspace.settings.gradient == "auto"


@pytest.mark.parametrize(
    "order", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)]
)
def test_painting_in_any_view_equals_the_library_and_rebuilds_nothing(viewer, paint, order):
    image = box((12, 20, 28), (3, 9), (4, 12), (15, 25))
    dock = paint(image, scale=(3, 1, 1))
    tree = dock.workspace.hierarchy
    viewer.dims.order = order
    viewer.dims.current_step = (6, 8, 20)
    stroke(dock, 2, (6, 8, 20))
    settle(dock)
    markers = viewer.layers["markers"].data
    np.testing.assert_array_equal(result(dock), hws.segment(image, markers, spacing=(3, 1, 1)))
    assert result(dock)[4:8, 5:11, 16:24].all() and dock.workspace.hierarchy is tree
