"""OME-Zarr, against ngff-zarr as another writer and reader, and yaozarrs as a validator."""

import dask.array
import ngff_zarr
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from yaozarrs import validate_zarr_store

import napari_hws as hws

SCALE = {"t": 30.0, "c": 1.0, "z": 2.0, "y": 0.5, "x": 0.5}
SQUARE = np.s_[1:3, 8:20, 12:28]


@pytest.fixture(params=["0.4", "0.5"])
def store(request, tmp_path):
    """Two frames of two stains, with a bright box in each, and two levels."""
    pixels = np.full((2, 2, 4, 32, 40), 10, np.uint16)
    pixels[(slice(None), 0, *SQUARE)], pixels[(slice(None), 1, *SQUARE)] = 900, 300
    units = {"t": "second", **dict.fromkeys("zyx", "micrometer")}
    image = ngff_zarr.to_ngff_image(
        pixels, tuple("tczyx"), SCALE, {"z": 0, "y": 0, "x": 7}, "a", units
    )
    method = ngff_zarr.Methods.ITKWASM_BIN_SHRINK
    levels = ngff_zarr.to_multiscales(image, [{"z": 1, "y": 2, "x": 2}], method)
    window = ngff_zarr.OmeroWindow(0, 999, 0, 999)
    stains = [ngff_zarr.OmeroChannel("FFFFFF", window, name) for name in ("DAPI", "GFP")]
    levels.metadata.omero = ngff_zarr.Omero(stains)
    ngff_zarr.to_ngff_zarr(tmp_path / "a.ome.zarr", levels, version=request.param)
    return tmp_path / "a.ome.zarr"


def with_box(store):
    work = hws.Annotation.open(store)
    work.change(time_point=1, gradient="rgb")
    work.paint((1, 12, 20), 2)
    work.keep()
    return work


def test_an_image_opens_lazily_with_levels_names_and_scale(store):
    image = hws.read_image(store, lazy=True)
    assert [level.shape[-2:] for level in image.levels] == [(32, 40), (16, 20)]
    assert isinstance(image.data, dask.array.Array) and image.data[1, 1, 2, 9, 13] == 300
    assert (image.axes, image.channel_names) == ("TCZYX", ("DAPI", "GFP"))
    assert (image.spacing, image.origin, image.unit) == ((1, 2, 0.5, 0.5), (0, 0, 0, 7), "µm")
    [row] = with_box(store).table()
    assert (row["volume (µm³)"], row["time (s)"]) == (2 * 12 * 16 / 2, 30)
    assert (row["mean intensity (DAPI)"], row["mean intensity (GFP)"]) == (900, 300)


def test_labels_go_into_the_image_where_other_readers_find_them(store, tmp_path):
    work = with_box(store)
    work.save(tmp_path / "a.hws")
    for name in store, store / "labels" / "second", store:
        work.export(name)
    validate_zarr_store(store)
    notes = zarr.open_group(store, mode="r")["labels"].attrs
    assert notes.get("ome", notes)["labels"] == ["objects", "second"]
    ours, theirs = (ngff_zarr.from_ngff_zarr(at) for at in (store / "labels" / "objects", store))
    for labels, image in zip(ours.images, theirs.images, strict=True):
        assert (labels.scale, labels.translation) == (image.scale, image.translation)
        assert_array_equal(labels.data[1] == 2, image.data[1, :1] == 900)
    assert len(hws.Annotation.open(tmp_path / "a.hws").kept) == 1  # it is still the same image


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_labels_by_themselves(tmp_path, rng, version):
    labels, path = rng.integers(0, 300, (3, 600, 40)), tmp_path / "labels.zarr"
    hws.write_labels(path, labels, (2, 0.5, 0.5), "nm", (0, 1, 2), version=version)
    validate_zarr_store(path)
    fine, coarse = ngff_zarr.from_ngff_zarr(path).images
    assert_array_equal(fine.data, labels)
    assert (fine.axes_units["x"], fine.translation["x"], coarse.scale["y"]) == ("nanometer", 2, 1)


def test_nothing_but_labels_is_replaced_and_labels_must_fit(store, tmp_path):
    (tmp_path / "notes.zarr").mkdir()
    with pytest.raises(hws.InputError, match="not a label image"):
        hws.write_labels(tmp_path / "notes.zarr", [[1, 2]])
    with pytest.raises(hws.InputError, match="do not fit"):
        hws.write_labels(store, np.ones((99, 99), int))
    assert hws.read_image(store).data.max() == 900


def test_a_damaged_chunk_gets_one_line(store):
    chunks = [path for path in (store / "scale0").rglob("*") if path.name.isdigit()]
    next(path for path in chunks if path.is_file()).write_bytes(b"cut")
    with pytest.raises(hws.InputError, match=r"Cannot read .*a\.ome\.zarr: it is damaged"):
        hws.read_image(store)


def test_a_real_store(data):
    image = hws.read_image(data / "formats" / "image-02.zarr")
    assert_array_equal(
        image.data, zarr.open_array(data / "formats" / "image-02.zarr" / "0", mode="r")
    )
