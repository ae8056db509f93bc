import csv
import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import napari_hws as hws
from napari_hws.evaluation.markers import truth_markers
from napari_hws.pipeline import Settings
from napari_hws.pipeline.benchmark import figures, store
from napari_hws.pipeline.benchmark.plan import Request, make_plan

EVALUATE = "evaluate set -o out --workers 1"
AREA = f"{EVALUATE} --hierarchy area"


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


@pytest.fixture(autouse=True)
def truths(run, rng, monkeypatch, request):
    """Noisy squares in ./set. Figures are slow, so only the tests of reports draw them."""
    if "report" not in request.node.name:
        monkeypatch.setattr(figures, "draw_figures", lambda entries: [])
    truths = {}
    for index, name in enumerate(["=a", "b", "c"]):
        truths[name] = np.zeros((30, 40), bool)
        truths[name][8:22, 8 + index : 26] = True
        noise = rng.integers(0, 110, (30, 40, 3))
        save(f"set/images/{name}.png", 70 * truths[name][..., None] + noise)
        save(f"set/labels/{name}.png", 255 * truths[name])
    return truths


def tree_of(name, hierarchy, gradient="rgb", min_area=0):
    weights = hws.edge_weights(hws.read_image(f"set/images/{name}.png").data, gradient, -1)
    return hws.build_hierarchy(weights, hierarchy, min_area)


def test_results_are_named_by_what_varies_and_equal_the_librarys(run, truths):
    options = "--gradient rgb --gradient lab --min-area 0 --min-area 1% --combine maximum"
    assert run(f"{AREA} --hierarchy qfz {options} --limit 2").status == 0
    results = summary()["results"]
    assert len(results) == 12
    trees = {name: [tree_of(name, kind, "lab", 12) for kind in ("area", "qfz")] for name in truths}
    for key, pick in [
        ("qfz/lab/1%", lambda parts: parts[1]),
        ("combined-maximum/lab/1%", lambda parts: hws.combine(parts, "maximum")),
    ]:
        areas = [hws.fragmentation(pick(trees[n]), truths[n]).auc_foc for n in ("=a", "b")]
        assert results[key]["auc_foc"] == pytest.approx(np.mean(areas))
    with Path("out/images.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["image"] for row in rows] == ["'=a", "b"]
    assert float(rows[1][f"{key} auc_foc"]) == pytest.approx(areas[1])


def test_perfect_contours_and_ucms_score_1(run, truths):
    for name, truth in truths.items():
        tree = hws.build_hierarchy(hws.edge_weights(truth, "rgb"), "qfz")
        hws.write_ucm(f"ucms/{name}.mat", tree)
        outline = tree.saliency().to_image()
        save(f"maps/{name}_edges.png", 255 * np.pad(outline, 1)[2::2, 2::2])
    assert run(f"{EVALUATE} --ucm ucms --measure boundaries --measure objects").status == 0
    assert [summary()["results"]["ucm"][key] for key in ("ods", "ois", "odm")] == [1, 1, 1]
    assert run(f"{AREA} --contours maps").status == 0
    assert summary()["results"]["area"]["covering_ods"] > 0.9
    save("maps/b_edges.png", 255 - np.asarray(Image.open("maps/b_edges.png")))
    Path("maps/c_edges.png").unlink()
    assert run(f"{AREA} --contours maps").status == 1
    assert "mostly bright" in summary()["failed"]["b"]
    assert "no contour map" in summary()["failed"]["c"]


def test_objects_from_made_markers_and_from_scribbles(run, truths):
    def f(name, markers):
        found = tree_of(name, "area").extract(markers == 2, markers == 1)
        return 2 * (found & truths[name]).sum() / (found.sum() + truths[name].sum())

    assert run(f"{AREA} --gradient rgb --measure objects").status == 0
    pairs = "Sk-Sk", "Er-Er", "Fr-Sk"
    expected = [f(name, truth_markers(truths[name], pair)) for name in truths for pair in pairs]
    assert summary()["results"]["area"]["odm"] == pytest.approx(np.median(expected))
    markers = truth_markers(truths["b"], "Er-Er")
    save("strokes/b.png", markers)
    assert "1 of 3" in run(f"{AREA} --gradient rgb --scribbles strokes --method algorithm1").err
    assert summary()["results"]["area"]["f_mean/strokes"] == pytest.approx(f("b", markers))


def test_volumes_get_region_scores(run, rng):
    truth = np.arange(12)[:, None, None].repeat(10, 1).repeat(10, 2) // 6
    for folder, volume in ("images", truth * 100), ("labels", truth):
        Path("cubes", folder).mkdir(parents=True)
        tifffile.imwrite(f"cubes/{folder}/cube.tif", volume.astype(np.uint8))
    assert run("evaluate cubes -o out --hierarchy area --gradient rgb").status == 0
    assert summary()["results"]["area"]["covering_ods"] == 1
    assert "ods" not in summary()["results"]["area"]


def test_a_bad_image_is_named_and_the_rest_are_scored(run):
    Path("set/images/b.png").write_text("not a picture")
    save("set/labels/c.png", np.eye(5))
    done = run(AREA)
    assert done.status == 1
    assert "b.png" in done.err
    assert re.search(r"c: .*\(5, 5\).*\(30, 40\)", done.err)
    assert summary()["images"] == ["=a"]
    assert run(f"{AREA} --ignore 0 --measure objects").status == 1
    assert summary()["results"] == {}


def test_a_run_resumes_and_redoes_only_what_changed(run, truths, monkeypatch):
    add, calls = store.Store.add, []

    def interrupted(self, image, records):
        calls.append(image)
        if len(calls) == 2:
            raise KeyboardInterrupt
        add(self, image, records)

    def redone(line):
        calls[2:] = []
        assert run(line).status == 0
        return calls[2:]

    monkeypatch.setattr(store.Store, "add", interrupted)
    assert run(AREA).status != 0
    assert redone(AREA) == ["b", "c"]
    first = summary()
    assert redone(AREA) == []
    assert summary() == first
    save("set/labels/b.png", 255 * np.roll(truths["b"], 4))
    assert redone(AREA) == ["b"]
    assert summary()["results"] != first["results"]
    assert len(redone(f"{AREA} --sigma 2")) == len(redone(f"{AREA} --ignore 7")) == 3
    for stored in Path("out/stored").iterdir():
        stored.write_text(stored.read_text().replace("0.", "1.", 1))
    assert len(redone(AREA)) == 3
    monkeypatch.setattr(store, "version", lambda package: "another")
    assert len(redone(AREA)) == 3


def test_the_contents_of_a_model_file_count():
    plan = make_plan(Request(Path("set"), settings=Settings(sed_model="model.yml")))
    digests = set()
    for content in "old", "new":
        Path("model.yml").write_text(content)
        digests.add(store.inputs_digest(plan.images[0]))
    assert len(digests) == 2


def test_a_cluster_that_loses_a_worker_gives_the_local_scores(run, cluster, monkeypatch):
    address, workers = cluster
    for copy in range(9):
        for kind in "images", "labels":
            save(f"set/{kind}/{copy}.png", np.roll(Image.open(f"set/{kind}/b.png"), copy, axis=0))
    assert run(f"{AREA} --hierarchy qfz").status == 0
    add = store.Store.add
    monkeypatch.setattr(store.Store, "add", lambda *args: (workers[0].kill(), add(*args)))
    line = f"evaluate set -o far --hierarchy area --hierarchy qfz --scheduler {address}"
    assert run(line).status == 0
    assert workers[0].wait() != 0
    assert summary("far") == summary()


def test_a_report_joins_runs_keeps_names_as_text_and_loads_nothing(run):
    everything = "--measure boundaries --measure regions --measure objects"
    assert run(f"{AREA} {everything}").status == 0
    Path("out").rename("$x^$ &" if os.name == "nt" else "$x^$ & <i>")
    assert run(f"{EVALUATE} --hierarchy qfz --measure boundaries").status == 0
    assert run(f"report out '{next(Path().glob('$x*'))}'").status == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 6
    assert f"out: qfz: ODS {summary()['results']['qfz']['ods']:.3f}" in page
    assert "$x^$ &amp;" in page
    assert "<i>" not in page
    assert not re.search(r'(src|href)="[^#]', page)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate set/images -o out", "Expected BSDS500"),
        (f"{EVALUATE} --gradient lab --contours set", "only one of"),
        (f"{AREA} --ucm set", "--hierarchy does not apply"),
        (f"{EVALUATE} --ucm set", "No file in"),
        (f"{EVALUATE} --hierarchy best", "Choose from"),
        (f"{EVALUATE} --measure fb", "Choose from"),
        (f"{EVALUATE} --min-area 0.8", "--min-area takes"),
        (f"{AREA} --combine mean", "at least two"),
        (f"{EVALUATE} --split val", "no splits"),
        ("evaluate set -o mine", "would be replaced"),
        ("report mine", "finished run"),
        ("report out -o mine/report.html", "not a report"),
    ],
)
def test_mistakes_get_one_line_and_change_nothing(run, line, message):
    Path("mine").mkdir()
    Path("mine/report.html").write_text("my own")
    done = run(line)
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert message in done.err
    assert Path("mine/report.html").read_text() == "my own"
    assert not Path("out").exists()


def test_clicks_are_scored_as_the_window_would_answer_them(run, rng):
    for index in range(2):
        labels = np.zeros((50, 90), np.uint8)
        labels[10:30, 8:30], labels[22:44, 50 : 75 + index], labels[2:5, 60:65] = 1, 2, 3
        image = ndimage.gaussian_filter(90.0 * (labels > 0), 2) + rng.integers(0, 120, labels.shape)
        save(f"cells/images/{index}.png", image)
        save(f"cells/labels/{index}.png", labels)
    done = run("evaluate cells -o clicks --measure clicks --workers 1")
    assert done.status == 0 and "Setbacks" in done.out
    assert summary("clicks")["settings"]["methods"] == ["refined"]

    ious = []
    for index, number in np.ndindex(2, 2):
        work = hws.Annotation.open(f"cells/images/{index}.png")
        truth = np.array(Image.open(f"cells/labels/{index}.png")) == number + 1
        is_fresh = np.ones_like(truth)
        for _ in range(5):
            errors = truth & (work.result == 0), ~truth & (work.result > 0)
            depths = sum(ndimage.distance_transform_edt(np.pad(one, 1)) for one in errors)
            y, x = np.unravel_index((depths[1:-1, 1:-1] * is_fresh).argmax(), truth.shape)
            is_fresh[y, x] = False
            work.paint(np.s_[y - 1 : y + 2, x - 1 : x + 2], 1 + int(truth[y, x]))
            ious.append((truth & (work.result > 0)).sum() / (truth | (work.result > 0)).sum())
    scores = summary("clicks")["results"]["parents"]
    found = [scores[f"iou_{count}"] for count in range(1, 6)]
    assert found == pytest.approx(np.reshape(ious, (4, 5)).mean(axis=0))


def test_a_report_sets_both_methods_clicks_side_by_side(run):
    line = f"{EVALUATE} --measure clicks --method refined --method algorithm1"
    assert run(line).status == 0
    assert list(summary()["results"]) == ["parents/refined", "parents/algorithm1"]
    assert "Objects from clicks" in Path("out/report.html").read_text()
    assert "a run of its own" in run(f"{line} --measure regions").err
