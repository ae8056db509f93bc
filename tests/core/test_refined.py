import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import watershed

import napari_hws as hws
from napari_hws.core.progress import Cancelled, watching


def refined(image, gradient="rgb", hierarchy="parents", frame=False, channel_axis=None, **options):
    weights = hws.edge_weights(image, gradient, channel_axis, **options)
    return hws.LiveSegmentation(hws.build_hierarchy(weights, hierarchy), "refined", image, frame)


def labels_of(live, markers):
    live.update(markers)
    return live.labels


def clouds(rng, shape):
    return ndimage.gaussian_filter(rng.random(shape), 2)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_thick_flat_wall_is_split_in_the_middle(mirrored):
    image, markers = np.zeros((9, 41)), np.zeros((9, 41), np.uint8)
    image[:, 10:31] = 1
    markers[4, [0, 40]] = (1, 2) if mirrored else (2, 1)
    labels = hws.segment(image, markers, method="refined", gradient="boundary")
    labels = labels[:, ::-1] if mirrored else labels
    assert (labels[:, :20] == 2).all() and not labels[:, 21:].any()


@pytest.mark.parametrize("frame", [False, "auto"])
@pytest.mark.parametrize("zoom", [1, 12])
def test_rivals_share_one_basin_evenly(zoom, frame):
    markers = np.zeros((32, 32), np.uint8)
    markers[14:17, 6:9], markers[14:17, 23:26] = 2, 1
    markers = markers.repeat(zoom, 0).repeat(zoom, 1)
    live = refined(np.zeros(markers.shape), frame=frame)
    labels = labels_of(live, markers)
    assert (labels[:, : 15 * zoom] == 2).all() and not labels[:, 17 * zoom :].any()
    assert not live.stuck


def test_rivals_side_by_side_both_spread():
    markers = np.zeros((400, 400), np.uint8)
    markers[200, 199:201] = 2, 3
    labels = labels_of(refined(np.zeros(markers.shape)), markers)
    assert np.mean(labels == 2) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("hierarchy", ["parents", "qfz", "mean"])
def test_the_outline_leaves_a_misplaced_contour_for_the_true_edge(rng, hierarchy):
    radius = np.hypot(*(np.indices((400, 400)) - 200))
    image = np.where(radius[..., None] < 120, (200, 60, 40), (40, 90, 160))
    image = (image + rng.integers(0, 8, image.shape)).astype(np.uint8)
    ridge = np.exp(-(((radius - 121.5) / 4) ** 2)) + 0.01 * rng.random(radius.shape)
    tree = hws.build_hierarchy(hws.edge_weights(ridge, "boundary"), hierarchy)
    live = hws.LiveSegmentation(tree, "refined", image)
    wrong = (labels_of(live, 2 * (radius < 10)) == 2) != (radius < 120)
    assert wrong.sum() < 10  # of the 1100 pixels between the ridge and the edge


def test_colour_takes_in_a_stripe_that_no_stroke_touches(rng):
    """The unpainted red stripe has a stronger border with the object than with the background."""
    image = np.full((90, 120, 3), (150, 110, 110), float)
    image[20:70, 20:100] = 200, 60, 60
    image[20:70, 45:75] = 20, 20, 90
    image = (image + rng.integers(0, 4, image.shape)).astype(np.uint8)
    markers = np.zeros((90, 120), np.uint8)
    markers[45, 25:60], markers[5, 10:110] = 2, 1
    live = refined(image, "lab", channel_axis=-1)
    assert not live.tree.extract(markers == 2, markers == 1)[45, 90]
    np.testing.assert_array_equal(labels_of(live, markers) == 2, image[..., 1] < 100)


def test_a_line_one_pixel_wide_survives():
    image, markers = np.zeros((300, 300)), np.zeros((300, 300), np.uint8)
    image[50:150, 50:150] = image[100, 150:280] = 1
    markers[100, 100], markers[10, 10] = 2, 1
    np.testing.assert_array_equal(labels_of(refined(image), markers), 2 * image)


def test_a_seed_in_each_of_sixty_cells_shares_out_the_volume(rng):
    markers = np.zeros((40, 50, 60), np.uint16)
    for number, cell in enumerate(np.ndindex(3, 4, 5), 300):
        markers[tuple(np.multiply(cell, 12) + rng.integers(4, 9, 3))] = number
    nearest = ndimage.distance_transform_edt(markers == 0, return_indices=True)[1]
    cells = markers[tuple(nearest)]
    walls = ndimage.morphological_gradient(cells, 3) > 0
    image = ndimage.gaussian_filter(walls + 0.2 * rng.random(walls.shape), 1)
    labels = labels_of(refined(image, "boundary"), markers)
    assert np.mean(labels[~walls] == cells[~walls]) > 0.999
    assert np.mean(labels == watershed(image, markers)) > 0.9


@pytest.mark.parametrize(
    ("shape", "connectivity", "frame"),
    [
        ((300,), 1, True),
        ((150, 210), 1, "auto"),
        ((150, 210), 1, False),
        ((60, 70), 2, True),
        ((30, 40, 50), 1, "auto"),
    ],
)
def test_any_history_gives_the_result_of_its_markers(rng, shape, connectivity, frame):
    image, mask = clouds(rng, shape), clouds(rng, shape) > 0.46
    live = refined(image, frame=frame, connectivity=connectivity, mask=mask)
    markers = np.zeros(shape, np.uint32)
    for marker in (2, 2, 1, 0, 3, 1, 70_000, 2, 0, 1):
        box = tuple(slice(at, at + rng.integers(1, 15)) for at in rng.integers(0, shape))
        markers[box], before = marker, live.labels.copy()
        with hws.using_threads(3):
            changed = live.update(markers, box)
        if changed is not None:
            before = before.astype(live.labels.dtype)
            before[changed] = live.labels[changed]
        np.testing.assert_array_equal(live.labels, before)
        with hws.using_threads(1):
            fresh = hws.LiveSegmentation(live.tree, "refined", image, frame)
            np.testing.assert_array_equal(live.labels, labels_of(fresh, markers))
    painted = mask & (markers > 0)
    np.testing.assert_array_equal(live.labels[painted], (markers * (markers > 1))[painted])
    assert not live.labels[~mask].any()
    assert not labels_of(live, 0 * markers).any()


@pytest.mark.parametrize("frame", [False, True, "auto"])
def test_the_surroundings_are_background_whatever_the_border_is(frame):
    image, markers = np.zeros((60, 60)), np.zeros((60, 60), np.uint8)
    image[20:40, 20:40], markers[30, 30] = 1, 2
    live = refined(image, frame=frame)
    np.testing.assert_array_equal(labels_of(live, markers), 2 * image)
    assert not labels_of(live, markers // 2).any()


def test_a_click_gives_an_object_with_four_axes():
    image = np.pad(np.ones((3, 4, 3, 4)), 2)
    markers = np.zeros(image.shape, np.uint8)
    markers[3, 3, 3, 3] = 2
    np.testing.assert_array_equal(labels_of(refined(image), markers), 2 * image)


def test_an_island_without_strokes_stays_empty():
    mask, markers = np.ones((20, 41), bool), np.zeros((20, 41), np.uint8)
    mask[:, 20], markers[5, 5] = False, 2
    labels = labels_of(refined(np.zeros(mask.shape), mask=mask), markers)
    assert labels[:, :20].all() and not labels[:, 20:].any()


@pytest.mark.parametrize("shape", [(1,), (1, 1), (1, 9), (9, 1), (1, 6, 1), (2, 1, 5)])
def test_a_click_fills_a_flat_image_however_thin(shape):
    markers = np.zeros(shape, np.uint8)
    markers.flat[0] = 2
    assert (labels_of(refined(np.zeros(shape)), markers) == 2).all()


def test_a_missing_or_misshapen_image_is_refused():
    tree = hws.build_hierarchy(hws.edge_weights(np.zeros((5, 6)), "rgb"))
    with pytest.raises(hws.InputError, match="needs the image"):
        hws.LiveSegmentation(tree, "refined")
    with pytest.raises(hws.InputError, match=r"\(6, 5\)"):
        hws.LiveSegmentation(tree, "refined", np.zeros((6, 5)))


def test_cancelled_seeds_are_applied_at_the_next_update():
    cells = np.kron(np.arange(16).reshape(4, 4), np.ones((5, 5), int))
    live, markers = refined(cells), np.zeros_like(cells)
    markers[2, 2::5] = 2, 3, 4, 5

    def cancel(stage, fraction):
        if fraction and fraction > 0.7:
            raise Cancelled

    with watching(cancel), pytest.raises(Cancelled):
        live.update(markers)
    np.testing.assert_array_equal(labels_of(live, markers), (cells + 2) * (cells < 4))


def test_neurites_are_as_right_as_a_watershed_has_them(data):
    image, truth = (
        hws.read_image(data / f"microscopy/em/{n}.tif").data for n in ("image", "labels")
    )
    depth = ndimage.distance_transform_edt(ndimage.morphological_gradient(truth, 3) == 0)
    numbers, markers = np.unique(truth)[1:], np.zeros(truth.shape, np.int32)
    markers[tuple(np.transpose(ndimage.maximum_position(depth, truth, numbers)))] = numbers + 1
    ours = hws.segment(image, markers, method="refined")
    theirs = watershed(-ndimage.gaussian_filter(image.astype(float), 1), markers)
    assert np.sum((ours == truth + 1)[truth > 0]) >= np.sum((theirs == truth + 1)[truth > 0])
