"""Going from one image to another of a different kind."""

import numpy as np
import pytest
import tifffile
from widgets.user import (
    choose_image,
    open_with_button,
    settle,
    status,
)

from napari_hws.widgets.compare import CompareDock
from napari_hws.widgets.cuts import CutsDock

KINDS = {
    "plane": ((40, 50), {"axes": "YX"}),
    "volume": ((12, 24, 24), {"axes": "ZYX", "spacing": 25, "unit": "nm"}),
    "twin": ((12, 24, 24), {"axes": "ZYX", "spacing": 25, "unit": "nm"}),
    "movie": ((5, 24, 30), {"axes": "TYX", "finterval": 2, "unit": "um"}),
    "volumes": ((2, 6, 20, 20), {"axes": "TZYX"}),
}


@pytest.fixture
def opened(new_window, tmp_path, rng, monkeypatch):
    """`opened(*kinds)` opens one after another, and gives the dock and the layers."""

    def opened(*kinds):
        dock, layers = None, []
        for kind in kinds:
            (shape, metadata), path = KINDS[kind], tmp_path / f"{kind}.tif"
            pixels = rng.integers(1, 200, shape, np.uint8)
            tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata=metadata)
            if dock is None:
                dock = new_window(path)
            else:
                open_with_button(dock, path, monkeypatch)
            layers.append(dock.workspace.image)
        return dock, *layers

    return opened


def choose(dock, image):
    choose_image(dock, image.name)


def is_facing(viewer, image):
    last = viewer.dims.ndim - 1
    middle = image.extent.world.mean(axis=0)[-2:]
    is_centred = np.allclose(viewer.scene.camera.center[-2:], middle)
    return image.visible and is_centred and viewer.dims.displayed == (last - 1, last)


def test_each_image_keeps_its_slice_or_frame(opened):
    dock, volume, movie = opened("volume", "movie")
    dims = dock.viewer.dims
    assert dock.work.view.time_point == (0,)
    dims.set_current_step(0, 3)
    settle(dock)
    choose(dock, volume)
    dims.set_current_step(0, 2)
    settle(dock)
    choose(dock, movie)
    assert dims.current_step[0] == 3 and dock.work.view.time_point == (3,)
    dock.viewer.add_image(np.ones((9, 20, 20)), translate=(100, 0, 0))
    settle(dock)
    choose(dock, movie)
    assert dock.work.view.time_point == (3,)
    choose(dock, volume)
    assert dims.current_step[0] == 2


def test_two_volumes_of_one_shape_share_their_slice_beside_another_image(opened):
    dock, _, first, second = opened("plane", "volume", "twin")
    dock.viewer.dims.set_current_step(0, 3)
    settle(dock)
    for image in first, second:
        choose(dock, image)
        assert dock.viewer.dims.current_step[0] == 3


def test_an_image_that_is_chosen_in_the_3d_view_keeps_its_slice_or_frame(opened):
    dock, volume, movie = opened("volume", "movie")
    dims = dock.viewer.dims
    for image, step in (movie, 1), (volume, 2):
        choose(dock, image)
        dims.set_current_step(0, step)
        settle(dock)
    for image, step in (movie, 1), (volume, 2):
        dims.ndisplay = 3
        choose(dock, image)
        dims.ndisplay = 2
        settle(dock)
        assert dims.current_step[0] == step


@pytest.mark.parametrize("start", [2, 3])
@pytest.mark.parametrize("z", [4.5, 5.5])
def test_between_two_slices_a_stroke_lands_on_the_one_in_sight(opened, start, z):
    dock, volume = opened("volume")
    dock.work.change(crop=[(start, 10), (0, 24), (0, 24)])
    settle(dock)
    dims, layer = dock.viewer.dims, dock.viewer.layers["markers"]
    dims.set_point(0, volume.data_to_world((z, 0, 0))[0])  # as after the 3D view
    settle(dock)
    layer.paint((layer.world_to_data(dims.point)[0], 9, 9), 2)
    settle(dock)
    (painted,) = np.flatnonzero(dock.work.markers.any(axis=(1, 2)))
    np.testing.assert_array_equal(volume.data[start + painted], volume._slice.image.raw)


def test_changing_to_an_image_in_other_units_keeps_the_slice_while_cuts_is_open(opened, qtbot):
    dock, movie, volume = opened("movie", "volume")
    qtbot.addWidget(cuts := CutsDock(dock.viewer))
    cuts.take_first_tool()
    dock.viewer.dims.set_current_step(0, 2)
    settle(dock)
    for image in movie, volume:
        choose(dock, image)
        assert dock.workspace.image is image and dock.viewer.layers["markers"].mouse_pan
    assert dock.viewer.dims.current_step[0] == 2
    cuts.shut()


@pytest.mark.parametrize("z", [-2, 6])
def test_a_slice_outside_the_crop_takes_no_paint(opened, z):
    dock, _ = opened("volume")
    dock.work.change(crop=[(3, 8), (0, 24), (0, 24)])
    settle(dock)
    layer = dock.viewer.layers["markers"]
    layer.paint((z, 9, 9), 2)
    layer.fill(coord=(z, 9, 9), new_label=2)
    layer.paint_polygon([(z, 1, 1), (z, 1, 9), (z, 9, 9)], 2)
    settle(dock)
    assert not dock.editor.contents and not layer.data.any()
    assert status(dock) == "This slice lies outside the crop."


@pytest.mark.parametrize("kind", ["plane", "movie"])
def test_a_turned_volume_does_not_turn_other_images(opened, kind):
    dock, image, _ = opened(kind, "volume")
    dock.viewer.dims.roll()
    settle(dock)
    choose(dock, image)
    assert is_facing(dock.viewer, image)


def test_deleting_an_image_shows_the_one_that_it_hid(opened):
    dock, plane, volume = opened("plane", "volume")
    dock.viewer.layers.remove(volume)
    settle(dock)
    assert dock.workspace.image is plane and is_facing(dock.viewer, plane)


def test_sliders_have_the_names_of_the_image_in_sight(opened):
    dock, volumes, _ = opened("volumes", "movie")
    dims = dock.viewer.dims
    assert dims.axis_labels[1] == "t"
    choose(dock, volumes)
    assert dims.axis_labels[:2] == ("t", "z")
    dims.set_axis_label(1, "depth")
    assert dims.axis_labels[1] == "depth"


def test_leaving_compare_for_another_image_hides_the_compared_one(opened, qtbot):
    dock, plane, movie = opened("plane", "movie")
    qtbot.addWidget(compare := CompareDock(dock.viewer))
    compare.work.change(gradient="rgb")
    compare.toggle.click()
    settle(dock)
    choose(dock, plane)
    assert is_facing(dock.viewer, plane) and not movie.visible and dock.viewer.dims.nsteps[0] == 1
    compare.shut()


def test_leaving_compare_for_a_volume_keeps_its_slice(opened, qtbot):
    dock, plane, volume = opened("plane", "volume")
    dock.viewer.dims.set_current_step(0, 2)
    settle(dock)
    choose(dock, plane)
    qtbot.addWidget(compare := CompareDock(dock.viewer))
    compare.toggle.click()
    settle(dock)
    choose(dock, volume)
    assert is_facing(dock.viewer, volume) and dock.viewer.dims.current_step[0] == 2
    compare.shut()


@pytest.mark.parametrize("kind", [CompareDock, CutsDock])
def test_a_brush_that_was_put_down_stays_down_on_another_image(viewer, open_dock, squares, kind):
    viewer.add_image(squares)
    dock = open_dock(kind)
    dock.workspace.labels.show()
    dock.take_first_tool()
    volume = viewer.add_image(np.ones((5, 20, 20)))
    settle(dock)
    assert dock.workspace.image is volume and dock.viewer.layers["markers"].mouse_pan


def test_a_real_slider_stays_put_while_the_last_images_layers_go(window, open_plugin_dock, rng):
    volume = window.add_image(rng.random((12, 24, 24)), scale=(500, 1, 1), axis_labels=list("zyx"))
    dock = open_plugin_dock("Cuts")
    window.dims.set_current_step(0, 3)
    settle(dock)
    movie = window.add_image(rng.random((5, 24, 30)), scale=(30, 1, 1), axis_labels=list("tyx"))
    for image in movie, volume:
        choose(dock, image)
    assert window.dims.point[0] == 1500
