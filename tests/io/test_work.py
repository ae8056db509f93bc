"""The saved file: what it holds, and how a bad one is refused."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.core.kept import Canvas, KeptObject, Strokes
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.io.work import ImageReference, View, Work, write_work

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def work(rng):
    """Two channels of 6 x 8 pixels, with two objects that were kept together."""
    image = Fingerprint.of("a.tif", (2, 6, 8), np.zeros((2, 6, 8)), None)
    markers = Strokes(np.array([[0, 1, 1], [0, 4, 5]]), np.array([2, 70000]))
    objects = (
        KeptObject(2, "=1+1 細胞", (2, 6, 8), (0, 0, 1), np.ones((1, 2, 3), bool), markers),
        KeptObject(70000, "b", (2, 3, 4), (0, 2, 2), np.ones((1, 1, 2), bool), markers),
    )
    return Work(
        ImageReference(image, (1, 0.5, 0.5), (0, 3, 4), ("pixel", "um", "um")),
        View(("channel", "space", "space"), crop=((0, 2), (1, 5), (0, 8)), channels=(1,)),
        {"sigma": 2.0},
        Strokes(np.array([[0, 3, 0], [0, 5, 1]]), np.array([1, 5])),
        objects,
        {5: "reopened"},
    )


@pytest.fixture
def path(tmp_path, work):
    write_work(tmp_path / "work.hws", work)
    return tmp_path / "work.hws"


def content(work):
    def table(strokes):
        return strokes.points.tolist(), strokes.values.tolist()

    objects = [
        (one.number, one.name, one.grid, one.corner, one.mask.tolist(), table(one.markers))
        for one in work.objects
    ]
    return work.image, work.view, work.settings, table(work.strokes), objects, work.reopened


def change(path, members=(), **values):
    """Rewrite an archive with other members, or other values in its work.json."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["work.json"] = json.dumps(json.loads(parts["work.json"]) | values)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (parts | dict(members)).items():
            archive.writestr(name, data)


def as_npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_all_that_is_saved_comes_back(path, work):
    read = hws.read_work(path)
    assert content(read) == content(work)
    assert read.objects[0].markers is read.objects[1].markers
    labels, markers = np.zeros((2, 6, 8), int)
    labels[0:2, 1:4], labels[4:6, 4:8], markers[3, 0], markers[5, 1] = 2, 70000, 1, 5
    np.testing.assert_array_equal(read.labels(), labels)
    np.testing.assert_array_equal(read.markers(), markers)


def test_numpy_and_json_alone_can_read_it(path):
    with np.load(path, allow_pickle=False) as archive:
        first = json.loads(archive["work.json"])["objects"][0]
        assert archive[first["mask"]].sum() == 6
        assert archive[first["markers"]].tolist() == [[0, 1, 1, 2], [0, 4, 5, 70000]]


def test_an_object_covers_the_pixels_whose_centres_it_holds_on_any_level(rng):
    for _ in range(50):
        own, other = (tuple(rng.integers(4, 30, 2).tolist()) for _ in range(2))
        whole = np.zeros(own, bool)
        whole[1:-1, 2:] = rng.random((own[0] - 2, own[1] - 2)) < 0.5
        kept = KeptObject(1, "", own, (1, 2), whole[1:-1, 2:], Strokes.none(2))
        rows = [(2 * np.arange(m) + 1) * n // (2 * m) for n, m in zip(own, other, strict=True)]
        canvas = Canvas(other, (slice(1, other[0]), slice(0, other[1] - 1)), (1, 0))
        np.testing.assert_array_equal(canvas.labels([kept]), whole[np.ix_(*rows)][1:, :-1].T)


def test_a_newer_version_is_refused_whatever_it_holds(path):
    change(path, version=2, objects="something new")
    with pytest.raises(hws.InputError, match=r"work\.hws.*version 2.*Update napari-hws"):
        hws.read_work(path)


def test_a_cut_or_corrupted_file_is_refused_by_name_or_read_unchanged(path, work, rng):
    whole, refused = path.read_bytes(), 0
    for trial in range(400):
        data = np.frombuffer(whole, np.uint8).copy()
        if trial % 4:
            data[rng.integers(len(data), size=trial % 4)] = rng.integers(256, size=trial % 4)
        path.write_bytes(data.tobytes() if trial % 4 else whole[: rng.integers(len(whole))])
        try:
            assert content(hws.read_work(path)) == content(work)
        except hws.InputError as error:
            assert str(path) in str(error) and "\n" not in str(error)
            refused += 1
    assert refused > 300


@pytest.mark.parametrize(
    ("member", "array"),
    [
        ("objects/0-mask.npy", np.array([print], object)),
        ("objects/0-mask.npy", np.ones((1, 7, 3), bool)),
        ("objects/0-mask.npy", np.zeros((1, 2, 3), bool)),
        ("markers.npy", np.array([[0, 6, 0, 2]], "<i4")),
        ("markers.npy", np.array([[0, 0, 0, -2]], "<i4")),
    ],
)
def test_a_pickle_or_an_array_that_does_not_fit_is_refused(path, member, array):
    change(path, {member: as_npy(array)})
    with pytest.raises(hws.InputError, match=r"work\.hws: it is damaged"):
        hws.read_work(path)


@pytest.mark.parametrize(
    "values",
    [
        {"view": {"roles": ["space", "space"]}},
        {"view": {"roles": ["time", "space", "space"]}},
        {"reopened": {"1": "background"}},
        {"settings": []},
        {"format": "another program's"},
    ],
)
def test_impossible_contents_are_refused(path, values):
    change(path, **values)
    with pytest.raises(hws.InputError, match=r"work\.hws: it is damaged"):
        hws.read_work(path)


def test_absurd_sizes_are_refused_before_anything_is_unpacked(path):
    header = {"descr": "|b1", "fortran_order": False, "shape": (1, 10**6, 10**6)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    change(path, {"objects/0-mask.npy": file.getvalue()})
    with pytest.raises(hws.InputError, match=r"work\.hws.*0-mask\.npy is not the array"):
        hws.read_work(path)
    for member, size, told in (("work.json", 10**8, "100 MB"), ("markers.npy", 10**15, "GB")):
        with zipfile.ZipFile(path, "a") as archive:
            archive.getinfo(member).file_size = size
            archive.comment = b"written again"
        with pytest.raises(hws.InputError, match=rf"work\.hws.*would unpack to .*{told}"):
            hws.read_work(path)


def test_python_does_not_exit_before_the_last_copy_is_written(path, work, unsaved_folder):
    script = (
        "import sys; from napari_hws import read_work; from napari_hws.io.unsaved import *;"
        "Unsaved(print).note(Draft(), lambda: read_work(sys.argv[1]))"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
    [copy] = unsaved_folder.iterdir()
    assert content(hws.read_work(copy)) == content(work)


def test_a_fingerprint_goes_by_pixels_and_for_a_lazy_image_by_its_file(tmp_path, rng):
    import dask.array

    pixels, file = rng.integers(255, size=(5, 6, 4), dtype=np.uint8), tmp_path / "a"
    file.write_bytes(b"one")
    first = Fingerprint.of("a", (5, 6), pixels, file)
    assert first.matches(Fingerprint.of("b", (5, 6), pixels[..., :3].copy("F"), None))
    assert not first.matches(Fingerprint.of("a", (5, 6), pixels[::-1], file))
    assert first.matches(Fingerprint.of("b", (5, 6), dask.array.zeros((5, 6)), file))
    folder = Fingerprint.of("a", (5, 6), dask.array.zeros((5, 6)), tmp_path)
    file.write_bytes(b"two")
    assert not folder.matches(Fingerprint.of("a", (5, 6), dask.array.zeros((5, 6)), tmp_path))
    assert not first.matches(Fingerprint.of("a", (5, 6), dask.array.zeros((5, 6)), file))


@pytest.mark.parametrize("page", ["saving.md", "file-format.md"])
def test_the_manual_reads_a_file_of_version_1(page, tmp_path, monkeypatch, capsys):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    (tmp_path / "cells.hws").write_bytes((SAVED / "version-1.hws").read_bytes())
    monkeypatch.chdir(tmp_path)
    exec(text.split("```python")[1].split("```")[0], {})
    assert "=1+1 細胞" in capsys.readouterr().out
