import csv
import json
import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from made_datasets import make_bsds
from PIL import Image
from scipy import ndimage
from scipy.io import loadmat, savemat

import napari_hws as hws
from napari_hws.batch.benchmark import entries, figures, store
from napari_hws.batch.benchmark.plan import Request, make_plan
from napari_hws.evaluation.markers import truth_markers
from napari_hws.segmentation.settings import Settings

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
        monkeypatch.setattr(figures, "draw_figures", lambda series: [])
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


MINE = """
import napari_hws as hws
from my_power import POWER

def size(nodes): return nodes.area ** POWER
def whole(weights, levels=None): return hws.build_hierarchy(weights, "volume")
def bright(n, /, image): return n.sum(image).sum(axis=1)
def crowded(nodes): return nodes.area + 1e6 * (nodes.area > 4)
def falling(nodes): return -nodes.area
def broken(w): return w.along(0)
def greedy(nodes, sigma): return nodes.area
"""


@pytest.fixture
def mine(monkeypatch):
    """A user's module in the current folder, which imports another."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(MINE)
    Path("my_power.py").write_text("POWER = 1")


def test_a_users_function_is_scored_like_the_named_one(run, mine):
    own = "--hierarchy mine:size --hierarchy mine.py:whole --hierarchy mine:bright"
    line = f"{AREA} --hierarchy volume {own} --gradient rgb --min-area 0 --min-area 9 --limit 1"
    assert run(f"{line} --combine mean").status == 0
    results = summary()["results"]
    assert results["mine:size/0"] == results["area/0"] != results["volume/0"]
    assert results["mine:size/9"] == results["area/9"] != results["area/0"]
    assert results["mine.py:whole/0"] == results["volume/0"] != results["mine.py:whole/9"]
    assert "<td>size, filter 9 px</td>" in Path("out/report.html").read_text("utf-8")

    line = f"{EVALUATE} --hierarchy mine:size --limit 1"
    assert run(line).status == 0
    assert "already scored" in run(line).err
    for file, text in ("my_power.py", "POWER = 2.0"), ("mine.py", MINE.replace("** POWER", "* 7")):
        before = summary()["results"]
        Path(file).write_text(text)
        assert "already scored" not in run(line).err
        assert summary()["results"] != before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("yours:size", "no Python module 'yours'"),
        ("yours.py:size", "Cannot read"),
        ("mine:other", "no function 'other'"),
        ("mine:greedy", "needs 'sigma'"),
        ("mine:falling", "falls toward the root"),
        ("mine:broken", "AttributeError at line 10.* call it weights"),
        ("bad:size", "Cannot import bad: ZeroDivisionError at line 1"),
    ],
)
def test_a_users_function_that_fails_is_explained(run, mine, name, message):
    Path("bad.py").write_text("1 / 0")
    done = run(f"{EVALUATE} --hierarchy {name} --limit 1")
    assert done.status == 1
    assert re.search(message, done.err)


def test_levels_that_crowd_together_get_a_warning(run, mine):
    done = run(f"{EVALUATE} --hierarchy mine:size --hierarchy mine:crowded --gradient rgb")
    [note] = summary()["notes"]
    assert "only 5 cuts of mine:crowded" in note and note in done.err


def test_a_hierarchy_scores_the_same_from_a_file(run, data):
    line = f"evaluate '{data / 'BSDS500'}' --limit 4 --workers 1"
    assert run(f"{line} -o built --hierarchy volume --gradient lab").status == 0
    for name in summary("built")["images"]:
        image = hws.read_image(data / f"BSDS500/data/images/test/{name}.jpg").data
        tree = hws.build_hierarchy(hws.edge_weights(image, "lab", channel_axis=-1), "volume")
        hws.write_ucm(f"ucms/{name}.mat", tree)
    assert run(f"{line} -o read --ucm ucms").status == 0
    built, read = summary("built")["results"]["volume"], summary("read")["results"]["ucm"]
    assert read == pytest.approx(built, abs=0.003)


def test_other_programs_ucms_get_the_official_thresholds_unless_asked(run, truths):
    for name in truths:
        hws.write_ucm("one.mat", tree_of(name, "area"))
        Path("ucms").mkdir(exist_ok=True)
        savemat(f"ucms/{name}.mat", {"ucm2": loadmat("one.mat")["ucm2"] * 2**12})
    assert "--thresholds log" in run(f"{EVALUATE} --ucm ucms").err
    assert summary()["settings"]["thresholds"] == "official"
    assert run(f"{EVALUATE} --ucm ucms --thresholds log").status == 0
    ois = summary()["results"]["ucm"]["ois"]
    assert run(f"{AREA} --gradient rgb").status == 0
    assert summary()["results"]["area"]["ois"] == pytest.approx(ois)


def test_several_data_sets_are_pooled_each_by_its_own_rules(run, truths, rng):
    band = ndimage.binary_dilation(truths["b"], iterations=2)
    save("cut/data_GT/b.png", 50 * band[..., None] + rng.integers(0, 160, (30, 40, 3)))
    save("cut/boundary_GT/b.png", 128 * band + 127 * truths["b"])
    options, alone = "--workers 1 --hierarchy area --gradient rgb", {}
    for name in "set", "cut":
        assert run(f"evaluate {name} -o {name}-out {options} --measure objects").status == 0
        curves = json.loads(Path(f"{name}-out/curves.json").read_text())["curves"]
        alone[name] = np.ravel(list(curves["area"]["object_f"].values()))
    assert run(f"evaluate set cut set/ -o out {options}").status == 0
    assert summary()["images"] == ["set/=a", "set/b", "set/c", "cut/b"]
    pooled = summary()["results"]["area"]["odm"]
    assert pooled == pytest.approx(np.median(np.concatenate(list(alone.values()))), abs=1e-6)
    assert summary()["by_dataset"] == {name: summary(f"{name}-out")["results"] for name in alone}
    assert Path("out/report-files/cut-scores.tex").exists()

    markers = truth_markers(truths["b"], "Er-Er")
    save("strokes/b.png", markers)
    line = f"evaluate set cut -o out {options} --scribbles strokes"
    assert "Several data sets have an image b" in run(line).err
    for name in alone:
        save(f"strokes/{name}/b.png", markers)
    assert run(line).status == 0
    assert summary()["images"] == ["set/b", "cut/b"]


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


def test_objects_are_scored_from_made_markers_and_from_scribbles(run, truths):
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


def test_a_changed_model_file_changes_the_digest_of_the_inputs():
    plan = make_plan(Request(Path("set"), settings=Settings(sed_model="model.yml")))
    digests = set()
    for content in "old", "new":
        Path("model.yml").write_text(content)
        digests.add(store.inputs_digest(plan.images["set"][0]))
    assert len(digests) == 2


def test_a_cluster_that_loses_a_worker_gives_the_local_scores(run, cluster, mine, monkeypatch):
    address, workers = cluster
    own = "--hierarchy qfz --hierarchy mine:size --hierarchy mine:whole"
    for copy in range(9):
        for kind in "images", "labels":
            save(f"set/{kind}/{copy}.png", np.roll(Image.open(f"set/{kind}/b.png"), copy, axis=0))
    assert run(f"{AREA} {own}").status == 0
    add = store.Store.add
    monkeypatch.setattr(store.Store, "add", lambda *args: (workers[0].kill(), add(*args)))
    line = f"evaluate set -o far --hierarchy area {own} --scheduler {address}"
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
    assert page.count("<figure><svg") == 6
    assert f"out: QFZ: ODS {summary()['results']['qfz']['ods']:.3f}" in page
    assert "$x^$ &amp;" in page
    assert "<i>" not in page
    assert not re.search(r'(src|href)="[^#]', page)

    files = Path("report-files")
    assert len(list(files.glob("*.svg"))) == len(list(files.glob("*.pdf"))) == 6
    assert all(pdf.read_bytes().startswith(b"%PDF") for pdf in files.glob("*.pdf"))
    own = sorted(files.glob("images/*.svg"))
    assert len(own) == page.count('<div class="image"><svg') == 3
    for picture in files / "boundaries.svg", own[0]:
        assert any("$x^$ &" in text for text in ElementTree.parse(picture).getroot().itertext())
        assert all(entries.COLOURS[place] in picture.read_text("utf-8") for place in (0, 2))
    with (files / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))
    ods = summary()["results"]["qfz"]["ods"]
    assert (first["hierarchy"], float(first["ods"])) == ("out: QFZ", ods)
    latex = (files / "scores.tex").read_text()
    assert r"\$x\textasciicircum{}\$ \&" in latex and f"{ods:.3f}" in latex


def test_files_beside_the_page_replace_only_their_own(run):
    assert run(AREA).status == 0
    Path("out/report-files/notes.txt").write_text("my own")
    assert run(f"{AREA} --measure boundaries --limit 1").status == 0
    left = {path.name for path in Path("out/report-files").rglob("[!.]*.*")}
    assert left == {"notes.txt", "scores.csv", "scores.tex", "-a.svg"}
    Path("out/report-files/region-scores.csv").write_text("my own")
    assert "not from a report" in run(AREA).err
    assert Path("out/report-files/region-scores.csv").read_text() == "my own"


def test_each_images_curves_are_its_own(run, truths):
    assert run(f"{AREA} --gradient rgb").status == 0
    curves = json.loads(Path("out/curves.json").read_text())["curves"]["area"]
    own = hws.fragmentation(tree_of("c", "area"), truths["c"]).foc
    assert curves["image_foc"][2] == pytest.approx(own, abs=1e-6)
    # The second plot's first line is the FOC, in steps from its first point.
    line = re.findall(r'd="M([^"]*l[^"]*)"', Path("out/report-files/images/c.svg").read_text())[1]
    points = np.reshape(re.findall(r"-?\d+", line), (-1, 2)).astype(int).cumsum(axis=0)
    assert points[:, 1] / points[:, 1].min() == pytest.approx(own / own.max(), abs=0.005)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate set/images -o out", "Expected BSDS500"),
        (f"{EVALUATE} --gradient lab --contours set", "only one of"),
        (f"{AREA} --ucm set", "--hierarchy does not apply"),
        (f"{EVALUATE} --ucm set", "No file in"),
        (f"{EVALUATE} --hierarchy best", "Choose from"),
        (f"{EVALUATE} --thresholds fine", "Choose from"),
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


def test_a_report_marks_the_annotators_own_point(run):
    make_bsds(Path("bsds"))
    assert run("evaluate bsds -o out --workers 1 --ucm bsds/ucm2 --measure boundaries").status == 0
    precision, recall = json.loads(Path("out/curves.json").read_text())["curves"]["ucm"][
        "annotators"
    ]
    f = 2 * precision * recall / (precision + recall)
    assert 0.5 < f < 1 and f"each other: F {f:.3f}" in Path("out/report.html").read_text("utf-8")


def test_a_report_sets_both_methods_clicks_side_by_side(run):
    line = f"{EVALUATE} --measure clicks --method refined --method algorithm1"
    assert run(line).status == 0
    assert list(summary()["results"]) == ["parents/refined", "parents/algorithm1"]
    assert "Objects from clicks" in Path("out/report.html").read_text()
    assert "a run of its own" in run(f"{line} --measure regions").err


def test_each_series_of_a_file_is_an_image(run, truths):
    def save_series(path, arrays):
        with tifffile.TiffWriter(path, ome=True) as file:
            for array in arrays:
                file.write(array)

    images = [np.array(Image.open(f"set/images/{name}.png")) for name in "bc"]
    for stem in "both", "one", "wrong":
        save_series(f"set/images/{stem}.ome.tif", images)
    save_series("set/labels/both.ome.tif", [truths[name].astype(np.uint8) for name in "bc"])
    save("set/labels/one-s1.png", truths["c"])
    save("set/labels/wrong.png", truths["b"])
    done = run(f"{AREA} --gradient rgb --measure regions")
    assert done.status == 0 and done.err.count("has no partner") == 4
    assert "one.ome.tif (series 0) has no partner" in done.err
    with Path("out/images.csv").open(encoding="utf-8-sig") as file:
        rows = {name: scores for name, *scores in csv.reader(file)}
    assert rows["both-s0"] == rows["b"] != rows["c"] == rows["both-s1"] == rows["one-s1"]
