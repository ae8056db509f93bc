"""The state behind the Compare dock, free of Qt and of layers."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakSet

from napari.layers import Layer
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.segmentation.imported import ImportedHierarchy
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages, tree_settings
from napari_hws.widgets.compare.building import BuiltPanel, Look, build_all
from napari_hws.widgets.compare.objects import PanelResults
from napari_hws.widgets.compare.panels import (
    MAX_PANELS,
    VARIABLES,
    Blueprint,
    Panel,
    imported_panel,
)
from napari_hws.widgets.compare.scoring import PanelScores
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.figures.backdrop import Backdrop, backdrop_job
from napari_hws.widgets.scene.mat_files import hierarchy_in
from napari_hws.widgets.workspace.workspace import Workspace

_PANELS, _BACKDROP = "compare panels", "compare backdrop"


class _ImageKey(NamedTuple):
    """What the grid was made for. It keeps no image alive."""

    work: object
    layer: object
    geometry: Any


class Comparison:
    """The chosen panels. Between `start` and `stop` it builds them and keeps them up to date."""

    changed = Signal()  # anything but the look and the pixels of the objects
    look_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.is_on = False
        self.axis = "hierarchy"
        self.look = Look()
        self.backdrop: Backdrop | None = None
        self.objects = PanelResults(workspace)
        self.scores = PanelScores(workspace, self.objects)
        self.objects.replaced.connect(self._score)
        self._given_a_panel: WeakSet[Hierarchy] = WeakSet()  # the hierarchies of layers
        self._panels: dict[str, list[Panel]] = {}
        self._outcomes: dict[
            Blueprint, BuiltPanel | str
        ] = {}  # a text says why there is no hierarchy
        self._building: list[Blueprint] = []
        self._had_cut = False
        self._working_combination: dict[Blueprint, Hierarchy] = {}
        self._shown = self._shown_now()
        self._links, self._live_links = Links(), Links()
        self._links.connect(workspace.events.source_changed, self._on_source)
        self._links.connect(workspace.events.hierarchy_ready, self._on_hierarchy)
        for signal in (workspace.events.picture_ready, workspace.events.settings_changed):
            self._links.connect(signal, self.resume)

    def close(self) -> None:
        self.stop()
        self._links.clear()

    @property
    def panels(self) -> list[Panel]:
        """The panels along the chosen axis. There are none until the picture is read."""
        if self.axis not in self._panels and self.workspace.picture is not None:
            self._panels[self.axis] = VARIABLES[self.axis].opening(self.workspace)
        return self._panels.get(self.axis, [])

    def offered(self) -> list[Panel]:
        """Ready-made panels that can still be added."""
        workspace = self.workspace
        panels = [] if workspace.picture is None else VARIABLES[self.axis].offer(workspace)
        panels += map(self._layer_panel, workspace.hierarchy_layers.offered())
        return [panel for panel in dict.fromkeys(panels) if panel not in self.panels]

    def outcome(self, panel: Panel) -> BuiltPanel | str | None:
        """What was built for a panel, or why nothing could be, or None so far."""
        return self._outcomes.get(panel.blueprint(self.workspace.settings))

    def built(self, panel: Panel) -> BuiltPanel | None:
        outcome = self.outcome(panel)
        return outcome if isinstance(outcome, BuiltPanel) else None

    def details(self, panel: Panel) -> str:
        """What a title adds about a finished panel: its area filter and its score."""
        if (built := self.built(panel)) is None:
            return ""
        said = panel.change is not None and panel.change[0] == "min_area"
        sizes = " and ".join(f"{size:,}" for size in sorted(built.filters))
        parts = [f"filter {sizes} px"] if sizes and not said else []
        if score := self.scores.of(built.tree):
            parts.append(f"{score.name} {score.value:.3f}")
        return ", ".join(parts)

    @property
    def stalled(self) -> bool:
        """Whether a cancel left panels unbuilt or unscored."""
        jobs = self.workspace.jobs
        unfinished = self.backdrop is None or None in map(self.outcome, self.panels)
        unfinished = unfinished or self.scores.stalled
        busy = jobs.is_running(_PANELS) or jobs.is_running(_BACKDROP)
        return self.is_on and self.workspace.picture is not None and unfinished and not busy

    def is_working(self, panel: Panel) -> bool:
        """Whether the panel shows the hierarchy that the other docks use."""
        workspace, built = self.workspace, self.built(panel)
        if workspace.annotation is not None and (imported := workspace.work.builds.in_use):
            return imported == panel.imported or (built is not None and built.tree is imported.tree)
        blueprint = panel.blueprint(workspace.settings)
        if workspace.resolved is None or not isinstance(blueprint, Settings):
            return blueprint == tree_settings(workspace.settings)
        if built is not None:
            return built.resolved == tree_settings(workspace.resolved)
        return blueprint == tree_settings(workspace.settings) or (
            panel.blueprint(workspace.resolved) == tree_settings(workspace.resolved)
        )

    def make_working(self, panel: Panel) -> None:
        workspace, built = self.workspace, self.built(panel)
        if self.is_working(panel):
            return
        work = workspace.work
        if panel.change is not None:
            work.change(**dict([("hierarchy", work.settings.hierarchy), panel.change]))
            workspace.status.say(f"Every dock now works with {panel.title}.")
            work.builds.keeps_message = workspace.hierarchy is None
        elif panel.imported is not None:
            work.configure(work.source, work.settings, panel.imported)
        elif built is not None:
            self._working_combination = {panel.blueprint(workspace.settings): built.tree}
            own = ImportedHierarchy(
                panel.title, built.tree, work.shown, work.settings.min_area or 0
            )
            work.configure(work.source, work.settings, own)

    def start(self) -> None:
        if not self.is_on and self.workspace.annotation is not None:
            self.is_on = True
            self._live_links.connect(self.workspace.events.markers_changed, self.objects.follow)
            self._live_links.connect(self.workspace.events.cut_changed, self._on_cut)
            self._live_links.connect(self.workspace.layers_changed, self._on_layers)
            self._live_links.connect(self.workspace.jobs.changed, self.scores.drop_outdated)
            self.workspace.truth.read_for(id(self))
            for signal in (self.workspace.truth.changed, self.workspace.events.edited):
                self._live_links.connect(signal, self._score)
            self._had_cut = self.workspace.cut is not None
            self._on_hierarchy()

    def stop(self) -> None:
        """Let go of all that was built, but for the working hierarchy."""
        if stages := self._stages():
            stages.keep_only(self.workspace.settings)
        self.is_on = False
        self._live_links.clear()
        self.workspace.truth.release(id(self))
        self._forget()

    def vary(self, axis: str) -> None:
        self.axis = axis
        self._follow_layers()
        self.resume()

    def add(self, panel: Panel) -> None:
        if panel not in self.panels:
            if len(self.panels) == MAX_PANELS:
                raise InputError(f"The grid holds {MAX_PANELS} hierarchies. Remove one first.")
            self.panels.append(panel)
        self.resume()

    def remove(self, panel: Panel) -> None:
        self.panels.remove(panel)
        self.resume()

    def change_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self._keep_objects()
        self.look_changed.emit()

    def resume(self) -> None:
        """Drop what no panel needs any more, and start to build what is missing."""
        workspace = self.workspace
        if stages := self._stages():
            wanted = {panel.blueprint(workspace.settings): panel.title for panel in self.panels}
            self._outcomes = {key: one for key, one in self._outcomes.items() if key in wanted}
            missing = {key: title for key, title in wanted.items() if key not in self._outcomes}
            if self.backdrop is None and not workspace.jobs.is_running(_BACKDROP):
                workspace.jobs.run(_BACKDROP, backdrop_job(workspace), self._take_backdrop)
            if not missing:
                workspace.jobs.cancel(_PANELS)
            elif list(missing) != self._building or not workspace.jobs.is_running(_PANELS):
                self._building = list(missing)
                work = partial(
                    build_all, stages, workspace.work.shown, missing, self._known_trees()
                )
                workspace.jobs.run(_PANELS, work, self._take, "Comparing")
            self._keep_objects()
        self.changed.emit()

    def _stages(self) -> Stages | None:
        """The image's cached stages, while the grid is on."""
        work = self.workspace.annotation
        return work.builds.stages if self.is_on and work is not None else None

    def _known_trees(self) -> dict[Blueprint, Hierarchy]:
        """The hierarchies at hand, which the stages may have dropped to save memory."""
        workspace, outcomes = self.workspace, self._outcomes.items()
        known = {
            blueprint: built.tree for blueprint, built in outcomes if isinstance(built, BuiltPanel)
        }
        if workspace.hierarchy is not None and workspace.work.builds.in_use is None:
            known[tree_settings(workspace.settings)] = workspace.hierarchy
        return known | self._working_combination

    def _on_hierarchy(self) -> None:
        """A hierarchy that the user opened from a file joins the grid."""
        layer, working = self.workspace.hierarchy_layers.in_use, self.workspace.hierarchy
        self._working_combination = {
            blueprint: tree
            for blueprint, tree in self._working_combination.items()
            if tree is working
        }
        self._follow_layers()
        if self.is_on and layer is not None and 0 < len(self.panels) < MAX_PANELS:
            self.add(self._layer_panel(layer))
        else:
            self.resume()

    def _on_layers(self) -> None:
        if self._follow_layers():
            self.resume()

    def _follow_layers(self) -> bool:
        """Add a panel for each new hierarchy layer, and drop those of deleted ones.

        Returns whether the panels have changed.
        """
        if not self.is_on or self.workspace.picture is None:
            return False
        offered = self.workspace.hierarchy_layers.offered()
        held = {hierarchy_in(layer): self._layer_panel(layer) for layer in offered}
        before = [(panel, panel.title) for panel in self.panels]
        for axis, panels in list(self._panels.items()):
            trees = [panel.imported.tree if panel.imported else None for panel in panels]
            panels[:] = [
                held.get(tree, panel)
                for tree, panel in zip(trees, panels, strict=True)
                if tree in held or tree not in self._given_a_panel
            ]
            if not panels:
                del self._panels[axis]
        for tree, panel in held.items():
            is_new = tree not in self._given_a_panel and panel not in self.panels
            if is_new and self.axis == "hierarchy" and len(self.panels) < MAX_PANELS:
                self.panels.append(panel)
            if panel in self.panels:
                self._given_a_panel.add(tree)
        return before != [(panel, panel.title) for panel in self.panels]

    def _take_backdrop(self, backdrop: Backdrop) -> None:
        self.backdrop = backdrop
        self.changed.emit()

    def _take(self, result: tuple[Blueprint, BuiltPanel | str]) -> None:
        blueprint, self._outcomes[blueprint] = result
        self._building.remove(blueprint)
        self._keep_objects()
        self.changed.emit()
        if isinstance(result[1], str):
            self.workspace.status.warn(result[1])

    def _keep_objects(self) -> None:
        self.objects.keep(self._trees() if self.look.objects else [])
        self._score()

    def _score(self) -> None:
        self.scores.follow(self._trees(), self.look.regions)

    def _trees(self) -> list[Hierarchy]:
        panels = self.panels if self.is_on and self._outcomes else []
        return [built.tree for built in map(self.built, panels) if built is not None]

    def _forget(self) -> None:
        for job in (_PANELS, _BACKDROP):
            self.workspace.jobs.cancel(job)
        self._outcomes, self._building, self.backdrop = {}, [], None
        self._keep_objects()
        self.changed.emit()

    def _on_cut(self) -> None:
        """Leave the grid when the user picks a cut. After a rebuild there was no cut before."""
        had_cut, self._had_cut = self._had_cut, self.workspace.cut is not None
        if had_cut and self._had_cut:
            self.workspace.jobs.later(self.stop)

    def _on_source(self) -> None:
        """Another time point, channel or mask keeps the grid. Another image or crop ends it.

        The next image of a folder keeps it too, in the same layers if it has the same shape.
        """
        workspace, before, self._shown = self.workspace, self._shown, self._shown_now()
        is_alike = self._shown.geometry == before.geometry
        is_same = is_alike and self._shown.work == before.work
        is_step = self.is_on and bool(workspace.folder.folder) and self._shown.work != before.work
        self._working_combination = {}
        if not (is_same and workspace.annotation and workspace.work.view.time_point):
            self._given_a_panel.clear()  # they come back, but a hierarchy is of one time point only
        for panels in self._panels.values():
            panels[:] = [panel for panel in panels if not panel.is_imported]
        if is_same or (is_step and is_alike and self._shown.layer == before.layer):
            self._forget()
        else:
            panels = self._panels.get("hierarchy", [])
            self._panels = {"hierarchy": panels} if panels else {}
            self.stop()
        if is_step:
            workspace.jobs.later(self.start)

    def _shown_now(self) -> _ImageKey:
        work = self.workspace.annotation
        return _ImageKey(
            identity_of(work), identity_of(self.workspace.image), work and work.view.geometry
        )

    def _layer_panel(self, layer: Layer) -> Panel:
        return imported_panel(self.workspace.work.imported_as(hierarchy_in(layer), layer.name))
