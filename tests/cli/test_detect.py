"""napari-hws detect"""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from drawn_cells import two_stains
from drawn_movie import draw_discs
from models import model_of_smaller_objects
from oracles import drawn_nuclei

import napari_hws as hws
from napari_hws.batch.jobs import Job
from napari_hws.cli.options import Options


def test_a_folder_with_a_movie_and_a_bad_file_gives_labels_and_one_table(run):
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


@pytest.fixture
def plate(run):
    image = drawn_nuclei((90, 128))[0].astype(np.float32)
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", image)
    movie = np.stack([image, image[::-1]], axis=1)
    tifffile.imwrite("in/b.tif", movie, metadata={"axes": "YTX"}, photometric="minisblack")
    tifffile.imwrite("in/c.tif", image[:, ::-1])
    return "detect in -o out --diameter 11 --table all.csv --workers 1"


def test_a_resumed_batch_has_every_image_in_its_table(run, plate):
    assert run(plate).status == 0
    whole, written = Path("all.csv").read_bytes(), Path("out/a.tif").stat().st_mtime_ns
    assert "all.csv exists" in run(plate).err
    for name in "all.csv", "out/c.tif":
        Path(name).unlink()
    assert run(plate).status == 0
    assert Path("all.csv").read_bytes() == whole and Path("out/a.tif").stat().st_mtime_ns == written


def test_earlier_labels_of_another_image_are_not_measured(run, plate):
    Path("out").mkdir()
    other = hws.detect_objects(tifffile.imread("in/c.tif"), diameter=11)
    hws.write_labels("out/a.tif", other)
    done = run(plate)
    assert done.status == 1 and "a.tif exists, and holds other labels" in done.err
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), other)
    assert "a.tif" not in Path("all.csv").read_text(encoding="utf-8-sig")
    assert "all.csv has only 2 of the 3 images" in done.err


@pytest.mark.parametrize("name", ["a", "b"])
def test_earlier_labels_in_zarr_are_accepted_for_a_table(run, plate, name):
    command = f"detect in/{name}.tif -o one.zarr --diameter 11"
    assert run(command).status == 0
    assert run(f"{command} --table one.csv").status == 0
    assert run(f"{command} --table anew.csv --overwrite").status == 0
    assert Path("one.csv").read_bytes() == Path("anew.csv").read_bytes()


def test_an_interrupted_batch_writes_no_table(run, plate, monkeypatch):
    results = Options.results

    def interrupted(options, jobs):
        yield from results(options, jobs[:1])
        raise KeyboardInterrupt

    monkeypatch.setattr(Options, "results", interrupted)
    assert run(plate).status != 0
    assert Path("out/a.tif").exists() and not Path("all.csv").exists()


def test_a_folders_label_files_are_no_images_unless_they_are_named(run, plate):
    hws.write_labels("in/a_masks.png", hws.detect_objects(tifffile.imread("in/a.tif"), diameter=11))
    assert "a_masks.png" in run(plate).err
    assert sorted(path.stem for path in Path("out").iterdir()) == ["a", "b", "c"]
    assert run("detect in/a.tif in/a_masks.png -o both --diameter 11 --workers 1").status == 0
    assert Path("both/a_masks.tif").exists()


def test_a_cluster_writes_the_same_table(run, plate, cluster):
    assert run(plate).status == 0
    address, _ = cluster
    done = run(f"detect in -o far --diameter 11 --table far.csv --scheduler {address}")
    assert done.status == 0 and Path("far.csv").read_bytes() == Path("all.csv").read_bytes()


def test_a_model_reaches_the_workers_of_a_cluster(run, plate, cluster):
    (model := model_of_smaller_objects()).save("a.hwsmodel")
    done = run(f"detect in/a.tif in/c.tif -o far --model a.hwsmodel --scheduler {cluster[0]}")
    assert done.status == 0, done.err
    image, labels = tifffile.imread("in/a.tif"), tifffile.imread("far/a.tif")
    assert np.array_equal(labels, hws.detect_objects(image, model=model))
    assert 0 < np.count_nonzero(labels) < np.count_nonzero(hws.detect_objects(image, diameter=22))


def test_a_missing_model_stops_the_command_before_any_image(run, plate):
    done = run(f"{plate} --model gone.hwsmodel")
    assert done.status == 1 and f"Cannot read {Path('gone.hwsmodel').absolute()}" in done.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("count", "hint"), [(5, "--axes CYX for stains or --axes TYX"), (20, "Pass --axes TYX for")]
)
def test_the_guess_at_a_plain_stack_is_printed_with_the_option_that_changes_it(run, count, hint):
    stack = np.float32([drawn_nuclei((40, 80))[0]] * count)
    tifffile.imwrite("plain.tif", stack, metadata=None)
    tifffile.imwrite("named.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    done = run("detect plain.tif -o a.tif")
    assert done.status == 0 and f"its {count} planes" in done.err and hint in done.err
    assert not run("detect plain.tif -o b.tif --axes CYX").err
    assert tifffile.imread("b.tif").shape == (40, 80)
    assert not run("detect named.tif -o c.tif").err


def test_case_101_in_a_movie_a_number_is_one_cell(run, rng):
    frames = [
        {1: (30, 30, 12), 2: (70, 90, 12)},
        {1: (33, 34, 12), 3: (58, 80, 9), 4: (82, 100, 9)},
        {1: (36, 38, 12), 3: (57, 79, 9), 4: (83, 101, 9), 5: (15, 135, 11)},
    ]
    truth = np.array([draw_discs((110, 160), frame) for frame in frames])
    movie = rng.normal(30 + 150 * (truth > 0), 5).astype(np.uint8)
    about = {"axes": "TYX", "unit": "um", "finterval": 10}
    tifffile.imwrite("a.tif", movie, imagej=True, resolution=(2, 2), metadata=about)
    assert run("detect a.tif -o out.tif --diameter 11 --table a.csv").status == 0
    labels = tifffile.imread("out.tif")
    ours = {}
    for found, frame in zip(labels, frames, strict=True):
        for true, (y, x, _) in frame.items():
            assert ours.setdefault(true, found[y, x]) == found[y, x]
    assert sorted(ours.values()) == [1, 2, 3, 4, 5]
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    mothers = {int(row["number"]): int(row["mother"]) for row in rows if row["mother"]}
    assert mothers == {ours[3]: ours[2], ours[4]: ours[2]}
    first, *later = (row["speed (µm/s)"] for row in rows if int(row["number"]) == ours[1])
    assert first == "" and list(map(float, later)) == pytest.approx([0.25, 0.25], abs=0.02)


def test_no_number_repeats_along_two_axes_of_time(run):
    np.save("a.npy", np.tile(200.0 * draw_discs((48, 48), {1: (24, 24, 11)}), (2, 2, 1, 1)))
    assert run("detect a.npy --axes ttyx -o out.tif --diameter 22").status == 0
    assert tifffile.imread("out.tif")[..., 24, 24].ravel().tolist() == [1, 2, 3, 4]


def test_sets_take_what_they_leave_out_from_the_rest_of_the_settings(run):
    image, nuclei, _ = two_stains()
    tifffile.imwrite("a.ome.tif", image, metadata={"axes": "CYX"})

    def detect(sets, option=""):
        Path("s.json").write_text(json.dumps({"channels": [0], "diameter": 16, "sets": sets}))
        return run(f"detect a.ome.tif --settings s.json -o out {option}")

    sets = {"rings": {"around": "nuclei", "distance": 2}, "nuclei": {}}
    assert detect(sets).status == 0
    found, rings = (tifffile.imread(f"out/a-{name}.tif") for name in ("nuclei", "rings"))
    assert hws.instance_scores(found, nuclei).f == 1
    np.testing.assert_array_equal(rings, hws.detect_objects(image[0], seeds=found, distance=2))
    for result, cause in (
        (detect(sets, "--channels 1"), "its own channels"),
        (detect({"a": {"distance": 2}}), 'In the set "a": A distance needs'),
        (detect({"a": {}, "b": {"around": "c"}}), "the sets are a, b"),
    ):
        assert result.status == 1 and cause in " ".join(result.err.split())


def test_a_stopped_run_with_a_table_finds_only_what_is_left(run, monkeypatch):
    Path("plate").mkdir()
    for name, shift in ("a", 0), ("b", 3):
        tifffile.imwrite(f"plate/{name}.tif", two_stains(shift)[0][0])
    Path("plate/c.tif").write_text("not yet copied")
    line, done, work = "detect plate -o out --table t.csv --diameter 16 --workers 1", [], Job.run
    assert run(line).status == 1
    Path("t.csv").unlink()
    tifffile.imwrite("plate/c.tif", two_stains(6)[0][0])
    tifffile.imwrite("plate/b.tif", two_stains(3)[0][0] // 2 * 2 + 1)
    Path("out/b.tif").unlink()
    monkeypatch.setattr(Job, "run", lambda job: done.append(job.image.name) or work(job))
    assert run(line).status == 0 and done == ["b", "c"] and not list(Path().glob(".t*"))
    resumed = Path("t.csv").read_text("utf-8")
    assert run(f"{line} --overwrite").status == 0 and Path("t.csv").read_text("utf-8") == resumed
