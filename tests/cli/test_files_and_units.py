"""Cases 56, 58, 59 and 62, through the commands."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_hws as hws
from napari_hws.pipeline import Recipe, Settings, batch, memory, tasks


def test_56_a_cut_of_ztyx_is_a_calibrated_hyperstack(run, rng):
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


def test_58_no_image_in_a_folder_is_passed_over_in_silence(run, rng):
    Path("plate").mkdir()
    image = rng.integers(0, 99, (8, 9), np.uint8)
    for suffix in "btf", "stk", "svs":
        tifffile.imwrite(f"plate/{suffix}.{suffix}", image)
    np.save("plate/array.npy", image)
    done = run("cut plate -o out --regions 3 --workers 1")
    assert {path.stem for path in Path("out").iterdir()} == {"btf", "stk", "svs"}
    assert done.status == 1 and "NumPy" in done.err and "damaged" not in done.err


def test_59_seeds_from_a_labelling_all_become_objects(run):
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


def test_62_a_scheduler_without_a_worker_or_that_goes_is_named(monkeypatch):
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


def test_62_a_cluster_gets_the_model_by_its_whole_path(run, monkeypatch):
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
def test_62_the_memory_limit_of_any_enclosing_group_counts(tmp_path, monkeypatch, line, files):
    for name, limit in {"own": line, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    assert memory.total_memory() == 5000
