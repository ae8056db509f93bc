"""An image that does not fit in the memory that a process is allowed gets a clear refusal."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile

from napari_hws.core import memory

#: Runs a command with one further gigabyte of address space, as under `ulimit -v`.
LIMITED_COMMAND = """
import resource, sys, psutil
from napari_hws.cli import main

limit = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit.")
def test_an_image_beyond_a_ulimit_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(6000, 6000), dtype="u1")
    words = ["cut", "a.tif", "--regions", "2", "--gradient", "rgb", "-o", "out.tif"]
    command = [sys.executable, "-c", LIMITED_COMMAND, *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "6000 x 6000 pixels needs about 2.1 GB of memory" in done.stderr


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ("batch.jobs.Job._compute", "cut a.tif --regions 2 -o out.tif"),
        ("io.readers.images.flattened", "cut a.tif --regions 2 -o out.tif"),
        ("cli.export.work_files", "export . -o out"),
    ],
)
def test_running_out_of_memory_midway_is_said_in_one_line(run, monkeypatch, step, command):
    tifffile.imwrite("a.tif", np.eye(9))
    monkeypatch.setattr(f"napari_hws.{step}", lambda *_: np.empty(2**60, np.uint8))
    done = run(command)
    assert done.status == 1 and done.err.endswith(f": {memory.OUT_OF_MEMORY}\n")
