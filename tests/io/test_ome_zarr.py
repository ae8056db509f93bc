"""OME-Zarr, against ngff-zarr as another writer and reader, and yaozarrs as a validator."""

from dataclasses import replace
from pathlib import Path

import dask.array
import ngff_zarr
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal
from yaozarrs import validate_zarr_store

import napari_hws as hws
from napari_hws.batch import planning as batch
from napari_hws.io.readers.ome_zarr import label_images
from napari_hws.segmentation.recipe import Recipe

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
def test_labels_can_have_a_store_of_their_own(tmp_path, rng, version):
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


def test_a_real_store_opens(data):
    image = hws.read_image(data / "formats" / "image-02.zarr")
    assert_array_equal(
        image.data, zarr.open_array(data / "formats" / "image-02.zarr" / "0", mode="r")
    )


def volume_at(path, scale=(2, 0.5, 0.5), start=(0, 0, 0), unit="micrometer", **options):
    """An image of version 0.4 with one level. Without `options`, it has a bright box."""
    pixels = np.full((4, 32, 40), 10, np.uint16)
    pixels[SQUARE] = 900
    steps = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": start}]
    axes = [{"name": name, "type": "space"} | ({"unit": unit} if unit else {}) for name in "zyx"]
    notes = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
    group = zarr.create_group(path, zarr_format=2, attributes={"multiscales": [notes]})
    group.create_array("0", **(options or {"data": pixels}))
    return path


def cut(image, out, series=None, **choices):
    [job] = batch.plan("cut", [image], out, Recipe(regions=2, **choices), series=series)
    job.run()


def test_a_scale_of_one_beside_other_bare_numbers_is_a_size(tmp_path):
    image = hws.read_image(volume_at(tmp_path / "a.zarr", (1, 0.5, 0.5), unit=None))
    assert (image.spacing, image.unit) == ((1, 0.5, 0.5), None)


def test_a_negative_scale_mirrors_the_image(tmp_path):
    work = hws.Annotation.open(volume_at(tmp_path / "a.zarr", (-2, 0.5, 0.5), (10, 0, 0)))
    assert work.editor.source.position((2, 4, 6)) == (6, 2, 3)


@pytest.mark.parametrize("count", [1, 2])
def test_a_series_from_bioformats2raw_takes_labels_and_keeps_its_work(tmp_path, count):
    path, series = tmp_path / "a.zarr", count - 1 or None
    zarr.create_group(path, zarr_format=2, attributes={"bioformats2raw.layout": 3})
    *_, last = (volume_at(path / str(number)) for number in range(count))
    work = hws.Annotation.open(path, series=series)
    work.paint((1, 12, 20), 2)
    work.save(tmp_path / "a.hws")
    cut(path, path, series)
    work.export(last if series else path)
    assert label_images(path, series) == [last / "labels" / "objects"]
    assert hws.read_image(last / "labels" / "objects").data[1, 12, 20] == 2
    assert hws.Annotation.open(tmp_path / "a.hws").table() == work.table()
    if series:
        with pytest.raises(hws.InputError, match="holds 2 images"):
            work.export(path)


def test_a_command_writes_labels_under_a_name_also_of_slices_taken_as_time(tmp_path):
    path = volume_at(tmp_path / "a.zarr")
    cut(path, path / "labels" / "mine", view={"roles": ("time", "space", "space")})
    [labels] = map(hws.read_image, label_images(path))
    assert (labels.axes, labels.spacing) == ("ZYX", (2, 0.5, 0.5))
    assert labels.data[1, 12, 20] != labels.data[1, 0, 0]


def test_labels_of_a_part_lie_on_the_image_whatever_size_was_given(store):
    work = hws.Annotation.open(store)
    typed = work.editor.source.transform.with_sizes((2, 3, 4), (9, 9, 9), "nm")
    work.editor.configure(
        replace(work.editor.source, transform=typed).seen(level=1), work.settings, None
    )
    work.paint((1, 6, 10), 2)
    work.export(store)
    labels = hws.read_image(store / "labels" / "objects")
    assert (labels.spacing, labels.origin) == ((1, 2, 1, 1), (0, 0, 0.25, 7.25))
    cut(store, store, view={"crop": ((1, 4), (4, 30), (6, 40))}, spacing=(9, 9, 9), unit="nm")
    labels = hws.read_image(store / "labels" / "objects")
    assert (labels.spacing, labels.origin) == ((1, 2, 0.5, 0.5), (0, 2, 2, 10))
    assert (labels.unit, labels.interval) == ("µm", 30)
    validate_zarr_store(store)
    with pytest.raises(hws.InputError, match="do not fit"):
        hws.write_labels(store, np.ones((16, 20), int))


def test_labels_that_cannot_be_replaced_stay(tmp_path, monkeypatch):
    hws.write_labels(path := tmp_path / "a.zarr", [[1, 2]])
    rename = Path.rename

    def refuse_new(folder, target):
        if folder.name == "new":
            raise PermissionError(13, "Access is denied")
        rename(folder, target)

    monkeypatch.setattr(Path, "rename", refuse_new)
    with pytest.raises(hws.InputError, match="denied"):
        hws.write_labels(path, [[3, 4]])
    assert hws.read_image(path).data.tolist() == [[1, 2]]


def test_a_plane_of_a_large_volume_is_read_from_its_own_chunks_alone(tmp_path):
    options = {"shape": (4000, 8000, 8000), "chunks": (64, 64, 64), "dtype": "u2"}
    data = hws.read_image(volume_at(tmp_path / "a.zarr", **options), lazy=True).data
    assert data.chunksize[0] == 64
