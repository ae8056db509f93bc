"""Empty ground, sparse counts, uneven brightness and several stains."""

import numpy as np
import pytest
import tifffile
from contours.test_cells import balls, photographed
from scipy import ndimage
from skimage import data as bundled

import napari_hws as hws


def on_glass(tile, rng):
    slide = rng.normal(243, 1.5, (2000, 2000, 3)).round().astype(np.uint8)
    place = np.s_[900 : 900 + tile.shape[0], 700 : 700 + tile.shape[1]]
    slide[place] = tile
    return slide, place


def test_a_tile_on_bare_glass_gives_what_it_gives_alone(data, rng):
    folder = data / "cells/check/monuseg"
    tile, truth = (hws.read_image(min((folder / k).iterdir())).data for k in ("images", "labels"))
    slide, place = on_glass(tile, rng)
    alone, found = hws.detect_objects(tile, -1), hws.detect_objects(slide, -1)
    assert hws.instance_scores(found[place], alone).f > 0.84  # the palest nuclei come and go
    assert len(np.unique(found)) == len(np.unique(found[place]))

    nucleus = truth == np.bincount(truth.ravel())[1:].argmax() + 1
    markers = np.zeros(slide.shape[:2], int)
    markers[place][ndimage.distance_transform_edt(nucleus) > 6] = 2
    alone, found = hws.segment(tile, markers[place], -1), hws.segment(slide, markers, -1)
    assert hws.object_scores(found == 2, np.pad(alone == 2, _pads(place))).iou > 0.85


def _pads(place):
    return [(part.start, 2000 - part.stop) for part in place]


def test_a_few_nuclei_set_the_scale_of_a_large_dark_field(rng):
    tile = photographed(balls(20, (2, 2))[0] > 0, 0)
    field = np.pad(tile, 1000) + rng.normal(0, 0.03, np.add(tile.shape, 2000))
    assert hws.detect_objects(field).max() == 4


def test_bare_glass_in_a_jpeg_has_no_objects(data):
    glass = hws.read_image(data / "formats/cmu-1-small-region.svs").data[256:512, 256:512]
    assert not hws.detect_objects(np.asarray(glass), -1).any()


@pytest.mark.parametrize("mean", [0.05, 0.2])
def test_sparse_counts_are_no_objects(mean, rng):
    assert not hws.detect_objects(rng.poisson(mean, (256, 256))).any()


def test_dim_discs_are_found_beside_ones_that_are_50_times_brighter():
    truth = balls(24, (6, 6))[0]
    image = photographed(np.where(truth % 2, 50, truth > 0), 0.05)
    assert hws.instance_scores(hws.detect_objects(image), truth).f == 1


def test_a_clump_is_found_in_every_frame(data):
    frames = np.asarray(hws.read_image(data / "formats/example-timelapse.nd2").data)
    assert all(hws.detect_objects(frame).any() for frame in frames)


def test_cells_in_mass_cytometry(data):
    def score(name):
        image, truth = (
            tifffile.imread(data / f"microscopy/multiplex/{name}{end}.tiff")
            for end in ("", "_mask")
        )
        return hws.instance_scores(hws.detect_objects(image, 0), truth.astype(int)).f

    assert np.mean([score("E34"), score("G01")]) > 0.45


@pytest.mark.parametrize("order", [1, -1])
def test_a_stain_of_nuclei_does_not_spoil_whole_cells(data, order):
    folder = data / "cells/check/dic-hela"
    image, truth = (hws.read_image(min((folder / k).iterdir())).data for k in ("images", "labels"))
    depths = ndimage.distance_transform_edt(
        (ndimage.morphological_gradient(truth, 3) == 0) & (truth > 0)
    )
    deepest = ndimage.maximum(depths, truth, np.arange(truth.max() + 1))
    nuclei = photographed(depths > 0.55 * deepest[truth])
    alone, both = (
        hws.detect_objects(image),
        hws.detect_objects(np.stack([nuclei, image][::order]), 0),
    )
    assert hws.instance_scores(both, truth).f >= hws.instance_scores(alone, truth).f


def test_colours_and_stains_in_any_type_give_the_same_objects():
    tissue = bundled.immunohistochemistry()[:256, :256]
    found = hws.detect_objects(tissue, -1)
    stains = np.moveaxis(tissue, -1, 0) * np.float32([1, 40, 900])[:, None, None]
    assert found.max() > 5
    assert hws.instance_scores(hws.detect_objects(stains, 0), found).f > 0.98
