"""The table's numbers, where a simple formula would get them wrong."""

import numpy as np
import pytest
import tifffile

import napari_hws as hws


def table(labels, image=None, **options):
    image = np.zeros(labels.shape) if image is None else image
    work = hws.Annotation(image, gradient="rgb", **options)
    work.import_labels(labels)
    return work.table()


@pytest.mark.parametrize(("ndim", "title"), [(2, "circularity"), (3, "sphericity")])
def test_no_object_is_rounder_than_a_ball(ndim, title):
    away = np.linalg.norm(np.indices((13,) * ndim) - 6, axis=0)
    balls = [away < radius for radius in (0.5, 1.1, 1.8, 2.1, 3.2, 4.5, 6)]
    rows = table(np.concatenate([ball * number for number, ball in enumerate(balls, 1)]))
    assert all(0.85 < row[title] <= 1 for row in rows)


def test_a_slight_change_of_spacing_changes_the_shape_slightly():
    square = np.pad(np.ones((3, 9), int), 2)
    [even], [uneven] = table(square), table(square, spacing=(1, 1.001))
    assert even["circularity"] == pytest.approx(uneven["circularity"], rel=0.002)
    assert even["circularity"] < 0.8


def test_pixels_without_a_value_are_left_out_of_intensities():
    image = np.arange(24.0).reshape(4, 6)
    image[0, 0], image[0, 1], image[3] = np.nan, np.inf, np.nan
    first, _, last = table(np.repeat([[1], [2], [2], [3]], 6, axis=1), image)
    assert [first[f"{kind} intensity"] for kind in ("mean", "min", "max", "sum")] == [3.5, 2, 5, 14]
    assert first["pixels"] == 6 and np.isnan(last["mean intensity"])


def test_an_object_of_a_coarse_level_is_measured_at_full_resolution(tmp_path, rng):
    pixels = rng.integers(0, 400, (130, 250), np.uint16)
    pixels[41, 43] = 4000
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(pixels, subifds=1, tile=(32, 32))
        file.write(pixels[::4, ::4], subfiletype=1, tile=(32, 32))
    work = hws.Annotation.open(tmp_path / "a.tif")
    work.change(level=1, gradient="rgb")
    work.draw(np.hypot(*(np.indices((33, 63)) - 12)) < 7, 2)
    [row] = work.table()
    work.change(level=0)
    values = pixels[work.objects == 2]
    assert (row["max intensity"], row["pixels"]) == (4000, len(values))
    assert (row["sum intensity"], row["mean intensity"]) == (values.sum(), values.mean())
