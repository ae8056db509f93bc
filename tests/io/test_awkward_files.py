"""Files whose tags or palette could be misread without a word."""

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

import napari_hws as hws
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.overlays import read_mask

BLACK, WHITE, GREEN, MAGENTA = (0, 0, 0), (255, 255, 255), (0, 255, 0), (255, 0, 255)
AS_PLANES = {"photometric": "rgb", "planarconfig": "separate"}  # what tifffile does unasked


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK"])
@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_a_turned_tiff_is_upright_in_every_mode(tmp_path, rng, mode, orientation):
    picture = Image.fromarray(rng.integers(0, 256, (6, 9, 3), np.uint8)).convert(mode)
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    picture.save(path := tmp_path / "a.tif", exif=picture.getexif())
    expected = np.asarray(ImageOps.exif_transpose(picture).convert("L" if mode == "L" else "RGB"))
    np.testing.assert_array_equal(hws.read_image(path).data, expected)
    assert open_image(path).shape == expected.shape


@pytest.mark.parametrize(("shape", "dtype"), [((6, 9), "f8"), ((6, 9, 3), "u2")])
def test_a_turned_tiff_keeps_its_depth_and_turns_its_spacing(tmp_path, rng, shape, dtype):
    pixels = rng.integers(0, 65536, shape).astype(dtype)
    tags = {"resolution": (1e4, 2e4), "resolutionunit": "centimeter", "extratags": [(274, 3, 1, 6)]}
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, **tags)
    image = hws.read_image(path)
    np.testing.assert_array_equal(image.data, np.rot90(pixels, -1))
    assert image.spacing == pytest.approx((1, 0.5))


def test_16_bits_are_kept_with_a_palette_or_with_white_as_zero(tmp_path, rng):
    pixels, path = rng.integers(0, 65536, (6, 9), np.uint16), tmp_path / "a.tif"
    tifffile.imwrite(path, pixels, colormap=np.zeros((3, 65536), np.uint16))
    np.testing.assert_array_equal(hws.read_image(path).data, pixels)
    tifffile.imwrite(path, pixels, photometric="miniswhite")
    np.testing.assert_array_equal(hws.read_image(path).data, 65535 - pixels)


@pytest.mark.parametrize("shape", [(4, 6, 9), (2, 4, 6, 9)])
def test_a_fourth_slice_is_not_dropped_as_alpha(tmp_path, rng, shape):
    stack = rng.integers(0, 4096, shape, np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **AS_PLANES)
    np.testing.assert_array_equal(hws.read_image(path).data, stack)


@pytest.mark.parametrize("slices", [3, 4])
def test_markers_and_masks_of_three_or_four_slices_are_not_colours(tmp_path, rng, slices):
    markers = rng.integers(0, 3, (slices, 6, 9), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", markers, **AS_PLANES)
    np.testing.assert_array_equal(hws.read_markers(path), markers)
    np.testing.assert_array_equal(read_mask(path), markers > 0)


def test_a_second_image_is_refused_but_a_thumbnail_is_not(tmp_path):
    for name, shape in ("two.tif", (20, 29)), ("thumbnail.tif", (10, 15)):
        with tifffile.TiffWriter(tmp_path / name) as writer:
            writer.write(np.zeros((20, 30), np.uint8))
            writer.write(np.zeros(shape, np.uint8))
    assert hws.read_image(tmp_path / "thumbnail.tif").data.shape == (20, 30)
    with pytest.raises(hws.InputError, match="2 separate images"):
        hws.read_image(tmp_path / "two.tif")


@pytest.mark.parametrize(
    ("palette", "ground", "cause"),
    [
        ((BLACK, MAGENTA, GREEN), 0, None),
        ((BLACK, GREEN, MAGENTA), 0, "palette entry is 2"),
        ((WHITE, GREEN, MAGENTA), 0, "palette entry is 2"),
        ((GREEN, MAGENTA, WHITE), 2, "white as entry 0"),
    ],
)
def test_strokes_saved_with_a_palette_never_swap_roles(tmp_path, palette, ground, cause):
    indices = np.full((4, 5), ground, np.uint8)
    indices[0, :3] = 0, 1, 2
    picture = Image.fromarray(indices)
    picture.putpalette([part for colour in palette for part in colour])
    picture.save(path := tmp_path / "a.png")
    if cause is None:
        np.testing.assert_array_equal(hws.read_markers(path), indices)
    else:
        with pytest.raises(hws.InputError, match=cause):
            hws.read_markers(path)


def test_labels_take_one_spacing_for_all_axes_and_refuse_nonsense(tmp_path):
    labels, path = np.ones((4, 5), int), tmp_path / "a.tif"
    hws.write_labels(path, labels, 0.5)
    assert hws.read_image(path).spacing == (0.5, 0.5)
    for nonsense in {"spacing": (np.nan, 1)}, {"axes": "ab"}:
        with pytest.raises(hws.InputError, match="each of its 2 axes"):
            hws.write_labels(path, labels, **nonsense)
