"""One HTML file for one run or several. It loads nothing, so it opens offline."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from napari_hws.batch.benchmark.entries import COLOURS, Entry, coloured, entries_of
from napari_hws.batch.benchmark.image_curves import draw_image
from napari_hws.batch.benchmark.report_files import ReportFiles
from napari_hws.batch.benchmark.saved import SavedRun, read_run
from napari_hws.batch.benchmark.store import digest
from napari_hws.batch.benchmark.tables import REGION_COLUMNS, Rows, Table, headlines, html_row
from napari_hws.core.errors import InputError
from napari_hws.core.words import plural
from napari_hws.io.atomic import atomic_write
from napari_hws.io.naming import n_shared_folders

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
.file { color: #777; font: 12px ui-monospace, monospace; margin: .2em 0 }
.image { content-visibility: auto; contain-intrinsic-size: auto 270px; margin: .8em 0 }
svg { max-width: 100%; height: auto }
summary { cursor: pointer }
table:has(+ .file) { margin-bottom: 0 }
.failed { color: #a00 }
</style></head><body><h1>napari-hws evaluation</h1>"""


def write_report(folders: Sequence[Path], path: Path) -> None:
    """Report on the runs in these folders. Runs on the same images are set side by side.

    The figures and tables also go to a folder beside the report, as in report-files.
    """
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(_START.encode())):
        raise InputError(f"{path} exists and is not a report, so it is not replaced.")
    unique = list(dict.fromkeys(folder.resolve() for folder in folders))
    shared = n_shared_folders(unique)
    groups: dict[str, list[SavedRun]] = {}
    for folder in unique:
        run = read_run(folder, "/".join(folder.parts[shared:]))
        groups.setdefault(digest([run.summary["layout"], run.summary["images"]]), []).append(run)
    files = ReportFiles(path)
    sections = [
        part
        for runs in groups.values()
        for part in _section(runs, files, is_alone=len(groups) == 1)
    ]
    page = "\n".join([_START, _HEAD, *sections, "</body></html>\n"])
    files.write()
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _section(runs: Sequence[SavedRun], files: ReportFiles, is_alone: bool) -> Iterator[str]:
    """The part of the page for runs on the same images."""
    first, several = runs[0].summary, len(runs) > 1
    by_run = {
        run.name: entries_of(run.summary, run.curves, f"{run.name}: " if several else "")
        for run in runs
    }
    entries = [entry for some in by_run.values() for entry in some]
    title, count = runs[0].title, len(first["images"])
    prefix = "" if is_alone else f"{title.replace('/', '-')}-"
    yield f"<h2>{escape(title)}, {plural(count, 'image')}</h2>"
    for run in runs:
        for image, error in run.summary["failed"].items():
            yield f'<p class="failed">Left out of {escape(f"{run.name}: {image}: {error}")}</p>'
    yield '<p class="hint">The best is bold. Point at a heading for its meaning.</p>'
    yield from _tables([(entry.name, entry.scores) for entry in entries], files, prefix)
    for dataset in first.get("by_dataset", ()):
        rows = [
            (entry.name, scores)
            for run in runs
            for results in [run.summary.get("by_dataset", {}).get(dataset, {})]
            for entry, scores in zip(by_run[run.name], results.values(), strict=False)
        ]
        yield f"<h3>Only {escape(dataset)}</h3>"
        yield from _tables(rows, files, f"{prefix}{dataset.replace('/', '-')}-")
    for heading, some in ({"": entries} if len(entries) <= len(COLOURS) else by_run).items():
        yield f"<h3>{escape(heading if heading and several else 'Figures')}</h3>"
        for start in range(0, len(some), len(COLOURS)):
            yield from _figures(some[start : start + len(COLOURS)], first["images"], files, prefix)
    yield f"<h3>Settings</h3>{_settings(runs)}"


def _tables(rows: Rows, files: ReportFiles, prefix: str) -> Iterator[str]:
    for name, columns in ("scores", headlines(rows)), ("region-scores", REGION_COLUMNS):
        if (table := Table.of(columns, rows)).rows:
            yield table.html() + _file_note(files.add(prefix + name, csv=table, tex=table.latex()))


def _figures(
    entries: Sequence[Entry], images: Sequence[str], files: ReportFiles, prefix: str
) -> Iterator[str]:
    from napari_hws.batch.benchmark.figures import draw_figures

    lines = coloured(entries)
    for name, caption, svg, pdf in draw_figures(lines):
        where = _file_note(files.add(prefix + name, svg=svg, pdf=pdf))
        yield f"<figure>{svg}<figcaption>{caption}{where}</figcaption></figure>"
    pictures = {name: draw_image(lines, index, name) for index, name in enumerate(images)}
    own = [
        f'<div class="image">{one}{_file_note(files.add(f"{prefix}images/{name}", svg=one))}</div>'
        for name, one in pictures.items()
        if one
    ]
    if own:
        yield f"<details><summary>The curves of each image</summary>{''.join(own)}</details>"


def _file_note(path: str) -> str:
    return f'<p class="file">{escape(path)}</p>'


def _settings(runs: Sequence[SavedRun]) -> str:
    def text(value: object) -> str:
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    rows = []
    for run in runs:
        values = {"version": run.summary["version"], **run.summary["settings"]}
        lines = [
            f"{key}: {text(value)}" for key, value in values.items() if value not in (None, [])
        ]
        lines += run.summary["notes"]
        rows.append(html_row([escape(run.name), "<br>".join(map(escape, lines))]))
    return f"<table>{''.join(rows)}</table>"
