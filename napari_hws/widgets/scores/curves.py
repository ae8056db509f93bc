"""The hierarchies' curves and their ranking."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMenu, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.batch.benchmark.entries import COLOURS
from napari_hws.evaluation.measures import MEASURES
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.io.writers.tables import write_csv
from napari_hws.widgets.controls.buttons import button, menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, ask_to_save, column, plain_label, row
from napari_hws.widgets.scores.assessment import PLOTS, Assessment, PlotKind, ScoredCut
from napari_hws.widgets.scores.candidates import Candidate, candidates_of
from napari_hws.widgets.scores.cut_panel import CutPanelDialog
from napari_hws.widgets.scores.plot_window import PlotWindow
from napari_hws.widgets.scores.plots import Axes, Curve, Plot
from napari_hws.widgets.scores.ranking import Ranking, RankingRow


class CurvesPanel(QWidget):
    """Builds and assesses the hierarchies only while it is wanted, since that takes a while."""

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._dock, self._workspace, self._truth = dock, dock.workspace, dock.workspace.truth
        self._is_wanted = self._is_put_off = False
        self._candidates: dict[str, Candidate] = {}
        self._done: dict[Any, Assessment] = {}  # by blueprint
        self._ticks: dict[str, bool] = {}
        self.kind = Choice("Plot", "What the plot shows.")
        self.kind.offer_kinds(PLOTS, "bce")
        self.plot = Plot(dock.viewer.theme)
        self.legend = plain_label()
        self.ranking = Ranking()
        self.go_on = button("Score the rest", "Start the stopped work again.", self._restart)
        self.best = button(
            "Show the best cut",
            "Show the cut of the ticked hierarchies that scores best against the ticked truths.",
            dock.guarded(self._show_best),
        )
        tip = "Save the plot, the table, or a figure of cuts beside the truth."
        self.export = menu_button("Export", tip, self._offer_exports)
        self.export.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.enlarge = button(
            "Enlarge", "Move the plot to a window of its own, or back.", dock.guarded(self._resize)
        )
        top, buttons = row(self.kind.native, self.export), row(self.best, self.enlarge)
        self._content = column(top, self.plot, self.legend, buttons, self.ranking, self.go_on)
        self.large: PlotWindow | None = None
        self._bring_back = button("Bring the plot back", "Close its window.", self.shrink)
        self._bring_back.hide()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(2, 6, 2, 2)
        self._layout.addWidget(self._bring_back, 0, Qt.AlignmentFlag.AlignTop)
        self._layout.addWidget(self._content, 1)

        self.kind.changed.connect(dock.guarded(self._update))
        self.ranking.itemChanged.connect(dock.guarded(self._on_tick))
        self.plot.picked.connect(self._show_cut)
        dock.listen(dock.viewer.events.theme, lambda event: self.plot.set_theme(event.value))
        dock.listen(self._workspace.jobs.changed, self._offer_to_go_on)
        workspace = self._workspace
        for signal in (
            self._truth.changed,
            workspace.events.hierarchy_ready,
            workspace.layers_changed,
        ):
            dock.listen(signal, self._update)

    @property
    def assessments(self) -> dict[str, Assessment]:
        """The finished ones, by the hierarchy's name."""
        blueprints = {key: candidate.blueprint for key, candidate in self._candidates.items()}
        return {
            key: self._done[blueprint]
            for key, blueprint in blueprints.items()
            if blueprint in self._done
        }

    def set_wanted(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self._update()

    def shrink(self) -> None:
        """Bring the plot back from its own window, if it is there."""
        if self.large is not None:
            self.large.reject()

    def export_table(self, path: Path) -> None:
        kind = PLOTS[self.kind.value]
        scored = [row for row in self.ranking.rows if row.scores]
        measure = "bce" if kind.is_error else kind.measure
        shared = {"image": self._workspace.image_name, "measure": measure}
        write_csv(
            path,
            (
                {"rank": rank, "hierarchy": row.title}
                | dict(zip(kind.columns, row.scores, strict=True))
                | shared
                for rank, row in enumerate(scored, start=1)
            ),
        )
        self._workspace.status.say(f"Saved the table as {path.name}.")

    def paintEvent(self, _event: Any) -> None:
        if self._is_put_off:
            self._is_put_off = False
            self._workspace.jobs.later(self._update)

    def _update(self) -> None:
        """Drop what is out of date, and start on what is missing."""
        picture = self._workspace.picture
        is_flat = picture is None or picture.ndim == 2
        kinds = {name: kind for name, kind in PLOTS.items() if is_flat or not kind.is_boundary}
        self.kind.offer_kinds(kinds, self.kind.value if self.kind.value in kinds else "bce")
        truth, kind = self._truth.ready, PLOTS[self.kind.value]
        self._candidates = candidates_of(self._workspace)
        blueprints = [candidate.blueprint for candidate in self._candidates.values()]
        n_done = len(self._done)
        self._done = {
            blueprint: done
            for blueprint, done in self._done.items()
            if blueprint in blueprints and done.truth is truth and done.kind is kind
        }
        self._dock.cancel("curves")
        if len(self._done) < n_done:  # the cut that is sought may be of what has gone
            self._dock.cancel("cut")
        missing = [one for one in self._candidates.values() if one.blueprint not in self._done]
        # The working hierarchy goes first, since the other docks wait for it.
        is_wanted = self._is_wanted or self.large is not None
        is_due = missing and is_wanted and self._workspace.hierarchy is not None
        self._is_put_off = bool(is_due) and self._dock.can_wait
        if is_due and truth is not None and not self._is_put_off:
            self._dock.run("curves", partial(_assess, missing, truth, kind), self._take, "Scoring")
        self._show()

    def _take(self, result: tuple[Any, Assessment]) -> None:
        self._done[result[0]] = result[1]
        self._show()

    def _on_tick(self) -> None:
        self._ticks.update(self.ranking.ticks())
        self._show()

    def _show(self) -> None:
        kind, done = PLOTS[self.kind.value], self.assessments
        rows, curves = [], []
        for (key, candidate), colour in zip(self._candidates.items(), cycle(COLOURS), strict=False):
            rows.append(RankingRow(key, candidate.title, colour, self._ticks.get(key, True)))
            if (one := done.get(key)) is None:
                continue
            rows[-1] = rows[-1]._replace(scores=one.scores)
            if rows[-1].ticked:
                name = f"{candidate.title}, {kind.best}"
                curves.append(Curve((key, True), name, one.x, one.best, colour))
            if rows[-1].ticked and kind.own:
                name = f"{candidate.title}, {kind.own}"
                curves.append(Curve((key, False), name, one.x, one.own, colour, True))
        self.ranking.show_rows(rows, kind.columns.values())
        axes = Axes(kind.x_title, kind.y_title, log_x=kind.is_error, equal_f=kind.is_boundary)
        self.plot.show_curves(curves, axes)
        lines = f"Solid: {kind.best}. Dashed: {kind.own}." if kind.own else "Grey lines: equal F."
        self.legend.setText(f"{lines} Click to see a cut.")
        self.export.setEnabled(bool(done))
        self.best.setEnabled(bool(curves))
        self.best.setVisible(not kind.is_error)  # there, more regions are always better
        self._offer_to_go_on()

    def _offer_to_go_on(self) -> None:
        unfinished = self._truth.ready is None or len(self.assessments) < len(self._candidates)
        self.go_on.setVisible(unfinished and self._workspace.jobs.shown is None)

    def _restart(self) -> None:
        self._dock.work.resume()
        self._truth.resume()
        self._update()

    def _resize(self) -> None:
        if self.large is not None:
            self.shrink()
            return
        self.large = PlotWindow(self._dock, "Hierarchies against the ground truth", self._content)
        self.large.finished.connect(self._take_back)
        self.enlarge.setText("Shrink")
        self._bring_back.show()
        self.large.show()

    def _take_back(self) -> None:
        assert self.large is not None
        self._layout.addWidget(self._content, 1)
        self.large.deleteLater()
        self.large = None
        self.enlarge.setText("Enlarge")
        self._bring_back.hide()

    def _show_best(self) -> None:
        solid = [curve for curve in self.plot.curves if curve.key[1]]
        ticked = [(curve, self.assessments[curve.key[0]]) for curve in solid]

        def find() -> tuple[ScoredCut, Curve]:
            found = ((assessment.best_cut(), curve) for curve, assessment in ticked)
            return max(found, key=lambda pair: pair[0].score)

        def take(best: tuple[ScoredCut, Curve]) -> None:
            self.plot.mark(best[1], best[0].point)
            self._take_cut(best[0])

        self._dock.run("cut", find, take, "Finding the best cut")

    def _show_cut(self, curve: Curve, index: int) -> None:
        key, best = curve.key
        find = partial(self.assessments[key].cut_at, index, best=best)
        self._dock.run("cut", find, self._take_cut, "Finding the cut")

    def _take_cut(self, found: ScoredCut) -> None:
        kind, count = PLOTS[self.kind.value], len(self._truth.layers)
        name = kind.y_title if kind.is_error else MEASURES[kind.measure].title
        value = max(1 - found.score, 0) if kind.is_error else found.score
        whose = f" for {count} annotators" * (count > 1)
        self._workspace.work.set_cut(found.cut)
        self._workspace.status.say(f"Showing {found.cut.caption}. {name}: {value:.3f}{whose}.")

    def _offer_exports(self, menu: QMenu) -> None:
        guarded = self._dock.guarded
        menu.addAction("Plot as PNG or SVG...", guarded(self._ask_plot))
        menu.addAction("Table as CSV...", guarded(self._ask_table))
        menu.addAction("Truth, merging sequence and optimal cut...", guarded(self._ask_panel))

    def _ask_panel(self) -> None:
        ranked = [self.assessments[row.key] for row in self.ranking.rows if row.scores]
        CutPanelDialog(self._dock, ranked).open()

    def _ask_plot(self) -> None:
        if path := ask_to_save(self, "Export the plot", "curves.png", "Pictures (*.png *.svg)"):
            self.plot.save(path)
            self._workspace.status.say(f"Saved the plot as {path.name}.")

    def _ask_table(self) -> None:
        if path := ask_to_save(self, "Export the table", "ranks.csv", "CSV (*.csv)"):
            self.export_table(path)


def _assess(
    candidates: list[Candidate], truth: GroundTruth, kind: PlotKind
) -> Iterator[tuple[Any, Assessment]]:
    for candidate in candidates:
        yield candidate.blueprint, kind.assessment(candidate.title, candidate.build(), truth, kind)
