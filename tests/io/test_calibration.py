"""Sizes as files state them, and measurements in any unit."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy.spatial import ConvexHull

import napari_hws as hws
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.segmentation.recipe import Recipe

METRES = {"nanometer": 1e-9, "micrometer": 1e-6, "mm": 1e-3, "inch": 0.0254, "Å": 1e-10, "m": 1}
BLOCK = np.s_[2:5, 3:8, 4:10]


def imagej(path, shape=(6, 8, 12), axes="ZYX", width=0.5, unit_tag="none", **notes):
    text = tifffile.imagej_description(shape, axes, **notes).encode()
    tags = {"resolution": (1 / width, 1 / width), "resolutionunit": unit_tag}
    tags["photometric"] = "minisblack"
    tifffile.imwrite(path, np.zeros(shape, np.uint8), description=text, metadata=None, **tags)
    return hws.read_image(path)


def with_block(transform):
    """Work whose one kept object is BLOCK."""
    image = np.zeros((7, 10, 12))
    image[BLOCK] = 1
    work = hws.Annotation(image, gradient="rgb")
    work.paint((3, 5, 6), 2)
    work.keep()
    work.editor.configure(replace(work.editor.source, transform=transform), work.settings, None)
    return work


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("millimeter", "mm"),
        ("nanometer", "nm"),
        ("micrometers", "µm"),
        ("Microns", "µm"),
        ("uM", "µm"),
        ("\\u00B5M", "µm"),
        ("\\u00B5m", "µm"),
        ("inch", "in"),
        ("Å", "Å"),
        ("A", "Å"),
        ("pixel", None),
        ("9**9**9**9", "9**9**9**9"),
    ],
)
def test_imagej_units_are_read_in_any_spelling(tmp_path, name, symbol):
    image = imagej(tmp_path / "a.tif", unit=name, spacing=2)
    assert (image.spacing, image.unit) == ((2, 0.5, 0.5), symbol)
    work = hws.Annotation.open(tmp_path / "a.tif")
    work.paint(..., 2)
    assert work.table()[0][f"volume ({symbol or 'px'}³)"] == 6 * 8 * 12 * 0.5


def test_files_are_read_as_imagej_reads_them(tmp_path):
    path = tmp_path / "a.tif"
    assert imagej(path, unit="um", spacing=-2.5).spacing == (2.5, 0.5, 0.5)
    in_centimetres = imagej(path, width=5e-5, unit_tag="centimeter", unit="um")
    assert in_centimetres.spacing == pytest.approx((1, 0.5, 0.5))
    assert imagej(path, unit="um", yorigin=4).origin == (0, -2, 0)
    assert imagej(path, unit="um", yorigin=4, inverty=True).origin == (0, 2, 0)
    assert imagej(path, unit="nm", zunit="um", spacing=2).spacing == (2000, 0.5, 0.5)


@pytest.mark.parametrize(("size", "unit"), [(0.2, "µm"), (200, "nm")])
def test_a_missing_depth_does_not_depend_on_the_unit(tmp_path, size, unit):
    notes = {
        f"PhysicalSize{axis}{end}": one
        for axis in "YX"
        for end, one in (("", size), ("Unit", unit))
    }
    tifffile.imwrite(
        tmp_path / "a.ome.tif", np.zeros((5, 6, 7), "u1"), metadata={"axes": "ZYX", **notes}
    )
    image = hws.read_image(tmp_path / "a.ome.tif")
    assert (image.spacing, image.unit) == ((size,) * 3, unit)


def test_a_stack_after_an_overview_has_its_own_sizes(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for shape, axes, size in ((8, 9), "YX", 10), ((5, 8, 9), "ZYX", 0.2):
            sizes = {f"PhysicalSize{axis}": size for axis in axes}
            writer.write(np.zeros(shape, "u1"), metadata={"axes": axes, **sizes})
    assert hws.read_image(tmp_path / "a.ome.tif").spacing == (0.2, 0.2, 0.2)


@pytest.mark.parametrize(
    ("name", "axes", "size"),
    [("small.svs", "YXS", 0.499), ("FEI-Helios-Ebeam-8bits.tif", "YX", 3.3724)],
)
def test_vendors_files_give_their_pixel_size(data, name, axes, size):
    image = hws.read_image(data / "formats" / name)
    assert (image.axes, image.unit) == (axes, "µm")
    assert image.spacing == pytest.approx((size, size))


@pytest.mark.parametrize("seed", range(12))
def test_a_measurement_does_not_depend_on_the_units_it_was_stated_in(seed):
    rng = np.random.default_rng(seed)
    sizes, starts = rng.uniform(0.1, 3, (2, 3)) * 1e-6
    names = rng.choice(list(METRES), 3).tolist()
    factors = np.array([METRES[name] for name in names])
    [row] = with_block(
        Transform(tuple(sizes / factors), tuple(starts / factors), tuple(names))
    ).table()
    volume, *centroid = (row[key] for key in row if key.startswith(("volume", "centroid")))
    assert volume * factors[-1] ** 3 == pytest.approx(90 * sizes.prod(), rel=1e-9, abs=0)
    assert np.multiply(centroid, factors[-1]) == pytest.approx(
        starts + sizes * (3, 5, 6.5), rel=1e-9, abs=0
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_transform_is_measured_and_exported_labels_lie_on_their_object(tmp_path, seed):
    rng = np.random.default_rng(seed)
    affine, length = np.eye(4), rng.choice([1e-10, 1e-6])  # in metres
    affine[:3, :3] = rng.normal(size=(3, 3)) if seed % 2 else np.diag(rng.uniform(0.3, 2, 3))
    scale, start = (rng.choice([-1, 1], 3) * rng.uniform(0.5, 2, 3) * length for _ in range(2))
    matrix = tuple(map(tuple, affine.tolist()))
    work = with_block(Transform(tuple(scale), tuple(start), ("m",) * 3, affine=matrix))
    ends = [(part.start - 0.5, part.stop - 0.5) for part in BLOCK]
    corners = (np.stack(np.meshgrid(*ends), -1).reshape(-1, 3) * scale + start) @ affine[:3, :3].T
    volume = ConvexHull(corners / length).volume * length**3
    assert work.table()[0]["volume (m³)"] == pytest.approx(volume, rel=1e-9, abs=0)

    work.export(tmp_path / "labels.tif")
    opened = hws.Annotation.open(tmp_path / "labels.tif")
    opened.paint((3, 5, 6), 2)
    [row], metres = opened.table(), {"nm": 1e-9, "µm": 1e-6}[opened.editor.source.unit]
    found, *centroid = (row[key] for key in row if key.startswith(("volume", "centroid")))
    assert found * metres**3 == pytest.approx(volume, rel=1e-5, abs=0)
    np.testing.assert_allclose(np.multiply(centroid, metres), corners.mean(axis=0), rtol=1e-4)


def test_a_movie_keeps_its_interval(tmp_path):
    image = imagej(tmp_path / "a.tif", (3, 8, 12), "TYX", unit="um", finterval=2.5, tunit="min")
    assert (image.spacing, image.interval, image.time_unit) == ((1, 0.5, 0.5), 2.5, "min")
    work = hws.Annotation.open(tmp_path / "a.tif")
    work.change(time_point=2)
    work.paint(..., 2)
    assert (work.table()[0]["frame"], work.table()[0]["time (min)"]) == (2, 5)
    work.export(tmp_path / "labels.tif")
    labels = hws.read_image(tmp_path / "labels.tif")
    assert (labels.axes, labels.interval, labels.time_unit) == ("TYX", 2.5, "min")


def test_imagej_tags_with_no_named_unit_count_in_their_own(tmp_path):
    image = imagej(tmp_path / "a.tif", (8, 12), "YX", 5e-5, "centimeter")
    assert (image.spacing, image.unit) == (pytest.approx((0.5, 0.5)), "µm")
    printed = imagej(tmp_path / "a.tif", (8, 12), "YX", 1 / 300, "inch")
    assert (printed.spacing, printed.unit) == ((1, 1), None)


def test_a_script_may_state_a_spacing_for_each_axis(tmp_path):
    notes = {"spacing": [2, 0.5, 0.25], "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5, 8, 12)), metadata=notes)
    assert hws.read_image(tmp_path / "a.tif").spacing == (2, 0.5, 0.25)


def test_labels_keep_an_interval_that_has_no_unit(tmp_path):
    imagej(tmp_path / "a.tif", axes="TYX", unit="um", finterval=30, tunit="frame")
    place = Source.of_file(tmp_path / "a.tif").calibration(all_times=True)
    assert (place.interval, place.time_unit) == (30, None)


def test_slices_taken_as_time_have_no_interval(tmp_path):
    imagej(tmp_path / "a.tif", unit="um", spacing=2)
    work = hws.Annotation.open(tmp_path / "a.tif")
    work.change(roles=("time", "space", "space"))
    work.paint(..., 2)
    work.export(tmp_path / "labels.tif")
    labels = hws.read_image(tmp_path / "labels.tif")
    assert (labels.axes, labels.interval, labels.time_unit) == ("TYX", None, None)
    assert not any(title.startswith("time") for title in work.table()[0])


@pytest.mark.parametrize(("axes", "notes"), [("TYX", {"finterval": 30}), ("CYX", {})])
def test_another_axis_taken_as_depth_does_not_depend_on_the_unit(tmp_path, axes, notes):
    imagej(tmp_path / "a.tif", axes=axes, width=200, unit="nm", **notes)
    view = {"roles": ("space",) * 3}
    work = hws.Annotation.open(tmp_path / "a.tif")
    work.change(**view)
    command = Recipe(view=view).applied_to(Source.of_file(tmp_path / "a.tif", pixels="none"))
    assert work.editor.source.spacing == command.calibration().spacing == (200, 200, 200)


def test_turned_labels_in_a_zarr_of_their_own_lie_on_their_object(tmp_path):
    turn = ((1, 0, 0), (0, 0, -1), (0, 1, 0))
    work = with_block(Transform((-2, 1, 0.5), (9, 8, 7), ("µm",) * 3, rotate=turn))
    work.export(tmp_path / "labels.zarr")
    opened = hws.Annotation.open(tmp_path / "labels.zarr")
    assert opened.editor.source.position((3, 5, 6)) == pytest.approx((3, 5, 12))
