"""The commands, given the settings that the dock exports, repeat what the window did."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from PIL import Image

from napari_hws.io import samples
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
        dock.hierarchy.export_to(tmp_path / "dock.json")
        dock.shut()
        assert run(f"cut {path} --settings dock.json --regions 9 -o out.tif").status == 0
        return tifffile.imread("out.tif"), dock.workspace.hierarchy.cut(regions=9)

    return both_cuts


def test_a_photograph_with_alpha(both_cuts):
    Image.fromarray(samples.photograph()[::5, ::5]).convert("RGBA").save("a.png")
    np.testing.assert_array_equal(*both_cuts("a.png"))


def test_a_crop_of_two_stains_in_one_frame_of_a_calibrated_movie(both_cuts, rng):
    movie = rng.integers(0, 4096, (2, 6, 3, 30, 32), np.uint16)
    notes = {"axes": "TZCYX", "spacing": 0.7, "unit": "um"}
    tifffile.imwrite("a.tif", movie, imagej=True, resolution=(3, 3), metadata=notes)
    crop = ((1, 5), (2, 28), (4, 30))
    command, window = both_cuts("a.tif", time_point=1, channels=(0, 2), crop=crop)
    np.testing.assert_array_equal(command[1], window)
