import errno

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_hws as hws
from napari_hws.io.atomic import atomic_write

MARKERS = np.zeros((20, 30), np.uint8)
MARKERS[2:4, 3:20], MARKERS[10:12, 5:25] = 1, 2


def coloured(*colours):
    return Image.fromarray(np.array(colours, np.uint8)[MARKERS])


def with_palette(indices, *colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette([part for colour in colours for part in colour])
    return picture


@pytest.mark.parametrize(("highest", "dtype"), [(255, "u1"), (256, "u2"), (90_000, "u4")])
def test_labels_keep_every_id_and_their_place(tmp_path, highest, dtype):
    labels = np.linspace(1, highest, 120).astype(int).reshape(4, 5, 6)
    hws.write_labels(path := tmp_path / "a.tif", labels, (2, 0.5, 0.25), "µm", (4, 5, 0))
    with tifffile.TiffFile(path) as tiff:
        notes, series = tiff.imagej_metadata, tiff.series[0]
        assert (series.axes, series.dtype, tiff.pages[0].resolution) == ("ZYX", dtype, (4, 2))
        assert (notes["spacing"], notes["unit"], notes["zorigin"]) == (2, "micron", -2)
    image = hws.read_image(path)
    np.testing.assert_array_equal(image.data, labels)
    assert (image.spacing, image.origin, image.unit) == ((2, 0.5, 0.25), (4, 5, 0), "µm")


def test_png_takes_16_bits_and_refuses_what_it_cannot_hold(tmp_path):
    hws.write_labels(path := tmp_path / "a.png", [[0, 256, 65535]])
    for labels, cause in ([[65536]], "Use .tif"), (np.ones((2, 2, 2), int), "2 axes"):
        with pytest.raises(hws.InputError, match=cause):
            hws.write_labels(path, labels)
    assert hws.read_image(path).data.tolist() == [[0, 256, 65535]]


def test_a_full_disk_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "a").write_text("good")
    with pytest.raises(hws.InputError, match="No space"), atomic_write(path) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["good"]


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(MARKERS),
        Image.fromarray(MARKERS.astype("u2")),
        Image.fromarray(MARKERS).convert("RGBA"),
        with_palette(MARKERS, (0, 0, 0), (0, 0, 255), (255, 255, 0)),
        with_palette(2 - MARKERS, (2, 2, 2), (1, 1, 1), (0, 0, 0)),
        with_palette(2 - MARKERS, (255, 255, 207), (219, 0, 0), (0, 0, 0)),
        coloured((0, 0, 0), (255, 0, 255), (0, 255, 0)),
        coloured((255, 255, 255, 0), (237, 28, 36, 255), (34, 177, 76, 255)),
    ],
)
def test_markers_are_read_as_people_save_them(tmp_path, picture, suffix):
    picture.save(path := tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(hws.read_markers(path), MARKERS)


def test_white_strokes_on_black_are_an_object(tmp_path):
    for suffix in "png", "tif":
        Image.fromarray(MARKERS == 2).save(path := tmp_path / f"a.{suffix}")
        np.testing.assert_array_equal(hws.read_markers(path), (MARKERS == 2) * 255)


@pytest.mark.parametrize(
    ("name", "picture", "cause"),
    [
        ("a.png", coloured(0, 0, 1), "no object.*only 0 and 1"),
        ("a.png", coloured(0, 128, 255), "shades of grey"),
        ("a.png", coloured(255, 0, 0), "mostly white"),
        ("a.png", coloured((0, 0, 0), (0, 0, 255), (255, 255, 0)), "2 colours"),
        ("a.png", with_palette(2 - MARKERS, (0, 0, 255), (255, 255, 0), (0, 0, 0)), "entry 0"),
        ("a.jpg", Image.fromarray(MARKERS), "JPEG"),
        ("a.tif", Image.fromarray(MARKERS / np.float32(4)), "whole numbers"),
    ],
)
def test_ambiguous_markers_are_refused(tmp_path, name, picture, cause):
    picture.save(tmp_path / name)
    with pytest.raises(hws.InputError, match=cause):
        hws.read_markers(tmp_path / name)


def test_the_published_scribbles_are_read_as_markers(data):
    for path in sorted(data.glob("grabcut/scribbles-*/*.png")):
        colours = np.asarray(Image.open(path).convert("RGB"))
        expected = 2 * (colours[..., 1] == 255) + (colours[..., 0] == 219)
        np.testing.assert_array_equal(hws.read_markers(path), expected)
