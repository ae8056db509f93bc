"""The hierarchies' curves and their ranking."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from qtpy.QtWidgets import QMenu, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from napari_hws.core.hierarchies.build import HIERARCHIES, PAPER_HIERARCHIES
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.evaluation.truth import GroundTruth
from napari_hws.io.tables import write_csv
from napari_hws.pipeline.stages import tree_settings
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, ask_to_save, button, row
from napari_hws.widgets.controls.plots import COLOURS, Curve, Plot
from napari_hws.widgets.controls.status_line import plain_label
from napari_hws.widgets.scores.assessment import PLOTS, Assessment, PlotKind, assess
from napari_hws.widgets.scores.ranking import Ranking, RankingRow
from napari_hws.widgets.scores.truth_form import TruthForm
from napari_hws.widgets.viewer.mat_files import hierarchy_in
from napari_hws.widgets.viewer.workspace import Workspace


class Entrant(NamedTuple):
    """A hierarchy to assess. An equal `blueprint` gives the same hierarchy."""

    title: str
    blueprint: Any
    build: Callable[[], Hierarchy]


class CurvesPanel(QWidget):
    """Builds and assesses the hierarchies only while it is wanted, since that takes a while."""

    def __init__(self, dock: Dock, truth: TruthForm) -> None:
        super().__init__()
        self._dock, self._workspace, self._truth = dock, dock.workspace, truth
        self._is_wanted = self._is_put_off = False
        self._entrants: dict[str, Entrant] = {}
        self._done: dict[Any, Assessment] = {}  # by blueprint
        self._ticks: dict[str, bool] = {}
        self.kind = Choice("Plot", "What the plot shows.")
        self.kind.offer_kinds(PLOTS, "bce")
        self.plot = Plot(dock.viewer.theme)
        self.plot.setToolTip("Click a point to see its cut on the canvas.")
        self.legend = plain_label()
        self.ranking = Ranking()
        self.go_on = button("Score the rest", "Start the stopped work again.", self._restart)
        self.best = button(
            "Show the best cut",
            "Show the best point of all the ticked curves on the canvas.",
            dock.guarded(self._show_best),
        )
        self.export = QPushButton("Export")
        self.export.setToolTip("Save the plot or the table.")
        self.export.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.export.setMenu(menu := QMenu(self))
        menu.addAction("Plot as PNG or SVG...", dock.guarded(self._ask_plot))
        menu.addAction("Table as CSV...", dock.guarded(self._ask_table))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(2, 6, 2, 2)
        layout.setSpacing(4)
        top = row(self.kind.native, self.export)
        for widget in (top, self.plot, self.legend, self.best, self.ranking, self.go_on):
            layout.addWidget(widget, stretch=int(widget is self.plot))

        self.kind.changed.connect(dock.guarded(self._update))
        self.ranking.itemChanged.connect(dock.guarded(self._on_tick))
        self.plot.picked.connect(self._show_cut)
        dock.listen(dock.viewer.events.theme, lambda event: self.plot.set_theme(event.value))
        dock.listen(self._workspace.jobs.changed, self._offer_to_go_on)
        workspace = self._workspace
        for signal in (truth.changed, workspace.events.hierarchy_ready, workspace.layers_changed):
            dock.listen(signal, self._update)

    @property
    def assessments(self) -> dict[str, Assessment]:
        """The finished ones, by the hierarchy's name."""
        blueprints = {key: entrant.blueprint for key, entrant in self._entrants.items()}
        return {
            key: self._done[blueprint]
            for key, blueprint in blueprints.items()
            if blueprint in self._done
        }

    def set_wanted(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self._update()

    def export_table(self, path: Path) -> None:
        kind = PLOTS[self.kind.value]
        scored = [row for row in self.ranking.rows if row.scores]
        shared = {"image": self._workspace.image_name, "measure": kind.measure}
        write_csv(
            path,
            (
                {
                    "rank": rank,
                    "hierarchy": row.title,
                    "auc_foc": row.scores[0],
                    "auc_fhc": row.scores[1],
                    **shared,
                }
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
        truth, kind = self._truth.ready, PLOTS[self.kind.value]
        self._entrants = _entrants(self._workspace)
        blueprints = [entrant.blueprint for entrant in self._entrants.values()]
        self._done = {
            blueprint: done
            for blueprint, done in self._done.items()
            if blueprint in blueprints and done.truth is truth and done.kind is kind
        }
        self._dock.cancel("curves")
        missing = [one for one in self._entrants.values() if one.blueprint not in self._done]
        # The working hierarchy goes first, since the other docks wait for it.
        is_due = missing and self._is_wanted and self._workspace.hierarchy is not None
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
        for (key, entrant), colour in zip(self._entrants.items(), cycle(COLOURS), strict=False):
            rows.append(RankingRow(key, entrant.title, colour, self._ticks.get(key, True)))
            if (one := done.get(key)) is None:
                continue
            rows[-1] = rows[-1]._replace(scores=(one.curves.auc_foc, one.curves.auc_fhc))
            if rows[-1].ticked:
                curves += [
                    Curve((key, True), f"{one.title}, {kind.best}", one.x, one.best, colour),
                    Curve((key, False), f"{one.title}, {kind.own}", one.x, one.own, colour, True),
                ]
        self.ranking.show_rows(rows)
        self.plot.show_curves(curves, kind.x_title, kind.y_title, log_x=kind.is_error)
        self.legend.setText(f"Solid: {kind.best}. Dashed: {kind.own}. Click to see a cut.")
        self.export.setEnabled(bool(done))
        self.best.setEnabled(bool(curves))
        self.best.setVisible(not kind.is_error)  # there, more regions are always better
        self._offer_to_go_on()

    def _offer_to_go_on(self) -> None:
        unfinished = self._truth.ready is None or len(self.assessments) < len(self._entrants)
        self.go_on.setVisible(unfinished and self._workspace.jobs.shown is None)

    def _restart(self) -> None:
        self._dock.work.resume()
        self._truth.resume()
        self._update()

    def _show_best(self) -> None:
        curve = max(self.plot.curves, key=lambda curve: curve.y.max())
        self.plot.pick(curve, int(curve.y.argmax()))

    def _show_cut(self, curve: Curve, index: int) -> None:
        key, best = curve.key
        assessment = self.assessments[key]
        score = f"{assessment.kind.y_title}: {curve.y[index]:.3f}"

        def take(cut: Any) -> None:
            self._workspace.work.set_cut(cut)
            whose = f' For "{self._truth.layers[0].name}".' * (len(self._truth.layers) > 1)
            self._workspace.status.say(f"Showing {cut.caption}. {score}.{whose}")

        self._dock.run("cut", partial(assessment.cut_at, index, best=best), take, "Finding the cut")

    def _ask_plot(self) -> None:
        if path := ask_to_save(self, "Export the plot", "curves.png", "Pictures (*.png *.svg)"):
            self.plot.save(path)
            self._workspace.status.say(f"Saved the plot as {path.name}.")

    def _ask_table(self) -> None:
        if path := ask_to_save(self, "Export the table", "ranks.csv", "CSV (*.csv)"):
            self.export_table(path)


def _entrants(workspace: Workspace) -> dict[str, Entrant]:
    """The paper's five under the working settings, the working hierarchy, and opened ones."""
    work, entrants = workspace.annotation, {}
    if work is None or (stages := work.builds.stages) is None:
        return {}
    opened = workspace.hierarchy_layers.offered()
    if workspace.image not in opened:  # otherwise there is no image to build on
        for name in dict.fromkeys([*PAPER_HIERARCHIES, work.settings.hierarchy]):
            settings = tree_settings(replace(work.settings, hierarchy=name))
            build = partial(stages.hierarchy, settings)
            entrants[name] = Entrant(HIERARCHIES[name].title, settings, build)
    imported = {str(one.unique_id): work.imported_as(hierarchy_in(one), one.name) for one in opened}
    if work.builds.in_use is not None and work.builds.in_use not in imported.values():
        imported["imported"] = work.builds.in_use
    for key, one in imported.items():
        build = partial(one.fitted, work.view, stages.picture, work.settings.min_area)
        entrants[key] = Entrant(one.name, (one, work.settings.min_area), build)
    return entrants


def _assess(
    entrants: list[Entrant], truth: GroundTruth, kind: PlotKind
) -> Iterator[tuple[Any, Assessment]]:
    for entrant in entrants:
        yield entrant.blueprint, assess(entrant.title, entrant.build, truth, kind)
