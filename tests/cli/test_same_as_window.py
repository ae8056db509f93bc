"""The commands, given the settings that the dock exports, repeat what the window did."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from oracles import drawn_nuclei
from PIL import Image

import napari_hws as hws
from napari_hws.io import samples
from napari_hws.widgets.controls.files import export_settings
from napari_hws.widgets.objects import ObjectsDock
from napari_hws.widgets.paint import PaintDock
from napari_hws.widgets.scene import opening
from napari_hws.widgets.scene.stacking import add_in_sight


@pytest.fixture
def both_cuts(run, qtbot, tmp_path):
    def both_cuts(path, **choices):
        viewer = ViewerModel()
        add_in_sight(viewer, opening.image_file(path))
        qtbot.addWidget(dock := PaintDock(viewer))
        dock.workspace.jobs.wait()
        dock.work.change(hierarchy="dynamics", **choices)
        dock.workspace.jobs.wait()
        export_settings(dock.workspace, tmp_path / "dock.json")
        dock.shut()
        assert run(f"cut {path} --settings dock.json --regions 9 -o out.tif").status == 0
        return tifffile.imread("out.tif"), dock.workspace.hierarchy.cut(regions=9)

    return both_cuts


def test_a_photograph_with_alpha_gets_the_windows_cut(both_cuts):
    Image.fromarray(samples.photograph()[::5, ::5]).convert("RGBA").save("a.png")
    np.testing.assert_array_equal(*both_cuts("a.png"))


def test_a_crop_of_two_stains_in_a_calibrated_movie_gets_the_windows_cut(both_cuts, rng):
    movie = rng.integers(0, 4096, (2, 6, 3, 30, 32), np.uint16)
    notes = {"axes": "TZCYX", "spacing": 0.7, "unit": "um"}
    tifffile.imwrite("a.tif", movie, imagej=True, resolution=(3, 3), metadata=notes)
    crop = ((1, 5), (2, 28), (4, 30))
    command, window = both_cuts("a.tif", time_point=1, channels=(0, 2), crop=crop)
    np.testing.assert_array_equal(command[1], window)


def test_the_controls_of_find_all_reach_detect_unless_options_are_given(run, qtbot, tmp_path):
    image = drawn_nuclei((128, 160))[0][:, 20:].astype(np.float32)
    tifffile.imwrite("a.tif", image)
    viewer = ViewerModel()
    add_in_sight(viewer, opening.image_file("a.tif"))
    qtbot.addWidget(dock := ObjectsDock(viewer))
    finder = dock.finder
    finder.splitting.setValue(1)
    finder.min_size.value, finder.no_border.value = 350, True
    finder.button.click()
    dock.workspace.jobs.wait()
    export_settings(dock.workspace, tmp_path / "dock.json")
    in_window = np.array(dock.work.objects)
    dock.shut()

    def detected(options):
        assert run(f"detect a.tif --settings dock.json -o b.tif --overwrite {options}").status == 0
        return tifffile.imread("b.tif")

    found = detected("")
    assert found.max() == len(np.unique(in_window)) - 1 > 0
    np.testing.assert_array_equal(found > 0, in_window > 0)
    expected = hws.detect_objects(image, splitting=0.05, min_size=0)
    np.testing.assert_array_equal(detected("--keep-border --min-size 0"), expected)
    expected = hws.detect_objects(image, min_size=350, keep_border=False)
    np.testing.assert_array_equal(detected("--splitting 0.5"), expected)


@pytest.mark.parametrize("unit", ["um", "unit"])
def test_frames_that_are_taken_as_slices_lie_a_pixels_width_apart(run, qtbot, rng, unit):
    notes = {"axes": "TYX", "unit": unit, "finterval": 30, "tunit": "frame"}
    movie = rng.integers(0, 99, (4, 8, 9), np.uint8)
    tifffile.imwrite("a.tif", movie, imagej=True, resolution=(2, 2), metadata=notes)
    assert run("cut a.tif -o movie.tif --regions 3 --gradient rgb").status == 0
    assert hws.read_image("movie.tif").interval == 30
    assert run("cut a.tif -o volume.tif --regions 3 --gradient rgb --axes ZYX").status == 0
    assert hws.read_image("volume.tif").spacing == (0.5, 0.5, 0.5)

    viewer = ViewerModel()
    add_in_sight(viewer, opening.image_file("a.tif"))
    qtbot.addWidget(dock := PaintDock(viewer))
    dock.workspace.jobs.wait()
    dock.work.change(roles=("space",) * 3, gradient="rgb")
    dock.workspace.jobs.wait()
    in_window = dock.editor.source.spacing
    dock.work.save("a.hws")
    dock.workspace.jobs.wait()
    dock.shut()
    assert in_window == hws.read_work("a.hws").source.spacing == (0.5, 0.5, 0.5)
