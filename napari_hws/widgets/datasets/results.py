"""A finished run: its curves, its table by image, and the image behind each score."""

from functools import partial
from html import escape
from pathlib import Path

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_hws.annotation.annotation import Annotation
from napari_hws.batch.benchmark.entries import COLOURS, coloured, entries_of
from napari_hws.batch.benchmark.replay import is_same_score, replay
from napari_hws.batch.benchmark.saved import SavedRun
from napari_hws.core.errors import InputError
from napari_hws.core.words import plural
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, confirm, labelled, lay_out, plain_label
from napari_hws.widgets.datasets.measures import Line, RunMeasure, measures_of, plot_of
from napari_hws.widgets.datasets.table import ScoreTable
from napari_hws.widgets.figures.line_plot import Curve, Plot
from napari_hws.widgets.workspace.dataset_work import Listing, ReadCase

_OLD_RUN = "This run lists no scores by image. Repeat it to get them."

_BOUNDARIES_TIP = (
    "<p>A triangle marks a curve's best F (ODS), and the star each annotator against the others. "
    "Grey lines join points of equal F.</p>"
)


class RunResults(QWidget):
    """Shown once a run is open."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace = dock, dock.workspace
        self.run: SavedRun | None = None
        self._lines: list[Line] = []
        self._measures: dict[str, RunMeasure] = {}
        self._allowed: set[str] = set()  # the user's functions that the window may run
        self._awaits_cut: Annotation | None = None  # until its hierarchy is ready
        self.heading, self.notes = plain_label(), plain_label()
        self.heading.setStyleSheet("font-weight: bold; margin-top: 6px;")
        self.measure = Choice("Measure", "The score in the plot and in the table.")
        self.plot, self.table = Plot(dock.viewer.theme), ScoreTable()
        layout = lay_out(QVBoxLayout(self), self.heading, self.notes)
        layout.addWidget(labelled(Measure=self.measure.native))
        layout.addWidget(self.table, 1)  # it comes first, to stay in sight above another dock
        layout.addWidget(self.plot, 1)
        self.hide()

        self.measure.changed.connect(dock.guarded(self._show_measure))
        self.table.chosen.connect(lambda *score: dock.guarded(partial(self._open, *score))())
        self.plot.picked.connect(self._on_pick)
        dock.listen(dock.viewer.events.theme, lambda event: self.plot.set_theme(event.value))
        dock.listen(self._workspace.events.hierarchy_ready, self._show_cut)
        dock.listen(self._workspace.dataset.changed, self._on_step)

    def show_run(self, run: SavedRun) -> None:
        summary = run.summary
        if not summary["results"]:
            image, error = next(iter(summary["failed"].items()), ("", ""))
            raise InputError(f"No image of the run {run.name} could be scored. {image}: {error}")
        entries = entries_of(summary, run.curves, "")
        groups = (entries[at : at + len(COLOURS)] for at in range(0, len(entries), len(COLOURS)))
        pairs = zip(
            summary["results"], (one for some in groups for one in coloured(some)), strict=True
        )
        self.run, self._lines = run, [Line(key, *pair) for key, pair in pairs]
        self._measures, self._allowed = measures_of(run), set()
        count = plural(len(summary["images"]), "image")
        self.heading.setText(f"Run {run.name}: {run.title}, {count}")
        notes = [*summary["notes"]] if run.images else [_OLD_RUN]
        if failed := summary["failed"]:
            notes.insert(0, f"The scores leave out {plural(len(failed), 'image')} that failed.")
        self.notes.setText(notes[0] + (" ..." if notes[1:] else "") if notes else "")
        self.notes.setToolTip("".join(f"<p>{escape(note)}</p>" for note in notes))
        self.notes.setVisible(bool(notes))
        self.measure.offer_kinds(self._measures, next(iter(self._measures)))
        self._show_measure()
        self.show()

    def _show_measure(self) -> None:
        assert self.run is not None
        shown = self.run, self._lines, self.measure.value, self._measures[self.measure.value]
        self.plot.show_curves(*plot_of(*shown))
        self.table.show_scores(*shown)
        if self.plot.axes.equal_f:
            self.plot.setToolTip(_BOUNDARIES_TIP)
        else:
            can_pick = any(curve.key for curve in self.plot.curves)
            self.plot.setToolTip("Click a point to see its image." if can_pick else "")

    def _on_pick(self, curve: Curve, index: int) -> None:
        key, images = curve.key
        self.table.select(images[index], key)
        self.table.chosen.emit(images[index], key)

    def _on_step(self) -> None:
        """No score is in sight once the user has stepped on."""
        shown = self._workspace.dataset.in_sight
        if shown is None or not shown.is_of_run:
            self.table.clearSelection()

    def _open(self, image: str, key: str | None) -> None:
        """Show an image as a line of the run had it. A click on its name takes the sorted line."""
        run, work, name = self.run, self._workspace.dataset, self.measure.value
        assert run is not None
        if problem := run.summary["failed"].get(image):
            raise InputError(f"{image} could not be scored. {problem}")
        if key is None:
            key = self._lines[max(self.table.content.order[0] - 1, 0)].key
            self.table.select(image, key)
        if not self._may_run(run.functions_of(key)):
            return
        title = next(line.entry.name for line in self._lines if line.key == key)
        elsewhere = work.listing.dataset.folder if work.listing else None
        read = partial(_read_scored, run, image, key, title, name, self._measures[name], elsewhere)
        self._dock.drop_sample()
        work.show_from(read, self._on_shown)

    def _may_run(self, functions: list[str]) -> bool:
        """A run may come from someone else, so its code is run only if the user agrees."""
        if new := set(functions) - self._allowed:
            question = f"To show this hierarchy, run the Python code {' and '.join(sorted(new))}?"
            if not confirm(self, "The run names a function", question):
                return False
        self._allowed |= new
        return True

    def _on_shown(self, found: ReadCase) -> None:
        self._awaits_cut = self._workspace.work if found.work.cut_at else None

    def _show_cut(self) -> None:
        work, self._awaits_cut = self._awaits_cut, None
        if work is not None and work is self._workspace.annotation:
            work.cut_at()


def _read_scored(
    run: SavedRun,
    image: str,
    key: str,
    title: str,
    name: str,
    measure: RunMeasure,
    elsewhere: Path | None,
) -> ReadCase:
    """Read an image of a run, and give it the work that had one of its scores."""
    dataset, files = run.find(image, elsewhere)
    found, scores = (
        ReadCase.read(Listing.of(dataset), files.case, Settings()),
        run.images[image].scores[key],
    )
    again = replay(found.work.source, files, run.variant(key), title, name, scores)
    found.work, found.picture, found.is_of_run = (
        again.work,
        (again.work.source, again.picture),
        True,
    )
    if files.ignore is not None:
        found.ignore = (files.ignore,)
    if files.ucm is not None and list(files.ucm) == found.listing.ucms.get(files.case.name):
        found.ucm = again.work.imported  # it is the data set's own, so it is listed once
    text = f"{image}, {title}: {measure.title} {scores[name]:.3f}"
    if name.startswith("iou_"):
        found.news = f"{text}. The run keeps no clicks."
    elif again.score is None:
        found.news = f"{text}. That is a mean, which no single cut gives."
    elif not is_same_score(name, scores[name], again.score):
        found.problem = (
            f"{text} in the run, but {again.score:.3f} now. The program or the hierarchy's "
            "function has changed, so repeat the run."
        )
    elif f"{again.score:.3f}" != f"{scores[name]:.3f}":
        found.news = f"{text}. Matched by itself, as in Scores, this cut has {again.score:.3f}."
    else:
        found.news = f"{text}, with this {'cut' if again.work.cut_at else 'object'}."
    return found
