"""The saved file: what it holds, and how a bad one is refused."""

import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import napari_hws as hws
from napari_hws.image.raster import Raster
from napari_hws.image.source import Source
from napari_hws.image.transform import Transform
from napari_hws.image.view import View
from napari_hws.io.fingerprints import Fingerprint
from napari_hws.objects.classes import ObjectClass
from napari_hws.objects.history import Contents, Reopened
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, Stroke
from napari_hws.storage.work import Work
from napari_hws.storage.work_file import write_work

SAVED = Path(__file__).parent / "saved"
SHAPE = (2, 6, 8)


def dab(point, number):
    return Stroke(SHAPE, (0, *point), np.ones((1, 1, 1), bool), number)


@pytest.fixture
def work():
    """Two channels of 6 x 8 pixels, with two objects that were kept together."""
    strokes = dab((1, 1), 2), dab((4, 5), 70000)
    objects = (
        KeptObject(SHAPE, (0, 0, 1), np.ones((1, 2, 3), bool), 2, "=1+1 細胞", strokes),
        KeptObject((2, 3, 4), (0, 2, 2), np.ones((1, 1, 2), bool), 70000, "b", strokes),
    )
    source = Source(
        Raster("a", (np.zeros(SHAPE),)),
        View((SHAPE,), ("channel", "space", "space"), crop=((1, 5), (0, 8)), channels=(1,)),
        Transform((1, 0.5, 0.5), (0, 3, 4), ("pixel", "um", "um")),
    )
    contents = Contents(
        (dab((5, 1), 5), dab((3, 0), 1)), objects, {(5, ()): Reopened("reopened", 1)}
    )
    return Work(source, {"sigma": 2.0}, contents)


@pytest.fixture
def path(tmp_path, work):
    write_work(tmp_path / "work.hws", work)
    return tmp_path / "work.hws"


def content(work):
    def pixels(patches):
        return [(one.number, one.grid, one.corner, one.mask.tolist()) for one in patches]

    objects = pixels(work.objects), [(one.name, pixels(one.strokes)) for one in work.objects]
    strokes, source = pixels(work.contents.strokes), work.source
    image = source.image.fingerprint, source.view, source.transform
    return image, work.settings, strokes, objects, work.contents.reopened


def contents_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("work.json"))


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
    assert read.objects[0].strokes is read.objects[1].strokes
    labels, markers = np.zeros((2, 6, 8), int)
    labels[0:2, 1:4], labels[4:6, 4:8], markers[3, 0], markers[5, 1] = 2, 70000, 1, 5
    np.testing.assert_array_equal(read.labels(), labels)
    np.testing.assert_array_equal(read.markers(), markers)


def test_numpy_and_json_alone_can_read_it(path):
    with np.load(path, allow_pickle=False) as archive:
        first = json.loads(archive["work.json"])["objects"][0]
        assert archive[first["mask"]].sum() == 6
        strokes = json.loads(archive["work.json"])["stroke_lists"][first["strokes"]]
        assert [(one["corner"], one["number"]) for one in strokes] == [
            ([0, 1, 1], 2),
            ([0, 4, 5], 70000),
        ]


def test_classes_and_sets_come_back_and_unknown_keys_are_ignored(path, work):
    first, second = work.objects
    contents = work.contents.changed(
        classes=(ObjectClass("k", "mitotic", "#ff0000"),), objects=(first,)
    )
    contents = contents.in_set("nuclei").changed(objects=(replace(second, class_key="k"),))
    write_work(path, replace(work, contents=contents))
    change(path, of_a_later_release=True)
    read = hws.read_work(path).contents
    assert (read.classes, read.set_name) == (contents.classes, "nuclei")
    sets = {name: [(o.number, o.class_key) for o in own] for name, own in read.every_set.items()}
    assert sets == {"objects": [(2, "")], "nuclei": [(70000, "k")]}


def test_an_object_covers_the_pixels_whose_centres_it_holds_on_any_level(rng):
    for _ in range(50):
        own, other = (tuple(rng.integers(4, 30, 2).tolist()) for _ in range(2))
        whole = np.zeros(own, bool)
        whole[1:-1, 2:] = rng.random((own[0] - 2, own[1] - 2)) < 0.5
        kept = KeptObject(own, (1, 2), whole[1:-1, 2:], 1, "")
        rows = [(2 * np.arange(m) + 1) * n // (2 * m) for n, m in zip(own, other, strict=True)]
        labels = LabelArray(View((other,), ("space",) * 2, crop=((1, other[0]), (0, other[1] - 1))))
        labels.draw([kept])
        np.testing.assert_array_equal(labels.array, whole[np.ix_(*rows)][1:, :-1])


def test_a_newer_version_is_refused_whatever_it_holds(path):
    change(path, version=4, objects="something new")
    with pytest.raises(hws.InputError, match=r"work\.hws.*version 4.*Update napari-hws"):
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
    "array", [np.array([print], object), np.ones((1, 7, 3), bool), np.zeros((1, 2, 3), bool)]
)
def test_a_pickle_or_a_mask_that_does_not_fit_is_refused(path, array):
    change(path, {contents_of(path)["objects"][0]["mask"]: as_npy(array)})
    with pytest.raises(hws.InputError, match=r"work\.hws: it is damaged"):
        hws.read_work(path)


@pytest.mark.parametrize("row", [[0, 0, 20, 0, 2], [0, 0, 0, 0, -2], [0, 0, 0, 2]])
def test_impossible_markers_of_version_1_are_refused(path, row):
    path.write_bytes((SAVED / "version-1.hws").read_bytes())
    change(path, {"markers.npy": as_npy(np.array([row], "<i4"))})
    with pytest.raises(hws.InputError, match=r"work\.hws: it is damaged"):
        hws.read_work(path)


@pytest.mark.parametrize("name", ["leaves", "merges", "join_levels", "weights"])
def test_a_hierarchy_that_kernels_could_not_trust_is_refused(path, name):
    path.write_bytes((SAVED / "version-2.hws").read_bytes())
    with np.load(path) as archive:
        array = archive[member := contents_of(path)["hierarchies"][0][name]]
    array.flat[1] = np.nan if array.dtype.kind == "f" else 10**6
    change(path, {member: as_npy(array)})
    with pytest.raises(hws.InputError, match=r"work\.hws"):
        hws.read_work(path)


def test_a_huge_declared_shape_is_an_input_error(path):
    path.write_bytes((SAVED / "version-1.hws").read_bytes())
    contents = contents_of(path)
    contents["image"]["fingerprint"]["shape"] = [2, 10**6, 10**6, 10**6]
    change(path, **contents)
    for read in (lambda work: work.labels(), lambda work: work.markers()):
        with pytest.raises(hws.InputError, match="GB"):
            np.asarray(read(hws.read_work(path)))
    with pytest.raises(hws.InputError):
        hws.Annotation.open(path)


@pytest.mark.parametrize(
    "values",
    [
        {"view": {"shapes": [SHAPE], "roles": ["space", "space"]}},
        {"view": {"shapes": [SHAPE], "roles": ["time", "space", "space"]}},
        {"view": {"shapes": [SHAPE], "roles": ["space"] * 3, "crop": [[0, 2], [0, 7], [0, 8]]}},
        {"transform": {"scale": [1, 0, 1], "translate": [0] * 3, "units": ["m"] * 3}},
        {"reopened": [{"number": 1, "time_point": None, "name": "background"}]},
        {"settings": []},
        {"format": "another program's"},
    ],
)
def test_impossible_contents_are_refused(path, values):
    change(path, **values)
    with pytest.raises(hws.InputError, match=r"work\.hws: it is damaged"):
        hws.read_work(path)


def test_a_huge_declared_number_of_time_points_is_refused(path):
    path.write_bytes((SAVED / "version-1.hws").read_bytes())
    contents = contents_of(path)
    contents["image"]["fingerprint"]["shape"][0] = 10**6
    change(path, **contents)
    with pytest.raises(hws.InputError, match="does not fit the image"):
        hws.read_work(path)


@pytest.mark.parametrize("name", ["\0", "\ud800", "a" * 5000], ids=["null", "surrogate", "long"])
def test_a_path_that_this_system_refuses_is_passed_over(path, name):
    contents = contents_of(path)
    change(path, image=contents["image"] | {"absolute_path": name, "relative_path": name})
    work = hws.Annotation.open(path)
    work.export(path.with_name("labels.tif"))
    assert work.editor.source.image.paths == [] and path.with_name("labels.tif").exists()


def test_absurd_sizes_are_refused_before_anything_is_unpacked(path):
    header = {"descr": "|b1", "fortran_order": False, "shape": (1, 10**6, 10**6)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    change(path, {(mask := contents_of(path)["objects"][0]["mask"]): file.getvalue()})
    with pytest.raises(hws.InputError, match=rf"work\.hws.*{mask} is not the array"):
        hws.read_work(path)
    for member, size, told in (("work.json", 10**11, "5,100.0 GB"), (mask, 10**15, "GB")):
        with zipfile.ZipFile(path, "a") as archive:
            archive.getinfo(member).file_size = size
            archive.comment = b"written again"
        with pytest.raises(hws.InputError, match=rf"work\.hws.*would unpack to .*{told}"):
            hws.read_work(path)


def test_a_kill_during_a_save_leaves_the_earlier_file_and_no_other(path):
    script = (
        "import os, sys; from napari_hws.io.atomic import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file: file.write(b'half'); file.flush(); os._exit(9)"
    )
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() == before
    assert sys.platform != "linux" or list(path.parent.iterdir()) == [path]


def test_without_unnamed_files_a_later_save_removes_what_a_kill_left(path, work, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    old, new = (path.with_name(f".napari-hws-{name}.partial") for name in ("old", "new"))
    old.touch(), new.touch()
    os.utime(old, (0, 0))
    write_work(path, work)
    assert set(path.parent.iterdir()) == {path, new}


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
@pytest.mark.parametrize("version", [1, 2])
def test_the_manual_reads_every_version(page, version, tmp_path, monkeypatch, capsys):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    (tmp_path / "cells.hws").write_bytes((SAVED / f"version-{version}.hws").read_bytes())
    monkeypatch.chdir(tmp_path)
    exec(text.split("```python")[1].split("```")[0], {})
    assert "=1+1 細胞" in capsys.readouterr().out


def test_saved_tracks_and_recipes_of_sets_open():
    work = hws.Annotation.open(SAVED / "tracks-and-sets.hws")
    recipe = work.editor.recipe
    assert (recipe.channels, recipe.diameter, recipe.around, recipe.distance) == (
        (1,),
        20,
        "nuclei",
        2,
    )
    work.use_set("nuclei")
    assert (work.view.channels, work.settings.diameter) == ((0,), 9)
    assert work.parents == {2: 1, 3: 1} and work.editor.contents.lineage.fixed == {(3, 22)}
