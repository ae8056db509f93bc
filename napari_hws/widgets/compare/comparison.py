"""The state behind the Compare dock, free of Qt and of layers."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.segmentation.stages import Stages, tree_settings
from napari_hws.widgets.compare.building import BuiltPanel, Look, build_all
from napari_hws.widgets.compare.objects import PanelResults
from napari_hws.widgets.compare.scoring import PanelScores
from napari_hws.widgets.compare.variables import entries_along, first_entries
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.figures.backdrop import Backdrop, backdrop_job
from napari_hws.widgets.workspace.entries import Blueprint, Entry, Key, varied_entry
from napari_hws.widgets.workspace.workspace import Workspace

#: With the image, these fill a grid of four by three.
MAX_PANELS = 11

_PANELS, _BACKDROP = "compare panels", "compare backdrop"


class _ImageKey(NamedTuple):
    """What the grid was made for. It keeps no image alive."""

    work: object
    layer: object
    geometry: Any


class Comparison:
    """The entries that have a panel. Between `start` and `stop`, they are built and kept fresh."""

    changed = Signal()  # anything but the look and the pixels of the objects
    look_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._hierarchies = workspace, workspace.hierarchies
        self.is_on = False
        self.variable = "hierarchy"
        self.look = Look()
        self.backdrop: Backdrop | None = None
        self.objects = PanelResults(workspace)
        self.scores = PanelScores(workspace, self.objects)
        self.objects.replaced.connect(self._score)
        #: For each variable, whether an entry has a panel. False marks one that the user removed.
        self._has_panel: dict[str, dict[Key, bool]] = {}
        self._outcomes: dict[Blueprint, BuiltPanel | str] = {}
        self._building: list[Blueprint] = []
        self._had_cut = False
        self._image = self._image_now()
        self._links, self._links_while_on = Links(), Links()
        events = workspace.events
        self._links.connect(events.source_changed, self._on_source)
        for signal in (events.picture_ready, events.settings_changed, events.hierarchy_ready):
            self._links.connect(signal, self.resume)
        self._links.connect(self._hierarchies.changed, self.resume)
        self._choose_panels()

    def close(self) -> None:
        self.stop()
        self._links.clear()

    @property
    def panels(self) -> list[Entry]:
        """The entry of each panel. There are none until a picture has been read."""
        keys = (key for key, has in self._has_panel.get(self.variable, {}).items() if has)
        return list(filter(None, map(self._hierarchies.find, keys)))[:MAX_PANELS]

    def offered(self) -> list[Entry]:
        """The entries that can still get a panel."""
        if self.workspace.picture is None:
            return []
        entries = [*entries_along(self.variable, self.workspace), *self._hierarchies.own]
        return [entry for entry in dict.fromkeys(entries) if entry not in self.panels]

    def outcome(self, panel: Entry) -> BuiltPanel | str | None:
        """What was built for a panel, or why nothing could be, or None so far."""
        return self._outcomes.get(self._hierarchies.blueprint(panel))

    def built(self, panel: Entry) -> BuiltPanel | None:
        outcome = self.outcome(panel)
        return outcome if isinstance(outcome, BuiltPanel) else None

    def details(self, panel: Entry) -> str:
        """What a title adds about a finished panel: its area filter and its score."""
        if (built := self.built(panel)) is None:
            return ""
        sizes = " and ".join(f"{size:,}" for size in sorted(built.area_filters))
        parts = [f"filter {sizes} px"] if sizes and "min_area" not in panel.change else []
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

    def is_working(self, panel: Entry) -> bool:
        """Whether a panel shows the hierarchy that the other docks use."""
        working, resolved = self._hierarchies.working, self.workspace.resolved
        if working is None or not (working.change and panel.change):
            return panel == working
        if resolved is not None and (built := self.built(panel)):
            return built.resolved == tree_settings(resolved)
        name = panel.key[0]
        return panel == varied_entry(name, getattr(resolved or self.workspace.settings, name) or 0)

    def make_working(self, panel: Entry) -> None:
        if not self.is_working(panel):
            workspace, built = self.workspace, self.built(panel)
            self._hierarchies.use(panel, built.tree if built else None)
            workspace.status.say(f"Every dock now works with {panel.title}.")

    def start(self) -> None:
        workspace, links = self.workspace, self._links_while_on
        if not self.is_on and workspace.annotation is not None:
            self.is_on = True
            links.connect(workspace.events.markers_changed, self.objects.follow)
            links.connect(workspace.events.cut_changed, self._on_cut)
            links.connect(workspace.jobs.changed, self.scores.drop_outdated)
            workspace.truth.read_for(id(self))
            for signal in (workspace.truth.changed, workspace.events.edited):
                links.connect(signal, self._score)
            self._had_cut = workspace.cut is not None
            self.resume()

    def stop(self) -> None:
        """Let go of all that was built, except the working hierarchy."""
        if stages := self._stages():
            stages.keep_only(self.workspace.settings)
        self.is_on = False
        self._links_while_on.clear()
        self.workspace.truth.release(id(self))
        self._forget_outcomes()

    def vary(self, variable: str) -> None:
        self.variable = variable
        self.resume()

    def check_room(self) -> None:
        if len(self.panels) == MAX_PANELS:
            raise InputError(f"The grid holds {MAX_PANELS} hierarchies. Remove one first.")

    def add(self, entry: Entry) -> None:
        """Give an entry the next panel, and show the grid."""
        if entry not in self.panels:
            self.check_room()
            has_panel = self._has_panel.setdefault(self.variable, {})
            has_panel.pop(entry.key, None)
            has_panel[entry.key] = True
        self.start()
        self.resume()

    def remove(self, panel: Entry) -> None:
        """Take a panel out of the grid. A combination leaves the list of hierarchies too."""
        self._has_panel[self.variable][panel.key] = False
        self._hierarchies.discard(panel)
        self.resume()

    def change_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self._keep_objects()
        self.look_changed.emit()

    def resume(self) -> None:
        """Drop what no panel needs any more, and start to build what is missing."""
        workspace = self.workspace
        self._choose_panels()
        if self._stages():
            wanted = {self._hierarchies.blueprint(panel): panel.title for panel in self.panels}
            self._outcomes = {key: one for key, one in self._outcomes.items() if key in wanted}
            missing = {key: title for key, title in wanted.items() if key not in self._outcomes}
            if self.backdrop is None and not workspace.jobs.is_running(_BACKDROP):
                workspace.jobs.run(_BACKDROP, backdrop_job(workspace), self._take_backdrop)
            if not missing:
                workspace.jobs.cancel(_PANELS)
            elif list(missing) != self._building or not workspace.jobs.is_running(_PANELS):
                self._building = list(missing)
                work = partial(build_all, self._hierarchies.builder(self._built_trees()), missing)
                workspace.jobs.run(_PANELS, work, self._take, "Comparing")
            self._keep_objects()
        self.changed.emit()

    def _choose_panels(self) -> None:
        """Fill an empty grid, and give a panel to each hierarchy that is new to the list."""
        if self.workspace.picture is None:
            return
        if not self.panels:
            entries = first_entries(self.variable, self.workspace)
            self._has_panel[self.variable] = {entry.key: True for entry in entries}
        elif self.variable == "hierarchy":
            for entry in self._hierarchies.featured:
                self._has_panel[self.variable].setdefault(entry.key, True)

    def _stages(self) -> Stages | None:
        """The image's cached stages, while the grid is on."""
        work = self.workspace.annotation
        return work.editor.builds.stages if self.is_on and work is not None else None

    def _built_trees(self) -> dict[Blueprint, Hierarchy]:
        """The panels' hierarchies, which the stages may have dropped to save memory."""
        return {key: one.tree for key, one in self._outcomes.items() if isinstance(one, BuiltPanel)}

    def _take_backdrop(self, backdrop: Backdrop) -> None:
        self.backdrop = backdrop
        self.changed.emit()

    def _take(self, result: tuple[Blueprint, BuiltPanel | str]) -> None:
        blueprint, outcome = result
        self._outcomes[blueprint] = outcome
        self._building.remove(blueprint)
        self._keep_objects()
        self.changed.emit()
        if isinstance(outcome, str):
            self.workspace.status.warn(outcome)

    def _keep_objects(self) -> None:
        self.objects.keep(self._trees() if self.look.objects else [])
        self._score()

    def _score(self) -> None:
        self.scores.follow(self._trees(), self.look.regions)

    def _trees(self) -> list[Hierarchy]:
        return [built.tree for built in map(self.built, self.panels) if built is not None]

    def _forget_outcomes(self) -> None:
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
        workspace, before, self._image = self.workspace, self._image, self._image_now()
        is_same_work = self._image.work == before.work
        is_step = self.is_on and bool(workspace.folder.folder) and not is_same_work
        is_in_same_layers = is_same_work or (is_step and self._image.layer == before.layer)
        if is_in_same_layers and self._image.geometry == before.geometry:
            self._forget_outcomes()
        else:  # the gradients and the sizes of filters were chosen for the other picture
            self._has_panel = {"hierarchy": self._has_panel.get("hierarchy", {})}
            self.stop()
        if is_step:
            workspace.jobs.later(self.start)

    def _image_now(self) -> _ImageKey:
        work = self.workspace.annotation
        return _ImageKey(
            identity_of(work), identity_of(self.workspace.image), work and work.view.geometry
        )
