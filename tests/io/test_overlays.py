"""Masks, markers and truths are their stored numbers."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_hws as hws
from napari_hws.image.source import Source
from napari_hws.io.readers.images import open_image
from napari_hws.io.readers.overlays import read_labels, read_mask

INSIDE = np.zeros((12, 16), bool)
INSIDE[3:7, 4:9] = True


def save_with_palette(path, indices, colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(np.ravel(colours).tolist())
    picture.save(path)


def test_a_tiff_of_true_and_false_is_not_inverted(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", INSIDE)
    np.testing.assert_array_equal(read_mask(path), INSIDE)
    np.testing.assert_array_equal(read_labels(path), INSIDE)
    np.testing.assert_array_equal(hws.read_markers(path), 255 * INSIDE)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_an_inverting_table_changes_no_number(tmp_path, suffix):
    save_with_palette(
        path := tmp_path / f"a.{suffix}", 255 * INSIDE, np.arange(256)[::-1].repeat(3)
    )
    np.testing.assert_array_equal(read_mask(path), INSIDE)
    np.testing.assert_array_equal(hws.read_markers(path), 255 * INSIDE)


@pytest.mark.parametrize("ground", [(255, 255, 255), (68, 1, 84)])
def test_entry_0_of_a_palette_is_outside_whatever_its_colour(tmp_path, ground):
    save_with_palette(path := tmp_path / "a.png", INSIDE, [ground, (253, 231, 37)])
    np.testing.assert_array_equal(read_mask(path), INSIDE)
    np.testing.assert_array_equal(read_labels(path), INSIDE)


def test_nan_is_outside(tmp_path):
    mask = np.where(INSIDE, 255, np.nan).astype(np.float32)
    tifffile.imwrite(path := tmp_path / "a.tif", mask)
    np.testing.assert_array_equal(read_mask(path), INSIDE)
    work = hws.Annotation(np.zeros(mask.shape), mask=mask)
    work.paint((5, 5), 2)
    np.testing.assert_array_equal(work.result, 2 * INSIDE)
    np.testing.assert_array_equal(hws.edge_weights(INSIDE, "rgb", mask=mask).mask, INSIDE)


@pytest.mark.parametrize("is_exact", [False, True])
@pytest.mark.parametrize("kind", ["webp file", "webp", "jpeg2000", "jpegxl"])
def test_labels_are_refused_if_their_compression_loses_values(tmp_path, kind, is_exact):
    labels = np.kron(np.arange(6, dtype=np.uint8).reshape(2, 3), np.ones((32, 32), np.uint8))
    if kind == "webp file":
        Image.fromarray(labels).save(path := tmp_path / "a.webp", lossless=is_exact)
    else:
        options = {"reversible" if kind == "jpeg2000" else "lossless": is_exact}
        options |= {} if is_exact else {"level": 50}
        pixels = np.dstack([labels] * 3) if kind == "webp" else labels
        tifffile.imwrite(
            path := tmp_path / "a.tif", pixels, compression=kind, compressionargs=options
        )
    if is_exact:
        np.testing.assert_array_equal(read_labels(path), labels)
    else:
        with pytest.raises(hws.InputError, match="lossy"):
            read_labels(path)


@pytest.mark.parametrize("shape", [(16, 16), (9, 601), (24, 40, 3), (9, 13, 4)])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_the_header_of_jpeg_xl_tells_whether_it_is_lossy(tmp_path, rng, shape, dtype):
    pixels, path = rng.integers(0, 200, shape).astype(dtype), tmp_path / "a.tif"
    for options in {"lossless": True}, {"distance": 1}, {"distance": 1, "usecontainer": True}:
        kind = "rgb" if len(shape) == 3 else None
        tifffile.imwrite(
            path, pixels, photometric=kind, compression="jpegxl", compressionargs=options
        )
        assert open_image(path).lossy == ("distance" in options)


@pytest.mark.parametrize("is_text", [False, True])
@pytest.mark.parametrize("highest", [5, 255, 4095, 65535])
def test_a_pgm_keeps_its_numbers_whatever_its_maximum(tmp_path, rng, highest, is_text):
    labels, path = rng.integers(0, highest + 1, (3, 4)), tmp_path / "a.pgm"
    binary = labels.astype(">u2" if highest > 255 else "u1").tobytes()
    text = ("# a comment\n" + " ".join(map(str, labels.flat))).encode()
    content = b"P2 4 3 %d\n" % highest + text if is_text else b"P5 4 3 %d\n" % highest + binary
    path.write_bytes(content)
    np.testing.assert_array_equal(read_labels(path), labels)
    np.testing.assert_array_equal(hws.read_image(path).data, labels)
    path.write_bytes(content[:-8])
    with pytest.raises(hws.InputError, match=r"Cannot read .*a\.pgm"):
        hws.read_image(path)


def test_a_black_shape_on_a_transparent_tiled_tiff_is_not_lost(tmp_path):
    pixels = np.dstack([0 * INSIDE] * 3 + [255 * INSIDE]).astype(np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, photometric="rgb", tile=(16, 16))
    np.testing.assert_array_equal(read_mask(path), INSIDE)
    np.testing.assert_array_equal(Source.of_file(path).image.levels[0][..., 0], 255 * ~INSIDE)


def test_reading_on_several_threads_leaves_the_warning_filters_alone(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.zeros((300, 300), np.uint8), compression="zlib")
    hws.read_image(path)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda _: (hws.read_image(path), list(warnings.filters))[1], range(60))
    assert all(filters == before for filters in seen) and warnings.filters == before


def test_entry_0_of_a_palette_of_two_greys_is_outside(tmp_path):
    save_with_palette(path := tmp_path / "a.png", INSIDE, [(128,) * 3, (255,) * 3])
    np.testing.assert_array_equal(read_mask(path), INSIDE)
