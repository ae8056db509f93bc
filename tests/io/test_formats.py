"""Each format gives all its pixels, now or when they are needed."""

import struct
import sys
from types import SimpleNamespace

import dask.array
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import napari_hws as hws
from napari_hws.io.readers.images import list_series


def read_both_ways(path, series=None):
    image, lazy = (hws.read_image(path, series, lazy=lazy) for lazy in (False, True))
    assert isinstance(image.data, np.ndarray) and isinstance(lazy.data, dask.array.Array)
    assert_array_equal(lazy.data.compute(), image.data, strict=True)
    return image


def test_stage_positions_are_images_and_not_depth(tmp_path, rng):
    positions = rng.integers(0, 99, (3, 2, 8, 9), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", positions, metadata={"axes": "RTYX"})
    with pytest.raises(hws.InputError, match="3 separate images"):
        hws.read_image(tmp_path / "a.tif")
    for number, movie in enumerate(positions):
        image = read_both_ways(tmp_path / "a.tif", number)
        assert image.axes == "TYX"
        assert_array_equal(image.data, movie)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_a_fourth_stain_is_not_alpha(tmp_path, rng, dtype):
    stains = rng.integers(0, 4000, (40, 60, 4)).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stains)
    image = read_both_ways(tmp_path / "a.tif")
    assert image.axes == "YXC"
    assert_array_equal(image.data, stains)


def test_every_band_of_a_real_file_is_there(data):
    path = data / "formats" / "shapes_hyper.tif"
    assert_array_equal(read_both_ways(path).data, tifffile.imread(path))


@pytest.mark.parametrize("shade", [0, 255])
def test_a_shape_on_a_transparent_ground_stands_out(tmp_path, shade):
    pixels = np.full((20, 30, 4), shade, np.uint8)
    pixels[..., 3] = 255 * (shape := np.pad(np.ones((10, 10), bool), ((5, 5), (10, 10))))
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert_array_equal(hws.read_image(tmp_path / "a.png").data[..., 0] == shade, shape)


def test_a_grey_palette_with_marked_entries_is_grey(tmp_path, rng):
    greys, palette = rng.integers(0, 250, (20, 30), np.uint8), np.arange(256).repeat(3)
    palette[-6:] = 255, 0, 0, 0, 255, 0
    picture = Image.fromarray(greys)
    picture.putpalette(palette.tolist())
    picture.save(tmp_path / "a.tif")
    assert_array_equal(hws.read_image(tmp_path / "a.tif").data, greys)


def test_pages_that_are_compressed_differently_are_one_stack(tmp_path, rng):
    volume = rng.integers(0, 99, (6, 8, 9), np.uint8)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for z, page in enumerate(volume):
            file.write(page, compression="zlib" if z in (1, 4) else None, metadata=None)
    assert_array_equal(read_both_ways(tmp_path / "a.tif").data, volume)


def test_a_deep_ppm_keeps_its_16_bits(tmp_path, rng):
    pixels = rng.integers(0, 65536, (8, 9, 3), np.uint16)
    (tmp_path / "a.ppm").write_bytes(b"P6 9 8 65535\n" + pixels.astype(">u2").tobytes())
    assert_array_equal(hws.read_image(tmp_path / "a.ppm").data, pixels)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_pyramid_opens_lazily_with_its_levels(tmp_path, rng, compression):
    pixels = rng.integers(0, 255, (300, 400, 3), np.uint8)
    options = {"tile": (64, 64), "compression": compression}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(pixels, subifds=2, metadata={"PhysicalSizeX": 0.25}, **options)
        for step in 2, 4:
            file.write(pixels[::step, ::step], subfiletype=1, **options)
    image = hws.Annotation.open(tmp_path / "a.ome.tif").editor.source.image
    assert len(image.levels) == 3 and all(isinstance(a, dask.array.Array) for a in image.levels)
    assert_array_equal(image.levels[2][10:70, 5:90], pixels[::4, ::4][10:70, 5:90])
    assert read_both_ways(tmp_path / "a.ome.tif").spacing == (0.25, 0.25)


@pytest.mark.parametrize("order", "CF")
def test_npy_opens_but_never_with_pickle(tmp_path, rng, order):
    volume = np.array(rng.random((5, 8, 9)), ">f4", order=order)
    np.save(tmp_path / "a.npy", volume)
    assert_array_equal(read_both_ways(tmp_path / "a.npy").data, volume)
    np.save(tmp_path / "b.npy", {"masks": volume})
    with pytest.raises(hws.InputError, match="Python objects"):
        hws.read_image(tmp_path / "b.npy")


@pytest.mark.parametrize(
    ("suffix", "library"),
    [("czi", "pylibCZIrw.czi"), ("nd2", "nd2"), ("lif", "liffile"), ("mrc", "mrcfile")],
)
def test_a_vendors_file_is_named_with_the_way_out(tmp_path, monkeypatch, suffix, library):
    (path := tmp_path / f"a.{suffix}").write_bytes(b"not that" * 300)
    with pytest.raises(hws.InputError, match="damaged"):
        hws.read_image(path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(hws.InputError, match=rf"{suffix.upper()} .*napari-hws\[formats\]"):
        hws.read_image(path)


def test_real_czi_and_mrc_files_open(data):
    scenes = [read_both_ways(data / "formats" / "xyz__multiple_images.czi", n) for n in (0, 1)]
    assert (scenes[0].axes, scenes[0].unit) == ("ZYX", "µm")
    assert scenes[1].spacing == pytest.approx((0.3, 0.19564, 0.19564), rel=1e-4)
    assert not np.array_equal(scenes[0].data, scenes[1].data)
    scan = read_both_ways(data / "formats" / "HAADFscan.mrc")
    assert (scan.spacing[0], scan.unit) == (pytest.approx(5.679, rel=1e-4), "nm")


def test_a_czi_file_gives_its_stains(tmp_path, rng):
    from pylibCZIrw.czi import create_czi

    pixels = rng.integers(0, 4000, (2, 3, 20, 30), np.uint16)
    with create_czi(str(tmp_path / "a.czi")) as file:
        for c, z in np.ndindex(2, 3):
            file.write(pixels[c, z, ..., None], plane={"C": c, "Z": z})
        sizes = {"scale_x": 2e-7, "scale_y": 2e-7, "scale_z": 1e-6}
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, **sizes)
    image = read_both_ways(tmp_path / "a.czi")
    assert (image.axes, image.channel_names) == ("CZYX", ("DAPI", "GFP"))
    assert image.spacing == pytest.approx((1, 0.2, 0.2))
    assert_array_equal(image.data, pixels)


def test_an_mrc_volume_gives_its_pixels_and_spacing(tmp_path, rng):
    import mrcfile

    volume = rng.random((4, 8, 9), np.float32)
    mrcfile.write(tmp_path / "a.mrc", volume, voxel_size=(10, 20, 50))
    image = read_both_ways(tmp_path / "a.mrc")
    assert (image.axes, image.spacing, image.unit) == ("ZYX", (5, 2, 1), "nm")
    assert_array_equal(image.data, volume)


def test_a_lif_file_gives_each_of_its_series(tmp_path, rng):
    """The file is laid out here: a header with XML, and a block of memory for each image."""
    images, elements, blocks = rng.integers(0, 255, (2, 4, 8, 10), np.uint8), "", b""
    for n, image in enumerate(images):
        axes = zip((3, 2, 1), image.shape, image.strides, (2e-6, 5e-7, 5e-7), strict=True)
        dimensions = "".join(
            f'<DimensionDescription DimID="{number}" NumberOfElements="{length}" Origin="0" '
            f'Length="{step * (length - 1)}" Unit="m" BitInc="0" BytesInc="{stride}"/>'
            for number, length, stride, step in axes
        )
        elements += (
            f'<Element Name="Well {n}" UniqueID="{n}"><Data><Image><ImageDescription><Channels>'
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" Min="0" Max="255" '
            'NameOfMeasuredQuantity="" Unit="" LUTName="Green" IsLUTInverted="0" BytesInc="0" '
            f'BitInc="0"/></Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>'
            f'</Image></Data><Memory Size="{image.size}" MemoryBlockID="MemBlock_{n}"/></Element>'
        )
        name = f"MemBlock_{n}".encode("utf-16-le")
        blocks += struct.pack("<IIBQBI", 0x70, 14 + len(name), 42, image.size, 42, len(name) // 2)
        blocks += name + image.tobytes()
    text = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data>'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    ).encode("utf-16-le")
    header = struct.pack("<IIBI", 0x70, 5 + len(text), 42, len(text) // 2)
    (tmp_path / "a.lif").write_bytes(header + text + blocks)
    assert [series.title for series in list_series(tmp_path / "a.lif")] == ["Well 0", "Well 1"]
    image = read_both_ways(tmp_path / "a.lif", 1)
    assert (image.axes, image.spacing) == ("ZYX", pytest.approx((2, 0.5, 0.5)))
    assert_array_equal(image.data, images[1])


def test_nd2_positions_are_series_with_a_stand_in_for_its_library(tmp_path, rng, fake_nd2):
    pixels = rng.integers(0, 4000, (3, 2, 2, 8, 9), np.uint16)
    fake_nd2(pixels, "TPCYX")
    (tmp_path / "a.nd2").write_bytes(b"....")
    image = read_both_ways(tmp_path / "a.nd2", 1)
    assert (image.axes, image.channel_names, image.interval) == ("TCYX", ("405", "488"), 2.5)
    assert image.spacing == (1, 0.3, 0.3)
    assert_array_equal(image.data, pixels[:, 1])


@pytest.fixture
def fake_nd2(monkeypatch):
    """Nothing writes ND2, and no file with several positions is at hand."""
    from unittest.mock import create_autospec

    import nd2

    def stand_in(pixels, letters):
        file, calibrated = create_autospec(nd2.ND2File), SimpleNamespace(axesCalibrated=[True] * 3)
        opened = file.return_value.__enter__.return_value = create_autospec(nd2.ND2File)("")
        opened.sizes = dict(zip(letters, pixels.shape, strict=True))
        opened.voxel_size.return_value = SimpleNamespace(x=0.3, y=0.3, z=1)
        opened.to_dask.return_value = dask.array.from_array(pixels, (1, 1, -1, -1, -1))
        names = (SimpleNamespace(name=name, color=(0, 0, 0, 1)) for name in ("405", "488"))
        channels = [SimpleNamespace(channel=name, volume=calibrated) for name in names]
        opened.metadata = SimpleNamespace(channels=channels)
        period = SimpleNamespace(periodMs=2500)
        opened.experiment = [SimpleNamespace(type="TimeLoop", parameters=period)]
        monkeypatch.setattr(nd2, "ND2File", file)

    return stand_in


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        ("a.ome.tif", (40, 60, 4), {}),
        ("a.tif", (40, 60, 4), {"metadata": None}),
        ("a.tif", (4, 5000, 4), {"photometric": "rgb"}),
        ("a.tif", (40, 60, 2), {}),
        ("a.tif", (40, 60, 6), {}),
    ],
)
def test_stains_on_the_last_axis_are_stains(tmp_path, rng, name, shape, options):
    stains = rng.integers(0, 4000, shape, np.uint16)
    tifffile.imwrite(tmp_path / name, stains, **options)
    image = read_both_ways(tmp_path / name)
    assert image.axes == "YXC"
    assert_array_equal(image.data, stains)


@pytest.mark.parametrize(
    ("notes", "names"),
    [({"channels": ["DAPI", "GFP"]}, ("DAPI", "GFP")), ({"channels": 0}, ()), ({"Labels": 5}, ())],
)
def test_a_scripts_own_metadata_is_no_damage(tmp_path, notes, names):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((2, 8, 9)), metadata={"axes": "cyx", **notes})
    image = hws.read_image(tmp_path / "a.tif")
    assert (image.axes, image.channel_names) == ("CYX", names)


def test_a_whole_file_with_odd_counts_is_not_cut_short(tmp_path, rng):
    planes, path = rng.integers(0, 4000, (3, 8, 9), np.uint16), tmp_path / "a.tif"
    text = "ImageJ=1.53t\nimages=3\nchannels=3\n"
    options = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite(path, planes, description=text, **options)
    assert_array_equal(hws.read_image(path).data, planes)
    tifffile.imwrite(path, planes[0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["StripByteCounts"].overwrite(999)
    assert_array_equal(hws.read_image(path).data, planes[0])


def test_missing_strips_are_not_read_as_black(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.ones((16, 9)), rowsperstrip=8, compression="zlib", metadata=None
    )
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["ImageLength"].overwrite(80)
    with pytest.raises(hws.InputError, match="fewer strips"):
        hws.read_image(tmp_path / "a.tif")


def test_a_series_named_label_is_left_out_only_if_it_has_another_size(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for name, side in ("raw", 9), ("label", 9), ("macro", 8):
            file.write(np.zeros((side, side)), metadata={"Name": name})
    assert [series.title for series in list_series(tmp_path / "a.ome.tif")] == ["raw", "label"]


def test_a_slice_of_an_appended_stack_is_read_without_the_other_pages(tmp_path, rng, monkeypatch):
    volume = rng.integers(0, 99, (6, 8, 9), np.uint8)
    for plane in volume:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    data = hws.read_image(tmp_path / "a.tif", lazy=True).data
    monkeypatch.delattr(tifffile.TiffFile, "series")
    assert_array_equal(data[4], volume[4])


def test_a_lazy_colour_stack_with_a_blank_middle_is_measured_in_colour(tmp_path):
    pixels = np.zeros((5, 32, 32, 3), np.uint8)
    pixels[0, ..., 1] = 200
    tifffile.imwrite(tmp_path / "a.tif", pixels, tile=(16, 16))
    work = hws.Annotation.open(tmp_path / "a.tif")
    work.paint(..., 2)
    assert work.table()[0]["mean intensity (Green)"] == 40
