"""One HTML file for one run or several. It loads nothing, so it opens offline."""

import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from napari_hws.core.errors import InputError
from napari_hws.evaluation.measures import MEASURES
from napari_hws.evaluation.sweep import SWEPT_MEASURES
from napari_hws.io.atomic import atomic_write
from napari_hws.pipeline.benchmark.run import CURVES, SUMMARY
from napari_hws.pipeline.benchmark.store import digest

#: The scores that sum a run up, with their titles and meanings.
HEADLINES = {
    "ods": ("ODS", "Boundary F with one threshold for all images."),
    "ois": ("OIS", "Boundary F with each image's best threshold."),
    "ap": ("AP", "The area under the precision-recall curve of boundaries."),
    "auc_foc": ("AUC-FOC", "Mean BCE of the optimal cuts, up to twice the true number of regions."),
    "auc_fhc": ("AUC-FHC", "The same for horizontal cuts."),
    "odm": ("ODM", "The median F-measure of the objects, over images and markers."),
    "f_mean": ("Mean F", "The mean F-measure of the objects, over images and markers."),
    "iou_1": ("1 click", "The mean IoU of the objects after one click."),
    "iou_3": ("3 clicks", "The same after three."),
    "iou_5": ("5 clicks", "The same after five."),
    "setbacks": ("Setbacks", "The share of corrections that cost over 0.1 of IoU."),
}
_REGION_COLUMNS = {
    f"{name}_{scale}": (f"{title} {scale.upper()}", MEASURES[name].summary)
    for name in SWEPT_MEASURES
    for title in [name.upper() if len(name) < 4 else name.title()]
    for scale in ("ods", "ois")
}

_START = '<!DOCTYPE html>\n<html lang="en"><head><meta name="generator" content="napari-hws">'
_HEAD = """<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>napari-hws evaluation</title><style>
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff; max-width: 1120px;
       margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc }
table { border-collapse: collapse; margin: 1em 0; display: block; overflow-x: auto }
th, td { padding: .25em .7em; border-bottom: 1px solid #e4e4e4; text-align: left }
.scores :is(td, th):not(:first-child) { text-align: right; font-variant-numeric: tabular-nums }
figure { display: inline-table; margin: .8em 1.5em .8em 0; vertical-align: top }
figcaption { display: table-caption; caption-side: bottom }
figcaption, .hint { color: #555; font-size: 13px }
.failed { color: #a00 }
</style></head><body><h1>napari-hws evaluation</h1>"""


@dataclass(frozen=True)
class _Saved:
    """A run, as read from its folder."""

    name: str
    summary: dict[str, Any]
    curves: dict[str, Any]


def write_report(folders: Sequence[Path], path: Path) -> None:
    """Report on the runs in these folders. Runs on the same images are set side by side."""
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(_START.encode())):
        raise InputError(f"{path} exists and is not a report, so it is not replaced.")
    unique = list(dict.fromkeys(folder.resolve() for folder in folders))
    parents = zip(*(folder.parent.parts for folder in unique), strict=False)
    above = list(itertools.takewhile(lambda names: len(set(names)) == 1, parents))
    groups: dict[str, list[_Saved]] = {}
    for folder in unique:
        run = _read(folder, "/".join(folder.parts[len(above) :]))
        groups.setdefault(digest([run.summary["layout"], run.summary["images"]]), []).append(run)
    page = "\n".join([_START, _HEAD, *map(_section, groups.values()), "</body></html>\n"])
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _read(folder: Path, name: str) -> _Saved:
    try:
        summary, curves = (json.loads((folder / file).read_bytes()) for file in (SUMMARY, CURVES))
        if curves["results"] == digest(summary["results"]):
            return _Saved(name, summary, curves["curves"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(
        f"{folder} does not hold the {SUMMARY} and {CURVES} of one finished run. "
        "Give the folder that followed -o in napari-hws evaluate, or run that again."
    )


def _section(runs: Sequence[_Saved]) -> str:
    from napari_hws.pipeline.benchmark.figures import COLOURS, Entry, draw_figures

    first, several = runs[0].summary, len(runs) > 1
    by_run = {
        run.name: [
            Entry(f"{run.name}: {name}" if several else name, scores, run.curves[name])
            for name, scores in run.summary["results"].items()
        ]
        for run in runs
    }
    entries = [entry for some in by_run.values() for entry in some]
    results = {entry.name: entry.scores for entry in entries}
    title = " ".join(filter(None, [_dataset_name(first), first["settings"]["split"]]))
    parts = [f"<h2>{escape(title)}, {len(first['images'])} images</h2>"]
    parts += [
        f'<p class="failed">Left out of {escape(run.name)}: {escape(f"{image}: {error}")}</p>'
        for run in runs
        for image, error in run.summary["failed"].items()
    ]
    parts += [_scores(results, columns) for columns in (_headlines(results), _REGION_COLUMNS)]
    parts.append('<p class="hint">The best is bold. Point at a heading for its meaning.</p>')
    room = len(COLOURS)
    for heading, some in ({"": entries} if len(entries) <= room else by_run).items():
        parts.append(f"<h3>{escape(heading)}</h3>" if heading and several else "")
        parts += [
            f"<figure>{svg}<figcaption>{caption}</figcaption></figure>"
            for start in range(0, len(some), room)
            for svg, caption in draw_figures(some[start : start + room])
        ]
    return "\n".join([*parts, "<h3>Settings</h3>", _settings(runs)])


def _dataset_name(summary: Mapping[str, Any]) -> str:
    return Path(summary["settings"]["dataset"]).name or summary["layout"]


def _headlines(results: Mapping[str, Mapping[str, float]]) -> dict[str, tuple[str, str]]:
    """HEADLINES, and the median for each set of markers."""
    return HEADLINES | {
        key: (key.partition("/")[2], "The median F-measure with these markers.")
        for scores in results.values()
        for key in scores
        if key.startswith("f_median/")
    }


def _scores(
    results: Mapping[str, Mapping[str, float]], columns: Mapping[str, tuple[str, str]]
) -> str:
    best = {
        key: (min if key.startswith(("vi_", "setbacks")) else max)(values)
        for key in columns
        if (values := [scores[key] for scores in results.values() if key in scores])
    }

    def cell(scores: Mapping[str, float], key: str) -> str:
        text = f"{scores[key]:.3f}" if key in scores else ""
        return f"<b>{text}</b>" if len(results) > 1 and text == f"{best[key]:.3f}" else text

    head = "".join(
        f'<th title="{escape(columns[k][1])}">{escape(columns[k][0])}</th>' for k in best
    )
    rows = [
        _row([escape(name), *(cell(scores, key) for key in best)])
        for name, scores in results.items()
        if scores.keys() & best
    ]
    return f'<table class="scores"><tr><th></th>{head}</tr>{"".join(rows)}</table>' if best else ""


def _settings(runs: Sequence[_Saved]) -> str:
    def text(value: object) -> str:
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    rows = []
    for run in runs:
        values = {"version": run.summary["version"], **run.summary["settings"]}
        lines = [
            f"{key}: {text(value)}" for key, value in values.items() if value not in (None, [])
        ]
        lines += run.summary["notes"]
        rows.append(_row([escape(run.name), "<br>".join(map(escape, lines))]))
    return f"<table>{''.join(rows)}</table>"


def _row(cells: Iterable[str]) -> str:
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
