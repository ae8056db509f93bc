import runpy
from dataclasses import replace
from pathlib import Path

import ngff_zarr
import numpy as np
import pytest
import tifffile
from contours.test_cells import balls, mean_iou, photographed
from PIL import Image
from skimage import data as bundled

import napari_hws as hws
from napari_hws.contours.image_kind import ImageKind
from napari_hws.image.picture import Picture
from napari_hws.io import samples
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages


def resolved(picture, **settings):
    return Stages(picture).resolve(Settings(**settings))


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "microscopy.py"))


@pytest.mark.parametrize(
    ("name", "gradients"),
    [
        ("nuclei-2d", {"cells"}),
        ("nuclei-3d/image", {"cells"}),
        ("ovule/image", {"boundary"}),
        ("em/image", {"dark-boundary"}),
    ],
)
def test_the_default_is_as_good_as_scikit_images_recipe(data, benchmark, name, gradients):
    cases = dict(benchmark["data_sets"](data / "microscopy"))[name]
    assert set(map(benchmark["chosen_gradient"], cases)) == gradients
    lead = 0
    for case in cases:
        seeds = benchmark["seeds"](case, benchmark["CRUMB"])
        lead += benchmark["mean_iou"](case, seeds, benchmark["ours"](case, seeds))
        lead -= benchmark["mean_iou"](case, seeds, benchmark["recipe"](case, seeds, 1))
    assert lead > 0


def test_the_kind_does_not_depend_on_scale_turn_or_slice(data):
    for name, kind in ("em", ImageKind.DARK_WALLS), ("ovule", ImageKind.BRIGHT_WALLS):
        volume = hws.read_image(data / "microscopy" / name / "image.tif").data
        for variant in volume * 0.01 + 500, volume.swapaxes(1, 2)[::-1], volume[16]:
            assert Picture.from_array(variant).analysis.kind == kind


def test_photographs_get_the_papers_area_filter_and_microscopy_none():
    photograph = Picture.from_array(samples.photograph(), -1)
    assert photograph.analysis.kind == ImageKind.PHOTOGRAPH
    areas = [resolved(photograph, hierarchy=name).min_area for name in ("qfz", "dynamics", "area")]
    assert areas == [192, 192, 0]
    grey = Picture.from_array(bundled.camera())
    assert resolved(grey, gradient="learned", hierarchy="qfz").min_area == 210
    assert resolved(Picture.from_array(bundled.cell()), hierarchy="qfz").min_area == 0


def test_the_default_sigma_follows_the_spacing_and_the_noise(rng):
    square = np.pad(np.ones((40, 40)), 20)
    assert resolved(Picture.from_array(square, spacing=0.2), gradient="step").sigma == 0.2
    noisy = Picture.from_array(square + rng.normal(0, 0.5, square.shape))
    assert resolved(noisy, gradient="step").sigma >= 2
    assert resolved(noisy, gradient="boundary").sigma == 0


def test_grey_images_and_stains_get_cells_unless_they_are_tiny(rng):
    assert resolved(Picture.from_array(bundled.coins())).gradient == "cells"
    assert resolved(Picture.from_array(rng.random((2, 40, 40)), 0)).gradient == "cells"
    assert resolved(Picture.from_array(bundled.coins()[:10])).gradient == "step"


def test_a_mask_keeps_its_corners():
    square = np.pad(np.ones((30, 30), int), 20)
    markers = np.zeros_like(square)
    markers[35, 35], markers[0, 0] = 2, 1
    for image in square, 1 - square:
        np.testing.assert_array_equal(hws.segment(image, markers), 2 * square)


def test_stained_tissue_is_told_from_photographs(data):
    def kinds(paths):
        pictures = (Picture.from_array(np.array(Image.open(path)), -1) for path in paths)
        return [picture.analysis.kind == ImageKind.PHOTOGRAPH for picture in pictures]

    nuclei = sorted(data.glob("cells/train/dsb2018/images/*.png"))
    stained = kinds(path for path in nuclei if Image.open(path).mode == "RGB")
    assert len(stained) > 80 and np.mean(stained) < 0.05
    assert np.mean(kinds(sorted(data.glob("BSDS500/**/images/val/*.jpg")))) > 0.97


def test_tissue_in_brown_and_blue_is_no_photograph(data):
    sandstone = hws.read_image(data / "grabcut/data_GT/memorial.jpg").data
    pictures = bundled.immunohistochemistry(), samples.photograph(), sandstone
    kinds = [Picture.from_array(one, -1).analysis.kind for one in pictures]
    assert [kind is ImageKind.PHOTOGRAPH for kind in kinds] == [False, True, True]


def test_touching_objects_of_a_mask_part_exactly_even_beside_a_saturated_patch():
    truth, markers = (np.pad(one, (0, 40)) for one in balls(30, (1, 4), apart=0.9))
    image = np.where(truth > 0, 10, 0)
    image[-3:, -3:] = 255
    assert mean_iou(hws.segment(image, markers, method="algorithm1"), truth) > 0.99


def test_a_small_black_shape_in_a_drawing_of_two_greys_is_found():
    image, markers = np.full((100, 100), 100), np.zeros((100, 100), int)
    image[10:50, 10:50], image[70:74, 70:74], markers[71, 71] = 200, 0, 2
    np.testing.assert_array_equal(hws.segment(image, markers) == 2, image == 0)


@pytest.fixture
def grid():
    """Dark lines on a bright ground."""
    return (np.indices((120, 120)) % 24 > 2).all(axis=0) * 1.0


def test_the_cells_of_a_line_drawing_meet_on_its_lines(grid):
    markers = np.zeros(grid.shape, int)
    markers[13::24, 13::24] = np.arange(2, 27).reshape(5, 5)
    assert hws.segment(grid, markers, method="algorithm1", frame=False).all()
    assert resolved(Picture.from_array(grid)).gradient == "dark-boundary"


def test_walls_are_smoothed_in_a_micrograph_but_not_in_a_boundary_map(grid):
    volume = Picture.from_array(photographed(np.stack([grid] * 4), 0.02))
    assert (resolved(volume).gradient, resolved(volume).sigma) == ("dark-boundary", 0.6)
    beside = resolved(replace(volume, boundaries=volume))
    assert (beside.gradient, beside.sigma) == ("dark-boundary", 0)


def test_walls_in_a_plane_get_the_network_and_no_area_filter(grid):
    picture = Picture.from_array(photographed(grid, 0.02))
    assert resolved(picture).gradient == "cells"
    assert resolved(picture, gradient="dark-boundary", hierarchy="qfz").min_area == 0


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("check/bbbc039/images/B04_s2", ImageKind.OTHER),
        ("check/monuseg/images/TCGA-KB-A93J-01A-01-TS1", ImageKind.OTHER),
        ("train/axons/images/sub-rat2_sample-data5", ImageKind.BRIGHT_WALLS),
    ],
)
def test_thick_myelin_is_walls_but_the_ground_between_nuclei_is_not(data, name, kind):
    image = np.array(Image.open(data / f"cells/{name}.png"))
    assert Picture.from_array(image, -1 if image.ndim == 3 else None).analysis.kind is kind


def test_a_hot_pixel_does_not_hide_walls(grid):
    image = photographed(np.tile(grid, (4, 4)), 0.02)
    image[100, 100] = 10_000
    assert Picture.from_array(image).analysis.kind is ImageKind.DARK_WALLS


def test_a_blank_first_slice_does_not_make_a_thin_stack_a_drawing(rng):
    stack = rng.integers(0, 256, (2, 600, 600), np.uint8)
    stack[0] = 0
    assert resolved(Picture.from_array(stack), diameter=30).gradient == "cells"


def test_a_small_mask_does_not_make_a_large_image_a_drawing(rng):
    image, mask = rng.integers(0, 256, (3000, 3000), np.uint8), np.zeros((3000, 3000), bool)
    mask[1:31, 1:31] = True
    assert resolved(Picture.from_array(image, mask=mask), diameter=10).gradient == "cells"


def test_a_photograph_is_one_in_grey(data):
    paths = sorted((data / "grabcut/data_GT").iterdir())
    pictures = (Picture.from_array(np.array(Image.open(path).convert("L"))) for path in paths)
    assert np.mean([resolved(picture).gradient == "learned" for picture in pictures]) > 0.85


def test_no_micrograph_is_taken_for_a_photograph_or_a_contour_map(data):
    paths = [*data.glob("cells/check/*/images/*"), *data.glob("cells/unfamiliar/*/images/*")]
    images = (np.array(Image.open(path)) for path in paths)
    pictures = (Picture.from_array(one, -1 if one.ndim == 3 else None) for one in images)
    assert {resolved(picture, diameter=30).gradient for picture in pictures} == {"cells"}


@pytest.mark.parametrize("name", ["a.tif", "a.ome.zarr"])
def test_a_photograph_is_one_when_its_file_calls_the_colours_channels(name, tmp_path):
    planes, path = np.moveaxis(samples.photograph(), -1, 0), tmp_path / name
    if name == "a.tif":
        tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "CYX"})
    else:
        ngff_zarr.to_ngff_zarr(
            path, ngff_zarr.to_multiscales(ngff_zarr.to_ngff_image(planes, "cyx"), [])
        )
    results = []
    for work in hws.Annotation.open(path), hws.Annotation(samples.photograph(), channel_axis=-1):
        work.paint(np.s_[140:150, 285:295], 2)
        results.append(work.result)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(("folder", "step", "share"), [("sed", 1, 1), ("pidinet-test", 5, 0.85)])
def test_a_contour_map_is_a_boundary_map(data, folder, step, share):
    """One in eight of PiDiNet's maps is so dense that it passes for the walls of cells."""
    are_right = []
    for path in sorted((data / "contours" / folder).iterdir())[::step]:
        contours = np.array(Image.open(path).convert("L"))
        for image, gradient in (contours, "boundary"), (255 - contours, "dark-boundary"):
            settings = resolved(Picture.from_array(image))
            are_right.append((settings.gradient, settings.sigma) == (gradient, 0))
    assert np.mean(are_right) >= share
