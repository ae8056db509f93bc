"""What a program leaves behind when it is killed while it writes a Zarr folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import napari_hws as hws
from napari_hws.io.atomic import atomic_folder

#: Writes labels, and dies without any cleaning up just before they take their place.
KILLED_WRITE = """
import os, pathlib, sys
import napari_hws as hws

rename = pathlib.Path.rename
pathlib.Path.rename = lambda old, new: os._exit(9) if old.name == "new" else rename(old, new)
hws.write_labels(sys.argv[1], [[7, 7]])
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("earlier", [[], ["a.zarr"]])
def test_the_next_write_clears_away_a_killed_one_and_restores_what_it_replaced(tmp_path, earlier):
    for name in earlier:
        hws.write_labels(tmp_path / name, [[1, 2]])
    subprocess.run([sys.executable, "-c", KILLED_WRITE, tmp_path / "a.zarr"], check=False)
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]
    hws.write_labels(tmp_path / "b.zarr", [[3, 4]])
    assert names_in(tmp_path) == [*earlier, "b.zarr"]
    for name in earlier:
        assert hws.read_image(tmp_path / name).data.tolist() == [[1, 2]]


def test_a_write_in_progress_is_left_alone(tmp_path):
    with atomic_folder(tmp_path / "slow") as folder:
        folder.mkdir()
        hws.write_labels(tmp_path / "b.zarr", [[3, 4]])
    assert names_in(tmp_path) == ["b.zarr", "slow"]


def test_another_machines_folder_goes_only_when_nothing_in_it_is_recent(tmp_path):
    for name in ".napari-hws-busy.partial", ".napari-hws-left.partial":
        (tmp_path / name).mkdir()
        (tmp_path / name / "chunk").touch()
        os.utime(tmp_path / name, (0, 0))
    os.utime(Path(tmp_path, ".napari-hws-left.partial", "chunk"), (0, 0))
    hws.write_labels(tmp_path / "b.zarr", [[3, 4]])
    assert names_in(tmp_path) == [".napari-hws-busy.partial", "b.zarr"]
