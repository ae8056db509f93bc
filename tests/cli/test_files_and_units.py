"""The commands on files with several series, with units and names, and on a cluster."""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_hws as hws
from napari_hws.batch import planning as batch
from napari_hws.batch import tasks
from napari_hws.core import memory
from napari_hws.segmentation.recipe import Recipe
from napari_hws.segmentation.settings import Settings


def test_a_cut_of_ztyx_is_a_calibrated_hyperstack(run, rng):
    sizes = {"PhysicalSizeZ": 2, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5, "TimeIncrement": 30}
    movie = rng.integers(0, 99, (5, 2, 8, 9), np.uint8)
    tifffile.imwrite("a.ome.tif", movie, metadata={"axes": "ZTYX", **sizes})
    assert run("cut a.ome.tif -o cut.tif --regions 3 --gradient rgb").status == 0
    with tifffile.TiffFile("cut.tif") as tiff:
        notes, labels = tiff.imagej_metadata, tiff.asarray()
        assert tiff.series[0].axes == "TZYX" and tiff.pages[0].resolution == (2, 2)
    assert [notes[key] for key in ("spacing", "unit", "finterval")] == [2, "micron", 30]
    expected = hws.build_hierarchy(hws.edge_weights(movie[:, 1], "rgb")).cut(regions=3)
    np.testing.assert_array_equal(labels[1], expected)


def test_no_image_in_a_folder_is_passed_over_in_silence(run, rng):
    Path("plate").mkdir()
    image = rng.integers(0, 99, (8, 9), np.uint8)
    for suffix in "btf", "stk", "svs":
        tifffile.imwrite(f"plate/{suffix}.{suffix}", image)
    np.save("plate/array.npy", image)
    Path("plate/cells.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    done = run("cut plate -o out --regions 3 --workers 1")
    assert {path.stem for path in Path("out").iterdir()} == {"btf", "stk", "svs", "array"}
    assert done.status == 1 and "HDF5" in done.err and "damaged" not in done.err


def test_seeds_from_a_labelling_all_become_objects(run):
    image = np.kron(np.ones((4, 4)), np.pad(np.ones((6, 6)), 2))
    truth = ndimage.label(image)[0]
    seeds = np.zeros_like(truth)
    seeds[5::10, 5::10] = truth[5::10, 5::10]
    tifffile.imwrite("a.tif", image)
    tifffile.imwrite("seeds.tif", seeds)
    done = run("segment a.tif --markers seeds.tif -o some.tif")
    assert "Label 1" in done.err and "--seeds" in done.err and done.status == 0
    assert not run("segment a.tif --markers seeds.tif --seeds -o all.tif").err
    np.testing.assert_array_equal(tifffile.imread("all.tif"), truth)


def test_a_scheduler_without_a_worker_or_that_goes_is_named(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(tasks, "CONNECT_TIMEOUT", 1)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=0, **options) as cluster:
        address = cluster.scheduler_address
        monkeypatch.setattr(tasks, "WORKER_TIMEOUT", 0.2)
        with pytest.raises(hws.InputError, match="no worker"):
            list(tasks.run_tasks(abs, [1], address))
        monkeypatch.setattr(tasks, "WORKER_TIMEOUT", 60)
        monkeypatch.setattr(tasks, "sleep", lambda _: cluster.close())
        with pytest.raises(hws.InputError, match="is gone"):
            list(tasks.run_tasks(abs, [1], address))


def test_a_cluster_gets_the_model_by_its_whole_path(run, monkeypatch):
    monkeypatch.setattr(batch, "run_tasks", lambda task, jobs, *_: jobs)
    recipe = Recipe(Settings(sed_model="model.yml"), regions=2)
    [job] = batch.run_jobs(batch.plan("cut", [Path("a.tif")], Path("b.tif"), recipe), scheduler="x")
    assert job.recipe.settings.sed_model == str(Path("model.yml").absolute())


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 5000, "slurm/job/step/memory.max": "max"}),
        ("4:memory:/slurm/job", {"memory/slurm/job/memory.limit_in_bytes": 5000}),
        ("0::/elsewhere", {"memory.max": 5000}),
    ],
)
def test_the_memory_limit_of_any_enclosing_group_counts(tmp_path, monkeypatch, line, files):
    for name, limit in {"own": line, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    assert memory.total_memory() == 5000


def two_wells(rng):
    images = rng.integers(0, 99, (2, 8, 9), np.uint8)
    with tifffile.TiffWriter("plate.ome.tif") as file:
        for image, size in zip(images, (0.5, 0.2), strict=True):
            file.write(image, metadata={"PhysicalSizeX": size, "PhysicalSizeY": size})
    return images


def test_each_series_is_an_input_with_its_own_calibration(run, rng):
    images = two_wells(rng)
    assert run("cut plate.ome.tif -o out --regions 3 --gradient rgb --workers 1").status == 0
    for number, size in enumerate((0.5, 0.2)):
        labels = hws.read_image(f"out/plate-s{number}.tif")
        expected = hws.build_hierarchy(hws.edge_weights(images[number], "rgb")).cut(regions=3)
        np.testing.assert_array_equal(labels.data, expected)
        assert labels.spacing == pytest.approx((size, size))
    refused = run("cut plate.ome.tif -o one.tif --regions 3")
    assert refused.status == 1 and "--series" in refused.err
    assert run("cut plate.ome.tif -o one.tif --regions 3 --series 1").status == 0
    assert hws.read_image("one.tif").spacing == pytest.approx((0.2, 0.2))
    assert "no series 2" in run("cut plate.ome.tif -o two.tif --regions 3 --series 2").err


def test_a_volume_with_a_file_for_each_slice_is_computed_once(run, rng):
    Path("set").mkdir()
    volume = rng.integers(0, 99, (3, 8, 9), np.uint8)
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="z{z}.ome.tif">'
        f"urn:uuid:{z}</UUID></TiffData>"
        for z in range(3)
    )
    for z, plane in enumerate(volume):
        text = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{z}"><Image ID="Image:0"><Pixels ID="Pixels:0" Type="uint8" '
            'DimensionOrder="XYZCT" SizeX="9" SizeY="8" SizeZ="3" SizeC="1" SizeT="1">'
            f'<Channel ID="Channel:0:0" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"set/z{z}.ome.tif", plane, description=text, metadata=None)
    np.testing.assert_array_equal(hws.read_image("set/z1.ome.tif").data, volume)
    assert run("cut set -o out --regions 3").out.split() == [str(Path("out/z0.tif"))]
    Path("set/z2.ome.tif").unlink()
    assert "missing" in run("cut set/z0.ome.tif -o part.tif --regions 3").err


def test_a_folder_of_slices_is_a_volume_on_request(run, rng):
    Path("slices").mkdir()
    volume = rng.integers(0, 99, (11, 8, 9), np.uint8)
    for z, plane in enumerate(volume):
        tifffile.imwrite(f"slices/z{z}.tif", plane)
    assert run("cut slices --stack -o cut.tif --regions 3 --gradient rgb").status == 0
    expected = hws.build_hierarchy(hws.edge_weights(volume, "rgb")).cut(regions=3)
    np.testing.assert_array_equal(tifffile.imread("cut.tif"), expected)
    tifffile.imwrite("slices/z11.tif", volume[0, :4])
    assert "z11.tif" in run("cut slices --stack -o other.tif --regions 3").err


def test_a_given_size_and_the_names_of_stains_reach_the_table(run):
    y, x = np.ogrid[:64, :96]
    disc = (np.hypot(y - 30, x - 45) < 14).astype(np.uint8)
    notes = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 9}
    tifffile.imwrite("a.ome.tif", [disc * 200, disc * 50], metadata=notes)
    assert run("detect a.ome.tif -o a.zarr --table a.csv --spacing 50,50 --unit nm").status == 0
    with Path("a.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert float(row["area (nm²)"]) == 2500 * int(row["pixels"])
    assert float(row["mean intensity (DAPI)"]) == 4 * float(row["mean intensity (GFP)"]) > 150
    assert (hws.read_image("a.zarr").spacing, hws.read_image("a.zarr").unit) == ((50, 50), "nm")
    assert "length" in run("detect a.ome.tif -o b.tif --spacing 1,1 --unit s").err


def test_a_missing_distance_between_slices_is_named(run):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    for name, more, option, is_named in (
        ("a", {}, "", True),
        ("b", {}, "--spacing 2,0.5,0.5", False),
        ("c", {"PhysicalSizeZ": 0.5}, "", False),
    ):
        tifffile.imwrite(
            f"{name}.ome.tif",
            np.eye(6, dtype="u1") + np.zeros((5, 1, 1), "u1"),
            metadata=sizes | more,
        )
        result = run(f"cut {name}.ome.tif --gradient rgb --regions 2 -o {name}.tif {option}")
        assert result.status == 0 and ("how far apart" in result.err) == is_named
