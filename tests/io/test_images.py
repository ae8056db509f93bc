import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

import napari_hws as hws


@pytest.fixture
def rgb(rng):
    return rng.integers(0, 256, (12, 17, 3), np.uint8)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "axes"),
    [
        ("16bit.cropped.tif", (64, 64), "u2", "YX"),
        ("4D-series.ome.tif", (7, 5, 167, 439), "i1", "TZYX"),
        ("basn0g16.png", (32, 32), "u2", "YX"),
        ("basn2c16.png", (32, 32, 3), "u2", "YXS"),
        ("basn3p08.png", (32, 32, 3), "u1", "YXS"),
        ("basn4a08.png", (32, 32), "u1", "YX"),
        ("shapes_lzw.tif", (72, 128, 3), "u1", "YXS"),
    ],
)
def test_public_files_without_a_calibration_get_pixels_of_size_1(data, name, shape, dtype, axes):
    image = hws.read_image(data / "formats" / name)
    assert (image.data.shape, image.data.dtype, image.axes) == (shape, dtype, axes)
    assert set(image.spacing) == {1}
    assert np.ptp(image.data.astype(int)) > (255 if "16" in name else 0)


def test_imagej_files_give_their_spacing(data):
    spots = hws.read_image(data / "formats/xyzc_16bit__spots.tif")
    assert (spots.axes, spots.channel_axis, spots.unit, spots.rgb) == ("ZCYX", 1, "µm", False)
    assert spots.spacing == pytest.approx((0.4, 1 / 10.623103, 1 / 10.623103))


@pytest.mark.parametrize(
    "pair", [("Landscape_6.jpg", "Landscape_1.jpg"), ("pil_sample_cmyk.jpg", "pil_sample_rgb.jpg")]
)
def test_turned_and_cmyk_photographs_show_the_same_picture(data, pair):
    odd, plain = (hws.read_image(data / "formats" / name).data.astype(int) for name in pair)
    assert np.abs(odd - plain).mean() < 20


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_does(tmp_path, rgb, suffix, orientation):
    picture = Image.fromarray(rgb)
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    picture.save(path := tmp_path / f"a.{suffix}", exif=picture.getexif())
    np.testing.assert_array_equal(hws.read_image(path).data, ImageOps.exif_transpose(picture))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, suffix) for mode in ("1", "L", "P", "RGB", "RGBA") for suffix in ("png", "bmp", "tif")]
    + [("LA", "png"), ("LA", "tif"), ("CMYK", "tif")],
)
def test_every_mode_gives_its_true_colours(tmp_path, rgb, mode, suffix):
    picture = Image.fromarray(rgb).convert(mode)
    picture.save(path := tmp_path / f"Zellen ä 細胞 [1].{suffix}")
    image, is_grey = hws.read_image(path), mode in ("1", "L", "LA")
    assert image.channel_axis == (None if is_grey else -1)
    pixels = image.data * np.uint8(255) if image.data.dtype == bool else image.data
    np.testing.assert_array_equal(pixels, picture.convert("L" if is_grey else "RGB"))


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_16_bit_png_keeps_its_depth(tmp_path, rng, channels):
    pixels = rng.integers(0, 65536, (5, 6, channels), np.uint16)
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    expected = pixels[..., 0] if channels == 2 else pixels[..., :3]
    np.testing.assert_array_equal(hws.read_image(path).data, expected)


def test_planar_colours_and_a_stack_written_page_by_page_get_their_axes(tmp_path, rgb):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(rgb, -1, 0), photometric="rgb", planarconfig=2)
    np.testing.assert_array_equal(hws.read_image(tmp_path / "a.tif").data, rgb)
    for page in rgb:
        tifffile.imwrite(tmp_path / "b.tif", page, append=True)
    stack = hws.read_image(tmp_path / "b.tif")
    assert stack.axes == "ZYX"
    np.testing.assert_array_equal(stack.data, rgb)


def test_ome_spacing_is_brought_to_one_unit(tmp_path):
    sizes = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3, "PhysicalSizeZ": 500}
    notes = {"axes": "TCZYX", "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(
        path := tmp_path / "a.ome.tif", np.zeros((2, 2, 5, 6, 7), "u2"), metadata=notes
    )
    image = hws.read_image(path)
    assert (image.channel_axis, image.unit) == (1, "µm")
    assert image.spacing == pytest.approx((1, 0.5, 0.3, 0.2))


def test_several_images_in_one_file_are_refused(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "wells.ome.tif") as writer:
        for _ in range(2):
            writer.write(np.zeros((6, 7), "u1"))
    with pytest.raises(hws.InputError, match="2 separate images"):
        hws.read_image(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.jpg", {}),
        ("a.bmp", {}),
        ("a.tif", {"metadata": None}),
        ("a.tif", {"compression": "lzw"}),
        ("a.tif", {"imagej": True}),
        ("a.tif", {"imagej": True, "compression": "zlib"}),
        ("a.ome.tif", {}),
    ],
)
def test_a_file_cut_short_is_whole_or_refused_in_one_line(tmp_path, rng, capfd, name, options):
    path, stack = tmp_path / name, rng.integers(0, 256, (6, 30, 31), np.uint8)
    if name.endswith("tif"):
        tifffile.imwrite(path, stack, **options)
    else:
        Image.fromarray(stack[0]).save(path)
    content, whole = path.read_bytes(), hws.read_image(path).data
    for length in range(0, len(content), len(content) // 40):
        path.write_bytes(content[:length])
        try:
            np.testing.assert_array_equal(hws.read_image(path).data, whole, f"{length} bytes")
        except hws.InputError as error:
            assert name in str(error)
            assert "\n" not in str(error)
    assert capfd.readouterr().err == ""


def test_a_png_past_pillows_limit_is_not_called_damaged(tmp_path, monkeypatch):
    Image.new("L", (30, 30)).save(tmp_path / "large.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(hws.InputError, match="too many pixels"):
        hws.read_image(tmp_path / "large.png")
