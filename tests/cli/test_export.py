"""Classes, sets and every format of export, against pycocotools, roifile and scikit-image."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from numpy.testing import assert_array_equal
from pycocotools.coco import COCO
from skimage.measure import grid_points_in_poly, regionprops

import napari_hws as hws
from napari_hws.objects.exporting import FORMATS

ODD = '=1+1 <b>"細胞"/..🧬'


def saved(name, labels, classes=(), **options):
    """Save work on a new image, with a class for each of the first objects."""
    Path("plate").mkdir(exist_ok=True)
    image = np.random.default_rng(1).integers(0, 999, (2, *np.shape(labels)), np.uint16)
    tifffile.imwrite(f"plate/{name}.tif", image, metadata={"axes": "C" + "ZYX"[1 - image.ndim :]})
    work = hws.Annotation.open(f"plate/{name}.tif")
    work.change(gradient="rgb", **options)
    work.import_labels(labels)
    for number, title in enumerate(classes, 1):
        work.add_class(title)
        work.set_class(title, number)
    work.save(f"plate/{name}.hws")
    return work


@pytest.fixture
def labels(rng):
    """A ring with an island in its hole, a column that spans the image, and loose pixels."""
    labels = 3 * (rng.random((30, 40)) < 0.4)
    labels[4:20, 4:20], labels[8:16, 8:16], labels[11:13, 11:13], labels[:, 38:] = 1, 0, 1, 2
    return labels


def pixels_of(roi, shape):
    """The pixels whose centres an odd number of its outlines enclose."""
    rings = roi.coordinates(multi=True)
    return (
        sum(grid_points_in_poly(shape, ring[:, ::-1] - 0.5).astype(int) for ring in rings) % 2 == 1
    )


def test_label_images_and_masks_agree_on_the_classes_of_all_images(run, labels):
    saved("a", labels, ["stroma", ODD])
    saved("b", labels, [ODD])
    for format in "labels", "binary", "classes":
        assert run(f"export plate -o {format} --format {format}").status == 0
    assert_array_equal(tifffile.imread("labels/a.tif"), labels)
    assert_array_equal(hws.read_image("binary/b.png").data, 255 * (labels > 0))
    assert_array_equal(hws.read_image("classes/a.png").data, np.array([0, 1, 2, 255])[labels])
    assert_array_equal(hws.read_image("classes/b.png").data, np.array([0, 2, 255, 255])[labels])
    assert "'=1+1" in Path("classes/classes.csv").read_text("utf-8-sig").splitlines()[2]
    assert run("export plate/b.hws -o one.png --format classes").status == 0
    hws.Annotation.open("plate/b.hws").export("two.png", "classes")
    for name in "one", "two":
        with Path(f"{name}-legend.csv").open(encoding="utf-8-sig") as file:
            assert [row[:2] for row in csv.reader(file)][1] == ["1", f"'{ODD}"]


def test_coco_gives_each_mask_back(run, labels):
    saved("a", labels, [ODD])
    saved("b", labels.T)
    assert run("export plate -o all.json").status == 0
    coco = COCO("all.json")
    assert [one["name"] for one in coco.cats.values()] == [ODD, "objects"]
    for image, expected in zip(coco.imgs.values(), (labels, labels.T), strict=True):
        for number, one in enumerate(coco.imgToAnns[image["id"]], 1):
            assert_array_equal(coco.annToMask(one), expected == number)
            top, left, bottom, right = regionprops(expected)[number - 1].bbox
            assert (one["bbox"], number <= 3) == ([left, top, right - left, bottom - top], True)
    assert len(coco.anns) == 6 and coco.imgs[2]["file_name"] == "b.tif"


@pytest.mark.parametrize("depth", [0, 3])
def test_rois_give_each_mask_back(run, labels, depth):
    labels = np.stack([np.roll(labels, z, 0) for z in range(depth)]) if depth else labels
    work = saved("a", labels, ["cell"])
    work.rename(1, ODD)
    work.save()
    assert run("export plate/a.hws -o a.zip").status == 0
    found, rois = np.zeros((depth or 1, 30, 40), int), roifile.roiread("a.zip")
    for roi in rois:
        number = 1 if roi.name == ODD else int(roi.name.split()[1])
        found[roi.z_position - 1][pixels_of(roi, (30, 40))] = number
    assert_array_equal(found.reshape(labels.shape), labels)
    assert rois[0].group == 1 and len(rois) == 3 * (depth or 1)


def test_one_table_has_every_measure_of_every_channel(run, labels):
    image = saved("a", labels, [ODD]).editor.source.image.levels[0]
    saved("b", labels)
    assert run("export plate -o out --format table").status == 0
    with Path("out/objects.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["image"] for row in rows] == ["a.tif"] * 3 + ["b.tif"] * 3
    assert rows[0]["class"] == f"'{ODD}"
    for row, region in zip(rows, regionprops(labels), strict=False):
        values = image[1][labels == region.label]
        expected = {
            f"{f} intensity (Channel 1)": getattr(values, f)()
            for f in ("mean", "min", "max", "sum")
        }
        expected |= {"perimeter (px)": region.perimeter_crofton, "solidity": region.solidity}
        expected |= {
            "major axis (px)": region.axis_major_length,
            "eccentricity": region.eccentricity,
        }
        assert {key: float(row[key]) for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("spacing", [(1, 0.5), (1, 1, 1), (2, 0.5, 1), (3, 0.4, 0.4)])
def test_a_ball_has_its_shape_in_pixels_of_any_proportions(spacing):
    axes = np.meshgrid(*(np.arange(-24, 24, step) for step in spacing), indexing="ij")
    ball = np.linalg.norm(axes, axis=0) < 20
    work = hws.Annotation(ball, spacing=spacing, gradient="rgb")
    work.import_labels(ball)
    [row] = work.table()
    assert [row["major axis (px)"], row["minor axis (px)"]] == pytest.approx([40, 40], rel=0.03)
    title, exact = (
        ("surface (px²)", 1600 * np.pi) if ball.ndim == 3 else ("perimeter (px)", 40 * np.pi)
    )
    assert row[title] == pytest.approx(exact, rel=0.02)
    assert row["sphericity" if ball.ndim == 3 else "circularity"] == pytest.approx(1, abs=0.02)


def test_sets_overlap_and_each_gets_a_file(run, labels):
    work = saved("a", labels)
    work.rename_set("cells")
    work.use_set("../nuclei")
    work.draw(np.s_[5:10, 5:10], 1)
    work.save()
    work = hws.Annotation.open("plate/a.hws")
    assert [(row["set"], row["number"]) for row in work.table()][2:] == [
        ("cells", 3),
        ("../nuclei", 1),
    ]
    assert run("export plate -o out").status == 0
    assert_array_equal(tifffile.imread("out/a-cells.tif"), labels)
    assert tifffile.imread("out/a-___nuclei.tif").sum() == 25
    work.use_set("cells")
    assert_array_equal(work.objects, labels)
    work.undo()
    assert work.objects.sum() == 25


def test_an_image_from_before_there_were_sets_is_named_as_the_others(run, labels):
    saved("a", labels)
    work = saved("b", labels)
    work.use_set("nuclei")
    work.save()
    assert run("export plate -o out").status == run("export plate -o all.csv").status == 0
    names = sorted(path.name for path in Path("out").iterdir())
    assert names == ["a-objects.tif", "b-nuclei.tif", "b-objects.tif"]
    with Path("all.csv").open(encoding="utf-8-sig") as file:
        assert [row["set"] for row in csv.DictReader(file)] == ["objects"] * 6


def test_nothing_is_overwritten_and_a_bad_file_stops_no_other(run, labels):
    saved("a", labels)
    before = Path("plate/a.tif").read_bytes()
    Path("plate/0.hws").write_text("cut")
    done = run("export plate -o plate")
    assert done.status == 1 and "0.hws" in done.err and Path("plate/a-labels.tif").exists()
    assert "--overwrite" in run("export plate/a.hws -o plate").err
    assert "never" in run("export plate/a.hws -o plate/a.tif --overwrite").err
    os.link("plate/a.tif", "link.tif")
    assert "never" in run("export plate/a.hws -o link.tif --overwrite").err
    assert Path("plate/a.tif").read_bytes() == before
    assert "folder" in run("export plate -o one.tif").err


def test_painted_objects_are_exported_and_a_volume_is_no_coco(run):
    work = saved("a", np.pad(np.ones((2, 2, 2), int), 3))
    work.paint((0, 0, 0), 5)
    work.save()
    assert run("export plate -o out").status == 0 and tifffile.imread("out/a.tif")[0, 0, 0] == 5
    assert "volume" in run("export plate -o a.json").err and not Path("a.json").exists()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("fate", "cause"), [("replaced", "pixels differ"), ("gone", "no longer")])
def test_work_whose_image_is_replaced_or_gone_is_not_exported(run, labels, format, fate, cause):
    work = saved("a", labels)
    saved("b", labels.T)
    if fate == "gone":
        Path("plate/a.tif").unlink()
    else:
        tifffile.imwrite(
            "plate/a.tif", work.editor.source.image.levels[0] + 1, metadata={"axes": "CYX"}
        )
        with pytest.raises(hws.InputError, match=r"a\.tif has changed"):
            work.export(f"one{FORMATS[format].suffixes[0]}", format)
    done = run(f"export plate -o out --format {format}")
    assert done.status == 1 and "a.tif" in done.err and cause in done.err
    assert "image=" not in done.err and not list(Path().glob("one*"))
    written = list(Path("out").glob("*"))
    if format == "ctc":
        assert not written and "Tracks need a movie" in done.err
    elif FORMATS[format].shared_name:
        text = written[0].read_text("utf-8")
        assert '"b.tif"' in text and '"a.tif"' not in text
    else:
        assert {path.stem for path in written} - {"classes"} == {f"b{FORMATS[format].ending}"}


def test_an_image_that_was_renamed_with_its_work_is_exported_under_its_new_name(run, labels):
    saved("a", labels)
    for suffix in ".tif", ".hws":
        Path(f"plate/a{suffix}").rename(f"plate/new{suffix}")
    assert run("export plate -o all.json").status == 0
    assert COCO("all.json").imgs[1]["file_name"] == "new.tif"


def test_labels_for_cellpose_are_named_as_it_looks_for_them(run, labels):
    saved("b.ome", labels)
    Path("plate/b.ome.hws").rename("plate/b.hws")
    assert run("export plate -o plate --format cellpose").status == 0
    assert_array_equal(tifffile.imread("plate/b.ome_masks.tif"), labels)
