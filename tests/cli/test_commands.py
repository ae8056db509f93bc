import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_hws as hws
from napari_hws.io import samples
from napari_hws.io.naming import unique_names
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings


@pytest.fixture
def photograph(run):
    pixels = samples.photograph()[::5, ::5]
    Image.fromarray(pixels).save("cup.png")
    return pixels


def cut_of(image, regions, **settings):
    return hws.build_hierarchy(hws.edge_weights(image, **settings)).cut(regions=regions)


def test_the_three_commands_give_the_librarys_results(run, photograph):
    markers = samples.photograph_markers()[::5, ::5]
    Image.fromarray(markers).save("strokes.png")
    assert run("segment cup.png --markers strokes.png --frame off -o a.png").out == "a.png\n"
    expected = hws.segment(photograph, markers, -1, frame=False)
    np.testing.assert_array_equal(Image.open("a.png"), expected)

    assert run("cut cup.png --regions 20 -o b.tif").status == 0
    np.testing.assert_array_equal(tifffile.imread("b.tif"), cut_of(photograph, 20, channel_axis=-1))

    tree = hws.build_hierarchy(hws.edge_weights(photograph, "rgb", -1), "area", min_area=9)
    for name in "c.tif", "c.png":
        run(f"saliency cup.png --gradient rgb --hierarchy area --min-area 9 -o {name}")
    np.testing.assert_array_equal(tifffile.imread("c.tif"), tree.saliency().to_image())
    np.testing.assert_array_equal(np.array(Image.open("c.png")) > 0, tifffile.imread("c.tif") > 0)


def test_exported_settings_apply_to_each_frame_of_a_movie(run, rng):
    movie = rng.integers(0, 4096, (3, 3, 32, 40), np.uint16)
    tifffile.imwrite("movie.tif", movie, imagej=True, metadata={"axes": "ZCYX"})
    roles = ("time", "channel", "space", "space")
    Recipe(Settings("step", 9), {"roles": roles, "channels": (0, 2)}, (2, 1), regions=7).save(
        "dock.json"
    )
    assert run("cut movie.tif --settings dock.json --sigma 2 -o out.tif").status == 0
    result = hws.read_image("out.tif")
    assert (result.axes, result.spacing) == ("TYX", (1, 2, 1))
    for frame, labels in zip(movie, result.data, strict=True):
        expected = cut_of(frame[::2], 7, gradient="step", sigma=2, spacing=(2, 1), channel_axis=0)
        np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize("held", [0, 1 << 28])
def test_markers_serve_one_frame_each_or_all_frames(run, rng, monkeypatch, held):
    monkeypatch.setattr("napari_hws.io.readers.images.LARGEST_HELD", held)
    movie, markers = rng.random((2, 32, 40)), np.zeros((2, 32, 40), np.uint16)
    markers[0, 9, 9], markers[0, 20, 30], markers[1, 15, 20] = 256, 1, 2
    tifffile.imwrite("movie.tif", movie, compression="zlib")
    for name, strokes in ("each", markers), ("all", markers[0]):
        tifffile.imwrite(f"{name}.tif", strokes)
        run(f"segment movie.tif --axes tyx --markers {name}.tif -o {name}-out.tif")
        expected = list(map(hws.segment, movie, np.broadcast_to(strokes, movie.shape)))
        np.testing.assert_array_equal(tifffile.imread(f"{name}-out.tif"), expected)


def test_markers_have_the_images_order_of_axes_and_the_result_has_time_first(run, rng):
    movie, markers = rng.random((2, 5, 16, 20)), np.zeros((2, 5, 16, 20), np.uint8)
    markers[0, 1, 4, 4], markers[1, 3, 9, 15] = 2, 3
    for name, array in ("movie", movie), ("markers", markers):
        np.save(f"{name}.npy", array.transpose(1, 2, 0, 3))
    assert run("segment movie.npy --axes zytx --markers markers.npy -o out.tif").status == 0
    expected = list(map(hws.segment, movie, markers))
    np.testing.assert_array_equal(tifffile.imread("out.tif"), expected)


def test_a_spacing_of_ones_leaves_the_result_on_its_image(run, rng):
    volume, notes = rng.random((8, 9, 10), np.float32), {"axes": "ZYX", "spacing": 4, "unit": "um"}
    tifffile.imwrite("a.tif", volume, imagej=True, metadata=notes)
    run("cut a.tif --spacing 1,1,1 --gradient step --sigma 1 --regions 9 -o out.tif")
    result = hws.read_image("out.tif")
    assert (result.spacing, result.unit) == ((4, 1, 1), "µm")
    np.testing.assert_array_equal(result.data, cut_of(volume, 9, gradient="step", sigma=1))


def test_a_crop_keeps_its_spacing_and_its_place(run, rng):
    volume, markers = rng.random((8, 40, 40), np.float32), np.zeros((8, 40, 40), np.uint8)
    markers[4, 20, 20] = 2
    notes = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("a.tif", volume, imagej=True, resolution=(2, 2), metadata=notes)
    tifffile.imwrite("m.tif", markers)
    run("segment a.tif --markers m.tif --crop 2:6,10:30,10:30 -o out.tif")
    result, box = hws.read_image("out.tif"), np.s_[2:6, 10:30, 10:30]
    assert (result.spacing, result.origin, result.unit) == ((2, 0.5, 0.5), (4, 5, 5), "µm")
    expected = hws.segment(volume[box], markers[box], spacing=(2, 0.5, 0.5))
    np.testing.assert_array_equal(result.data, expected)


def test_no_cut_joins_a_masks_islands_or_takes_in_nan(run, rng):
    image, mask = rng.random((16, 16)), np.full((16, 16), 255, np.uint8)
    image[3, 3], mask[:, 8] = np.nan, 0
    tifffile.imwrite("a.tif", image)
    Image.fromarray(mask).save("mask.png")
    run("cut a.tif --mask mask.png --regions 1 -o out.tif")
    assert sorted(np.bincount(tifffile.imread("out.tif").ravel())) == [17, 112, 127]


def test_90_000_regions_keep_their_ids(run):
    tifffile.imwrite("a.tif", np.arange(90_000.0).reshape(300, 300))
    run("cut a.tif --gradient rgb --hierarchy qfz --min-area 0 --regions 90000 -o out.tif")
    assert np.unique(tifffile.imread("out.tif")).tolist() == list(range(1, 90_001))


def test_a_batch_goes_on_past_a_broken_file_and_equal_names_do_not_collide(run, rng):
    images = {name: rng.integers(0, 256, (9, 9), np.uint8) for name in ("a", "b")}
    for folder, image in images.items():
        Path(folder).mkdir()
        Image.fromarray(image).save(f"{folder}/x.png")
    Path("a/Thumbs.db").touch()
    Path("b/[red]broken.png").write_text("not an image")
    ended = run("cut a b b/x.png --regions 3 -o out --workers 2")
    assert ended.status == 1
    assert ended.err.count("[red]broken.png") == 1
    assert sorted(path.name for path in Path("out").iterdir()) == ["a-x.tif", "b-x.tif"]
    for folder, image in images.items():
        np.testing.assert_array_equal(tifffile.imread(f"out/{folder}-x.tif"), cut_of(image, 3))


def test_names_stay_apart_whatever_the_inputs():
    paths = ["/d/x.png", "/d/x.jpg", "/d/x-png.tif", "/d/Y.tif", "/d/y.tif", "/d/z.ome.tif"]
    names = unique_names(list(map(Path, paths)))
    assert len(set(map(str.lower, names))) == 6
    assert (names[1], names[5]) == ("x-jpg", "z")


def test_a_folder_of_markers_is_matched_by_name(run, photograph):
    Path("strokes").mkdir()
    Image.fromarray(samples.photograph_markers()[::5, ::5]).save("strokes/cup.png")
    Image.fromarray(photograph).save("other.png")
    ended = run("segment . --markers strokes -o out --workers 1")
    assert (ended.status, ended.out) == (1, str(Path("out/cup.tif")) + "\n")
    assert "other.tif: No such file" in ended.err


def test_nothing_is_overwritten_by_accident(run, photograph):
    before = Path("cup.png").read_bytes()
    Path("link.png").symlink_to("cup.png")
    for name in "cup.png", "link.png":
        assert "is an input" in run(f"cut cup.png --regions 2 -o {name} --overwrite").err
    assert Path("cup.png").read_bytes() == before
    run("cut cup.png --regions 2 -o out.tif")
    assert "--overwrite" in run("cut cup.png --regions 5 -o out.tif").err
    assert tifffile.imread("out.tif").max() == 2
    assert run("cut cup.png --regions 5 -o out.tif --overwrite").status == 0
    assert tifffile.imread("out.tif").max() > 2


def test_a_picture_too_large_is_refused_without_being_decoded(run, photograph, monkeypatch):
    Path("cup.png").write_bytes(Path("cup.png").read_bytes()[:200])  # only its header is whole
    monkeypatch.setattr("napari_hws.core.memory.free_memory", lambda: 10**5)
    assert "GB of memory" in run("cut cup.png --regions 2 -o out.tif").err


def test_a_file_too_large_is_refused_from_its_header_and_can_be_cropped(run, monkeypatch):
    monkeypatch.setattr("napari_hws.core.memory.free_memory", lambda: 10**9)
    tifffile.imwrite("big.tif", shape=(400, 1000, 1000), dtype="u1")  # sparse: no pixel is written
    assert "GB of memory" in run("cut big.tif --regions 2 -o out.tif").err
    assert run("cut big.tif --regions 2 --crop 0:5,0:20,0:20 -o out.tif").status == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cut nothing.png --regions 2 -o out.tif", "No such file"),
        ("cut cup.png -o out.tif", "--regions or --level"),
        ("cut cup.png --regions 0 -o out.tif", "at least 1"),
        ("cut cup.png --regions 2 --level 1 -o out.tif", "not both"),
        ("cut cup.png --regions 2 -o out.jpg", ".tif, .zarr or .png"),
        ("cut cup.png cup.png --regions 2 -o out.tif", "need a folder"),
        ("saliency cup.png --hierarchy best -o out.tif", "no hierarchy"),
        ("saliency cup.png --channels 3 -o out.tif", "no channel 3"),
        ("saliency cup.png --axes ZYX -o out.tif", "3 axes"),
        ("saliency cup.png --crop 0:9,0:999 -o out.tif", "does not fit"),
        ("saliency cup.png --spacing a,b -o out.tif", "--spacing"),
        ("saliency cup.png --settings none.json -o out.tif", "none.json"),
        ("segment cup.png --markers cup.png -o out.tif", "colours"),
        ("segmnet", "no file or command"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(run, photograph, line, cause):
    ended = run(line)
    assert ended.status == 1
    assert len(ended.err.splitlines()) == 1
    assert cause in ended.err
    assert [path.name for path in Path().iterdir()] == ["cup.png"]


def test_without_a_display_the_sample_is_drawn_to_a_file(run, monkeypatch):
    monkeypatch.setattr("napari_hws.cli.window.has_display", lambda: False)
    Path("napari-hws-sample.png").write_text("mine")
    ended = run("")
    assert ended.status == 0
    assert "no display" in ended.out
    assert Path("napari-hws-sample.png").read_text() == "mine"
    cut_out = np.array(Image.open("napari-hws-sample-2.png"))[:, 600:]
    np.testing.assert_array_equal(cut_out[140, 290], samples.photograph()[140, 290])
    assert (cut_out[380, 580] == 255).all()


def test_with_a_display_the_window_opens_the_image(run, photograph, monkeypatch):
    opened = []
    launch = SimpleNamespace(open_window=lambda path, stack: opened.append(path))
    monkeypatch.setitem(sys.modules, "napari_hws.widgets.launch", launch)
    monkeypatch.setenv("DISPLAY", ":0")
    run("cup.png")
    run("")
    assert opened == [Path("cup.png"), None]
