"""The names of commands, files and folders."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest

from napari_hws.batch.tasks import Outcome
from napari_hws.cli.progress import with_progress
from napari_hws.io.writers.labels import write_png


@pytest.fixture(autouse=True)
def plate(tmp_path, rng):
    write_png(tmp_path / "plate/細胞.png", rng.integers(0, 256, (9, 9), np.uint8))


def test_one_image_goes_into_a_new_folder(run):
    assert run("cut plate/細胞.png --regions 3 -o out/").status == 0
    assert Path("out/細胞.tif").is_file()


def test_results_stay_out_of_the_input_folder(run):
    result = run("cut plate --regions 3 -o ./plate/")
    assert (result.status, len(list(Path("plate").iterdir()))) == (1, 1)
    assert "folder of inputs" in result.err


def test_a_folder_named_like_an_image_is_passed_over(run):
    Path("plate/old.tif").mkdir()
    assert run("cut plate --regions 3 -o out").status == 0


def test_a_name_that_the_output_cannot_encode_is_escaped(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert run("cut plate --regions 3 -o out").status == 0
    pipe.flush()
    assert b"\\u7d30" in pipe.buffer.getvalue()


def test_a_mistyped_command_is_named(run):
    assert "cutt" in run("cutt plate --regions 3 -o out").err


def test_a_failure_names_an_image_whose_name_is_part_of_the_message(capsys):
    list(with_progress([Outcome("1", error="It has 1 label.")], 1))
    assert capsys.readouterr().err == "napari-hws: 1: It has 1 label.\n"
