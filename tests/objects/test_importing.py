"""What is exported comes back, and other programs' files give their objects."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import roifile
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from scipy import ndimage
from skimage.measure import points_in_poly

import napari_hws as hws
from napari_hws.annotation.folder import Folder
from napari_hws.io.outlines.coco import coco_shapes
from napari_hws.io.outlines.shapes import Canvas

ODD = '=1+1 <b>"細胞"/..🧬'


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(axes="YX", shape=(30, 40), name="a.tif"):
    pixels = np.random.default_rng(0).integers(0, 999, shape, np.uint16)
    tifffile.imwrite(name, pixels, imagej=True, metadata={"axes": axes})
    return work_on(name)


def work_on(path):
    work = hws.Annotation.open(path)
    work.change(gradient="rgb")
    return work


def everything(work):
    """Each object of each set, with all that an export should keep of it."""
    contents = work.editor.contents
    classes = {one.key: (one.name, one.colour) for one in contents.classes}
    return sorted(
        (name, one.number, one.corner, one.name, classes.get(one.class_key), one.mask.tolist())
        for name, objects in contents.every_set.items()
        for one in objects
    )


def imported(work, name, contents):
    Path(name).write_text(json.dumps(contents))
    work.import_labels(name)
    return work.objects


def polygon(*rings, **properties):
    geometry = {"type": "Polygon", "coordinates": [np.asarray(ring).tolist() for ring in rings]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def square(start, stop):
    return [[start, start], [stop, start], [stop, stop], [start, stop]]


@pytest.mark.parametrize(
    ("name", "axes"),
    [("o.json", "YX"), ("o.json", "TYX")]
    + [(name, axes) for name in ("o.zip", "o.geojson") for axes in ("YX", "TYX", "ZCYX", "TZYX")],
)
def test_a_round_trip_returns_everything(name, axes, rng):
    shape = (*(2, 3)[: len(axes) - 2], 12, 16)
    work, spatial = opened(axes, shape), [n for n, a in zip(shape, axes, strict=True) if a != "C"]
    work.import_labels(rng.choice([0, 1, 7, 70_000], spatial, p=[0.2, 0.6, 0.1, 0.1]))
    work.add_class(ODD, "#123456")
    work.set_class(ODD, 1)
    work.rename(7, ODD)
    for _ in range(2):
        work.export(name)
        (back := work_on("a.tif")).import_labels(name)
        assert everything(back) == everything(work)
        back.undo()
        assert not everything(back) and not back.editor.contents.classes
        work.use_set("nuclei")
        work.draw(np.s_[..., 2:9, 2:9], 1)


def test_polygons_hold_the_pixels_whose_centres_they_enclose(rng):
    work, centres = opened(), np.indices((30, 40)).reshape(2, -1).T[:, ::-1] + 0.5
    for _ in range(10):
        ring = rng.uniform(-2, (42, 32), (7, 2))
        found = imported(work, "o.geojson", polygon(ring))
        assert_array_equal(found.ravel(), points_in_poly(centres, ring))
        work.undo()


def test_an_object_inside_another_keeps_its_pixels():
    work = opened()
    found = imported(work, "o.geojson", [polygon(square(5, 9)), polygon(square(0, 20))])
    assert np.bincount(found.ravel())[1:].tolist() == [16, 384]


def test_cocos_packed_run_lengths_are_read_for_the_image_of_that_name(rng):
    masks = [ndimage.gaussian_filter(rng.normal(size=(90, 70)), 4) > 0 for _ in range(2)]
    packed = [coco_masks.encode(np.asfortranarray(mask, np.uint8)) for mask in masks]
    Path("drug").mkdir()
    contents = {
        "images": [
            {"id": n, "file_name": name, "height": 90, "width": 70}
            for n, name in enumerate(["ctrl\\a.tif", "drug\\a.tif"])
        ],
        "annotations": [
            {"image_id": n, "segmentation": one | {"counts": one["counts"].decode()}}
            for n, one in enumerate(packed)
        ],
    }
    found = imported(opened(shape=(90, 70), name="drug/a.tif"), "o.json", contents)
    assert_array_equal(found, masks[1])
    for name, shape, cause in [
        ("a.tif", (90, 70), "ctrl/a.tif, drug/a.tif, and this is a.tif"),
        ("b.tif", (90, 70), "this is b.tif"),
        ("drug/a.tif", (70, 90), "they are of 70 x 90"),
    ]:
        with pytest.raises(hws.InputError, match=cause):
            opened(shape=shape, name=name).import_labels("o.json")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (polygon(square(100, 120)), r"not of this image \(40 x 30 pixels\).*x = 120"),
        (polygon([[1, 2], [3, None], [4, 4]]), "no number"),
        (polygon([1, 2, 3]), "damaged"),
        ({"type": "Circle"}, "no geometry 'Circle'"),
        (polygon(square(1, 5))["geometry"] | {"plane": {"t": 3}}, "frame 3"),
    ],
)
def test_one_bad_shape_refuses_the_file_and_nothing_changes(bad, cause):
    work = opened()
    with pytest.raises(hws.InputError, match=cause):
        imported(work, "o.geojson", [polygon(square(5, 9), classification={"name": "a"}), bad])
    assert not work.kept and not work.editor.contents.classes


def test_other_programs_files(data):
    folder = data / "formats/annotations"
    work = work_on(folder / "2011_000006.jpg")
    work.import_labels(folder / "annotations.json")
    coco = COCO(folder / "annotations.json")
    theirs = [coco.annToMask(one) > 0 for one in coco.imgToAnns[2]]
    assert {row["class"] for row in work.table()} == {"person", "chair", "sofa"}
    assert len(work.kept) == len(theirs)
    assert hws.object_scores(work.objects > 0, np.any(theirs, axis=0)).iou > 0.995
    for name, cause in ("2011_000006.json", "labelme.*COCO"), ("2011_000006.jpg", "JPEG"):
        with pytest.raises(hws.InputError, match=cause):
            work.import_labels(folder / name)
    work.undo()
    work.import_labels(folder / "rois.geojson")
    assert {row["name"]: row["pixels"] for row in work.table()}["3"] == 109 * 67 - 99 * 57
    assert "without an area" in str(work.editor.status.outcome)
    (work := work_on(folder / "AVG_A01.tif")).import_labels(folder / "rois.zip")
    assert [one.name for one in work.kept] == ["03", "04"]


def test_imagejs_ovals_and_rectangles_are_objects_and_its_lines_are_not():
    rois = [
        roifile.ImagejRoi(roitype=roifile.ROI_TYPE[kind], top=2, bottom=22, left=x, right=x + 10)
        for kind, x in (("OVAL", 0), ("RECT", 12), ("LINE", 24))
    ]
    roifile.roiwrite("o.zip", rois, name=list("abc"))
    (work := opened()).import_labels("o.zip")
    assert [one.n_pixels for one in work.kept] == [160, 200]


@pytest.mark.parametrize(
    ("axes", "shape", "places"), [("TYX", (5, 9, 9), (4, 0)), ("TCYX", (5, 2, 9, 9), (0, 4))]
)
def test_an_roi_has_its_name_and_the_position_that_imagej_reads(axes, shape, places):
    work = opened(axes, shape)
    work.change(time_point=3)
    for number in 2, 3:
        work.draw((number, 4), number)
        work.rename(number, "../left")
    work.export("o.zip")
    assert {(roi.position, roi.t_position) for roi in roifile.roiread("o.zip")} == {places}
    assert zipfile.ZipFile("o.zip").namelist() == [".._left t4.roi", ".._left t4-2.roi"]


@pytest.mark.parametrize(("axes", "shape"), [("TYX", (500, 9, 8)), ("TCYX", (500, 2, 9, 8))])
def test_coco_has_a_picture_for_each_annotated_frame(axes, shape):
    work = opened(axes, shape)
    for frame in 7, 300:
        work.change(time_point=frame)
        work.draw((2, 4), 2)
    work.export("out/o.json")
    images = COCO("out/o.json").imgs.values()
    assert [one["frame_id"] for one in images] == [7, 300]
    for one in images:
        picture = hws.read_image(Path("out") / one["file_name"]).data
        frame = tifffile.imread("a.tif")[one["frame_id"]].reshape(-1, 9, 8)
        assert_array_equal(np.atleast_3d(picture), np.moveaxis(frame, 0, -1))


FOUR = np.kron([[1, 2], [3, 4]], np.pad(np.ones((9, 12), int), ((3, 3), (4, 4))))


@pytest.mark.parametrize(
    "values",
    [
        [0, 255, 255, 255, 255],
        [0, 1, 1, 1, 1],
        [1, 2, 2, 2, 2],
        [2, 1, 1, 1, 1],
        [255, 0, 0, 0, 0],
        [255, 0, 90, 90, 7],
        [[255, 255, 255], [200, 0, 0], [0, 0, 0], [200, 0, 0], [1, 2, 250]],
        [[0, 0, 0], [255, 255, 255], [0, 90, 0], [200, 0, 0], [1, 2, 250]],
    ],
)
def test_a_mask_or_a_picture_gives_an_object_for_each_piece(values):
    Image.fromarray(np.uint8(values)[FOUR]).save("o.png")
    (work := opened()).import_labels("o.png")
    assert_array_equal(work.objects, FOUR)


def test_the_pieces_of_a_movies_mask_are_counted_in_each_frame():
    tifffile.imwrite("o.tif", np.uint8([FOUR > 0] * 2) * 255)
    (work := opened("TYX", (2, 30, 40))).import_labels("o.tif")
    assert [row["number"] for row in work.table()] == list(range(1, 9))


def test_one_object_of_our_own_labels_stays_one():
    hws.write_labels("o.tif", FOUR > 0)
    (work := opened()).import_labels("o.tif")
    assert_array_equal(work.objects, FOUR > 0)
    work.export("mask.tif", "binary")
    (work := opened()).import_labels("mask.tif")
    assert_array_equal(work.objects, FOUR)


def test_a_cellpose_folder_pairs_its_masks_and_has_no_other_images():
    opened(name="b.ome.tif")
    for name in "cp_masks.png", "flows.tif", "cp_flows.tif", "cp_output.png":
        hws.write_labels(f"b.ome_{name}", FOUR)
    np.save("b.ome_seg.npy", {"masks": FOUR})
    opened(name="b_DP.tif")
    folder = Folder(Path())
    assert [one.path.name for one in folder.images] == ["b.ome.tif", "b_DP.tif"]
    assert folder.labels["b"].name == "b.ome_cp_masks.png"


@pytest.mark.parametrize(
    ("title", "other"),
    [("/a/p.zarr/B/1/0", "p.zarr/B/2/0"), ("/a/s.tif (series 1)", "s.tif (series 0)")],
)
def test_coco_of_another_well_or_series_is_refused(title, other):
    def shapes_of(name):
        images = [{"id": 0, "file_name": name, "height": 9, "width": 9}]
        contents = {"images": images, "annotations": [{"image_id": 0}]}
        return list(coco_shapes(contents, Canvas((9, 9), 1, 1, 1, title)))

    assert len(shapes_of(title.removeprefix("/a/"))) == 1
    with pytest.raises(hws.InputError, match="not of this image"):
        shapes_of(other)


def test_another_programs_attributes_are_not_taken_for_ours():
    shapes = [{"segmentation": [np.ravel(square(at, at + 5)).tolist()]} for at in (0, 9)]
    shared = {"image_id": 0, "category_id": 1, "attributes": {"number": "7"}}
    contents = {
        "images": [{"id": 0, "file_name": "a.tif", "height": 30, "width": 40}],
        "categories": [{"id": 1, "name": "player"}],
        "annotations": [one | shared for one in shapes],
    }
    imported(work := opened(), "o.json", contents)
    assert [row["class"] for row in work.table()] == ["player"] * 2


def test_curved_rois_have_about_the_areas_that_imagej_gives():
    """ImageJ 1.52 fills 2,752 and 1,416 pixels for the first two. The third is a parabola."""
    spline = roifile.ImagejRoi.frompoints([[50, 20], [80, 50], [50, 80], [20, 50]])
    spline.options |= roifile.ROI_OPTIONS.SPLINE_FIT
    box = {"roitype": roifile.ROI_TYPE.RECT, "right": 40, "bottom": 40}
    path = np.float32([0, 0, 0, 2, 30, 90, 60, 0, 4])
    rounded = roifile.ImagejRoi(**box, rounded_rect_arc_size=30)
    curve = roifile.ImagejRoi(**box, multi_coordinates=path, shape_roi_size=len(path))
    for roi, area in (spline, 2752), (rounded, 1416), (curve, 2 / 3 * 60 * 45):
        roi.tofile("o.roi")
        (work := opened(shape=(100, 100))).import_labels("o.roi")
        assert work.kept[0].n_pixels == pytest.approx(area, rel=0.005)


def test_rois_of_slices_go_to_the_same_frames():
    work = opened("ZCYX", (4, 2, 9, 9))
    work.draw(np.s_[::2, 3, 4], 2)
    work.export("o.zip")
    (movie := opened("TCYX", (4, 2, 9, 9), "b.tif")).change(time_point=3)
    movie.import_labels("o.zip")
    assert [row["frame"] for row in movie.table()] == [0, 2]
