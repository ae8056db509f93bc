"""Files from real microscopes and other programs: their axes, series, times and colours."""

import json
import struct
from pathlib import Path

import mrcfile
import numpy as np
import pytest
import tifffile
import zarr
from liffile import LifFile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_hws as hws
from napari_hws.annotation.folder import Folder
from napari_hws.image.source import Source
from napari_hws.io.readers import ome_zarr, vendors
from napari_hws.io.readers.images import list_series
from napari_hws.io.stored import StoredImage


def zarr_image(group, pixels, names, scale=None, **more):
    """Make a group an OME-Zarr image of one level."""
    types = {"c": "channel", "t": "time"}
    axes = [{"name": name, "type": types.get(name, "space")} for name in names]
    steps = [{"type": "scale", "scale": scale or [1] * len(names)}]
    notes = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}
    describe(group, multiscales=[notes], **more)
    group.create_array("0", data=pixels)


def describe(group, **notes):
    group.attrs.update(notes if group.metadata.zarr_format == 2 else {"ome": notes})


def new_store(path, zarr_format=2):
    return zarr.create_group(path, zarr_format=zarr_format)


def measured(path, where, series=None):
    work = hws.Annotation.open(path, series=series)
    work.change(gradient="rgb")
    work.draw(where, 2)
    return work, work.table()[0]


def test_every_section_of_a_lif_file_is_there_with_its_axes(data):
    path = data / "formats/xz-example.lif"
    assert [one.title for one in list_series(path)] == ["xzy", "xzt", "xz"]
    volume, movie = hws.read_image(path, 0), hws.read_image(path, 1)
    with LifFile(path) as file:
        assert_array_equal(volume.data, file.images["xzy"].asarray().transpose(2, 1, 0, 3))
        assert_array_equal(movie.data, file.images["xzt"].asarray())
    assert (volume.axes, movie.axes, movie.interval) == ("ZCYX", "TCYX", pytest.approx(0.53))
    _, row = measured(path, (100, 20, 5), 0)
    assert row["centroid z (µm)"] == pytest.approx(100 * 0.14028, rel=1e-3)
    assert row["centroid y (µm)"] == pytest.approx(20 * 0.22906, rel=1e-3)
    assert measured(path, (100, 5), 2)[1]["centroid z (µm)"] == pytest.approx(10.27, rel=1e-3)


def test_wavelengths_are_channels(data):
    path = data / "formats/LeicaLASX_wavelength-sweep_example.lif"
    assert [one.open().axes for one in list_series(path)] == ["CYX", "CYX", "TCZYX"]


@pytest.mark.parametrize(
    ("name", "seconds"), [("example-timelapse.nd2", 0.50016), ("LLS7_small.czi", 90.038)]
)
def test_the_stated_time_is_kept(data, name, seconds):
    image = hws.read_image(data / "formats" / name)
    assert (image.interval, image.time_unit) == (pytest.approx(seconds, rel=1e-4), "s")


def test_uneven_times_have_no_interval():
    assert [vendors._even_step(steps) for steps in ([2, 2.1, 2], [2, 2, 60], [])] == [2, 0, 0]


@pytest.mark.parametrize(
    ("notes", "size"),
    [
        ("AP_PIXEL_SIZE\nPixel Size = 2.5 nm", 2.5),
        ("AP_PIXEL_SIZE\nPixel Size = 2.5 nm\nAP_WIDTH\nWidth = 2560 nm", 1.25),
    ],
)
def test_a_zeiss_sem_file_has_a_pixel_size_in_any_version(tmp_path, notes, size):
    tag = 34118, "s", 0, f"0\n{notes}\n", True
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 2048), "u1"), extratags=[tag], metadata=None)
    image = hws.read_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == ((size, size), "nm")


def test_axes_go_by_their_names_also_for_labels(tmp_path, rng):
    pixels = rng.integers(0, 99, (12, 9, 5), np.uint16)
    zarr_image(new_store(path := tmp_path / "a.zarr"), pixels, "xyz", [1, 2, 3])
    tifffile.imwrite(tmp_path / "a.tif", pixels, metadata={"axes": "XYZ"})
    for image in hws.read_image(tmp_path / "a.tif"), hws.read_image(path):
        assert image.axes == "ZYX"
        assert_array_equal(image.data, pixels.T)
    work, row = measured(path, (4, 7, 10))
    assert [row[f"centroid {axis} (px)"] for axis in "zyx"] == [12, 14, 10]
    work.export(path)
    assert np.argwhere(zarr.open_array(path / "labels/objects/0")[:]).tolist() == [[10, 7, 4]]


def imod_file(path, signed=False):
    mrcfile.write(path, np.uint8([[7, 130], [200, 255]]).repeat(8, 0).repeat(8, 1).view(np.int8))
    content = bytearray(path.read_bytes())
    struct.pack_into("<2i", content, 152, 1146047817, signed)
    path.write_bytes(content)
    return path


def test_imods_bytes_are_unsigned_unless_it_says_otherwise(tmp_path):
    assert hws.read_image(imod_file(tmp_path / "b.mrc", signed=True)).data.min() == -126
    path = imod_file(tmp_path / "a.mrc")
    path.write_bytes(path.read_bytes().replace(b"MAP ", bytes(4)))
    assert np.unique(hws.read_image(path).data).tolist() == [7, 130, 200, 255]


@pytest.mark.parametrize("name", ["xzy.lif", "xyz.zarr", "rgb.zarr"])
def test_work_on_a_file_that_was_read_otherwise_still_opens(data, tmp_path, rng, monkeypatch, name):
    path = tmp_path / name
    if name == "xzy.lif":
        path.write_bytes((data / "formats/xz-example.lif").read_bytes())
    elif name == "xyz.zarr":
        zarr_image(new_store(path), rng.integers(0, 99, (9, 9, 9), np.uint16), "xyz")
    else:
        coloured_store(path, rng, "RGB")
    with monkeypatch.context() as formerly:
        formerly.setattr(StoredImage, "in_order", lambda self: self)
        formerly.setattr(ome_zarr, "_RGB", None)
        formerly.setitem(vendors.READERS, "Leica LIF", lambda p: [next(vendors.lif_series(p))])
        work, _ = measured(path, np.s_[1:3, 4:9])
        work.save(tmp_path / "a.hws")
    folder = Folder(tmp_path)
    found = folder.prepare(folder.images[0], folder.record, build=False).work(folder.record)
    assert_array_equal(found.labels(), hws.read_work(tmp_path / "a.hws").labels())
    assert_array_equal(found.source.read_channels(), work.editor.source.read_channels())
    for _ in range(2):
        opened = hws.Annotation.open(tmp_path / "a.hws")
        assert_array_equal(opened.objects, work.objects)
        assert_array_equal(opened.editor.source.read_channels(), work.editor.source.read_channels())
        opened.save()
    if name == "xyz.zarr":
        opened.export(path)
        assert_array_equal(zarr.open_array(path / "labels/objects/0"), work.objects)


def coloured_store(path, rng, names):
    colours = zip(names, ["FF0000", "00FF00", "0000FF"], strict=True)
    omero = {"channels": [{"label": name, "color": colour} for name, colour in colours]}
    zarr_image(
        new_store(path), pixels := rng.integers(0, 255, (3, 9, 12), "u1"), "cyx", omero=omero
    )
    return pixels


def test_three_plain_channels_in_red_green_and_blue_are_colour(tmp_path, rng):
    pixels = coloured_store(tmp_path / "a.zarr", rng, ["Red", "Green", "Blue"])
    coloured_store(tmp_path / "b.zarr", rng, ["actin", "tubulin", "DNA"])
    assert [hws.read_image(tmp_path / f"{name}.zarr").rgb for name in "ab"] == [True, False]
    assert_array_equal(hws.read_image(tmp_path / "a.zarr").data, np.moveaxis(pixels, 0, -1))
    measured(tmp_path / "a.zarr", (2, 3))[0].export(tmp_path / "a.zarr")
    assert hws.read_image(tmp_path / "a.zarr/labels/objects").data[2, 3] == 2


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:Object at")
@pytest.mark.parametrize("zarr_format", [2, 3])
def test_labels_show_in_the_summary_of_a_plate_that_lacks_a_well(tmp_path, zarr_format):
    plate = new_store(path := tmp_path / "a.zarr", zarr_format)
    describe(plate, plate={"wells": [{"path": f"A/{n}"} for n in "123"]})
    for name in "A/2", "A/3":
        describe(well := plate.create_group(name), well={"images": [{"path": "0"}]})
        zarr_image(well.create_group("0"), np.eye(9, dtype="u1"), "yx")
    zarr.consolidate_metadata(path)
    assert [one.title for one in list_series(path)] == ["A/2/0", "A/3/0", "A/1"]
    with pytest.raises(hws.InputError, match="lists it, but it is missing"):
        hws.read_image(path, 2)
    work, _ = measured(path, (2, 3), 1)
    for number in 2, 300:
        work.draw((2, 3), number)
        work.export(path / "A/3/0")
        summary = zarr.open_consolidated(path, mode="r")
        assert summary["A/3/0/labels/objects/0"][2, 3] == number
    assert ome_zarr.ome_metadata(summary["A/3/0/labels"])["labels"] == ["objects"]


def test_what_lies_among_an_images_labels_takes_none_of_its_own(tmp_path):
    zarr_image(image := new_store(path := tmp_path / "a.zarr"), np.eye(9, dtype="u1"), "yx")
    zarr_image(image.create_group("labels/nuclei"), np.eye(9, dtype="u1"), "yx")
    with pytest.raises(hws.InputError, match="not a label image"):
        hws.write_labels(path / "labels/nuclei", np.ones((9, 9), int))
    assert not (path / "labels/nuclei/labels").exists()


def test_series_come_in_the_order_that_the_store_lists(tmp_path):
    describe(store := new_store(tmp_path / "a.zarr"), **{"bioformats2raw.layout": 3})
    describe(store.create_group("OME"), series=["1", "left", "0"])
    for value, name in enumerate(["0", "1", "left"]):
        zarr_image(store.create_group(name), np.full((9, 9), value, "u1"), "yx")
    assert [hws.read_image(tmp_path / "a.zarr", n).data[0, 0] for n in range(3)] == [1, 2, 0]


def test_black_shapes_on_a_transparent_pyramid_are_as_in_a_png(tmp_path):
    pixels = np.zeros((128, 128, 4), np.uint8)
    pixels[20:60, 30:90, 3] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(pixels, subifds=1, tile=(32, 32))
        file.write(pixels[::2, ::2], subfiletype=1, tile=(32, 32))
    flat, levels = hws.read_image(tmp_path / "a.png").data, Source.of_file(tmp_path / "a.tif")
    assert flat.any() and levels.image.is_lazy
    for step, level in enumerate(levels.image.levels, 1):
        assert_array_equal(level, flat[::step, ::step])


def test_what_cannot_be_opened_is_named_with_the_way_out(data, tmp_path):
    (tmp_path / "IM0001").write_bytes(bytes(128) + b"DICM" + bytes(99))
    new_store(tmp_path / "a.zarr").create_array("0", data=np.eye(9))
    notes = {"version": "0.3", "axes": ["y", "x"], "datasets": [{"path": "0"}]}
    Path(tmp_path / "a.zarr/.zattrs").write_text(json.dumps({"multiscales": [notes]}))
    for path, cause in [
        (data / "formats/anatomical.nii", "NIfTI.*Fiji"),
        (data / "formats/annotations/rois.zip", "Import"),
        (tmp_path / "IM0001", "DICOM.*Fiji"),
        ("https://example.invalid/a.zarr", "URL.*Download"),
        (tmp_path / "a.zarr", "before 0.4.*ngff-zarr"),
    ]:
        for read in hws.read_image, hws.Annotation.open:
            with pytest.raises(hws.InputError, match=cause):
                read(path)
    assert_array_equal(hws.read_image(tmp_path / "a.zarr/0").data, np.eye(9))
