"""napari-hws detect"""

import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from oracles import drawn_nuclei

import napari_hws as hws


def test_labels_and_one_table_for_a_folder_with_a_movie_and_a_bad_file(run):
    image = drawn_nuclei((90, 128))[0].astype(np.float32)
    Path("in").mkdir()
    notes = {"imagej": True, "resolution": (2, 2)}
    tifffile.imwrite("in/a.tif", image, metadata={"unit": "um"}, **notes)
    movie = np.stack([image, 0 * image, image[::-1]])
    tifffile.imwrite("in/b.tif", movie, metadata={"axes": "TYX", "unit": "um"}, **notes)
    Path("in/c.tif").write_text("no image")
    done = run("detect in -o out --diameter 11 --table all.csv --workers 1")
    assert done.status == 1 and "c.tif" in done.err
    expected = hws.detect_objects(image, spacing=0.5, diameter=11)
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), expected)
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    first = [row for row in rows if row["image"].endswith("a.tif")]
    assert [float(row["area (µm²)"]) for row in first] == list(np.bincount(expected.flat)[1:] / 4)
    assert float(first[0]["mean intensity"]) == pytest.approx(image[expected == 1].mean())
    assert [row["frame"] for row in rows[len(first) :]] == ["0"] * len(first) + ["2"] * len(first)
    again = run("detect in/a.tif -o other.tif --table all.csv")
    assert again.status == 1 and "--overwrite" in again.err and not Path("other.tif").exists()
