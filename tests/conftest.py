import gc
import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from napari_hws.storage.autosave import autosaver

DATA = Path(os.environ.get("HWS_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_configure():
    gc.set_threshold(50_000)  # the garbage of a test is collected before the next one


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Spare each collection the half a million objects of the libraries and of earlier tests."""
    gc.collect()
    gc.freeze()


def pytest_sessionfinish():
    gc.unfreeze()  # pytest's last collection looks for errors in finalizers


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the repository may not hold."""
    if not DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"No data sets in {DATA}. Set HWS_DATA to their folder.")
    return DATA


@pytest.fixture(autouse=True, scope="session")
def _unsaved_folder_of_shared_docks(tmp_path_factory):
    os.environ["NAPARI_HWS_UNSAVED"] = str(tmp_path_factory.mktemp("shared-unsaved"))


@pytest.fixture(autouse=True)
def unsaved_folder(tmp_path_factory, monkeypatch):
    """Where docks leave their copies of unsaved work, instead of the developer's own folder."""
    folder = tmp_path_factory.getbasetemp() / "unsaved" / uuid4().hex
    monkeypatch.setenv("NAPARI_HWS_UNSAVED", str(folder))
    yield folder
    autosaver.wait()
    autosaver.unwritten.clear()  # or closing a later test's window would ask about it


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cluster():
    """The address of a scheduler on loopback, and its two worker processes."""
    from distributed import Client, LocalCluster

    with LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
        command += ["--dashboard-address=127.0.0.1:0"]
        paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        workers = [subprocess.Popen(command, env=environment) for _ in range(2)]
        try:
            with Client(local) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.fixture
def small_limits(monkeypatch):
    """Pictures are large from 256 x 256 pixels on, and huge from 512 x 512. Parts are 128 x 128."""
    monkeypatch.setattr("napari_hws.segmentation.parts.SMALLEST", 2**14)
    monkeypatch.setattr("napari_hws.image.size.LARGE", 2**16)
    monkeypatch.setattr("napari_hws.image.size.HUGE", 2**18)
