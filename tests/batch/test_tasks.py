import os
from functools import partial
from pathlib import Path

import numpy as np
import sample_tasks
import tifffile

import napari_hws as hws
from napari_hws.batch.planning import plan, run_jobs
from napari_hws.batch.tasks import run_tasks
from napari_hws.segmentation.recipe import Recipe


def test_neither_an_error_nor_a_crash_stops_the_other_tasks():
    outcomes = {each.item: each for each in run_tasks(sample_tasks.square, range(8), workers=2)}
    assert [outcomes[n].value for n in range(8)] == [0, 1, 4, None, 16, None, 36, 49]
    assert outcomes[3].error == "Three is not allowed."
    assert "died" in outcomes[5].error


def test_one_worker_runs_in_this_process():
    outcomes = list(run_tasks(lambda number: os.getpid() // number, [1, 0], workers=1))
    assert outcomes[0].value == os.getpid()
    assert outcomes[1].error.startswith("ZeroDivisionError")


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, tmp_path, rng, monkeypatch):
    address, workers = cluster
    monkeypatch.chdir(tmp_path)
    images = rng.random((6, 20, 30))
    for number, image in enumerate(images):
        tifffile.imwrite(f"{number}.tif", image)
    jobs = plan("cut", [tmp_path], tmp_path / "first", Recipe(regions=5))
    task = partial(sample_tasks.die_once_then_run, tmp_path / "died")
    assert [outcome.error for outcome in run_tasks(task, jobs, address)] == [None] * 6
    assert sum(worker.poll() is not None for worker in workers) == 1

    jobs = plan("cut", [Path(), Path("missing.tif")], Path("second"), Recipe(regions=5))
    failed = [str(each.item) for each in run_jobs(jobs, scheduler=address) if each.error]
    assert failed == ["missing.tif"]
    for number, image in enumerate(images):
        expected = hws.build_hierarchy(hws.edge_weights(image)).cut(regions=5)
        for folder in "first", "second":
            np.testing.assert_array_equal(tifffile.imread(f"{folder}/{number}.tif"), expected)
