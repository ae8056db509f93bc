"""The commands, given the settings that the dock exports, repeat what the window did."""

from dataclasses import replace

import numpy as np
import tifffile
from napari.components import ViewerModel
from PIL import Image

from napari_hws.io import samples
from napari_hws.pipeline import Settings, Stages
from napari_hws.widgets.layers import opening
from napari_hws.widgets.state.source import Source


def opened(path):
    viewer = ViewerModel()
    opening.add_images(viewer, opening.image_file(path))
    return Source.of(viewer.layers[0])


def both_cuts(run, path, source):
    settings = Settings(hierarchy="dynamics")
    source.recipe(settings).save("dock.json")
    assert run(f"cut {path} --settings dock.json --regions 9 -o out.tif").status == 0
    return tifffile.imread("out.tif"), Stages(source.read()).hierarchy(settings).cut(regions=9)


def test_a_photograph_with_alpha(run):
    Image.fromarray(samples.photograph()[::5, ::5]).convert("RGBA").save("a.png")
    np.testing.assert_array_equal(*both_cuts(run, "a.png", opened("a.png")))


def test_a_crop_of_two_stains_in_one_frame_of_a_calibrated_movie(run, rng):
    movie = rng.integers(0, 4096, (2, 6, 3, 30, 32), np.uint16)
    notes = {"axes": "TZCYX", "spacing": 0.7, "unit": "um"}
    tifffile.imwrite("a.tif", movie, imagej=True, resolution=(3, 3), metadata=notes)
    crop = ((0, 2), (1, 5), (0, 3), (2, 28), (4, 30))
    source = replace(opened("a.tif"), frame=(1,), channels=(0, 2), crop=crop)
    command, window = both_cuts(run, "a.tif", source)
    np.testing.assert_array_equal(command[1], window)
