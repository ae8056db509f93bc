"""The state behind the Compare dock, free of Qt and of layers."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.segmentation.stages import tree_settings
from napari_hws.widgets.compare.disagreement import Pair, disagreement, disagreement_bar
from napari_hws.widgets.compare.panel import BuiltPanel, PanelObjects
from napari_hws.widgets.compare.scoring import PanelScores, Subject
from napari_hws.widgets.compare.variables import entries_along, first_entries
from napari_hws.widgets.compat.identity import identity_of
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.figures.backdrop import Backdrop, backdrop_job
from napari_hws.widgets.figures.colour_bar import ColourBar
from napari_hws.widgets.figures.drawing import PALETTES
from napari_hws.widgets.figures.maps import TRANSFERS
from napari_hws.widgets.workspace.entries import Blueprint, Entry, Key, varied_entry
from napari_hws.widgets.workspace.keyed_results import KeyedResults
from napari_hws.widgets.workspace.workspace import Workspace

#: With the image, these fill a grid of four by three.
MAX_PANELS = 11

_BACKDROP = "compare backdrop"


@dataclass(frozen=True)
class Look:
    """How every panel is shown. `regions` is the most regions to show, or None for all.

    With `disagreement`, a last panel compares two others: the `chosen` ones, while they are there.
    """

    transfer: str = "rank"
    regions: int | None = None
    over_image: bool = False
    objects: bool = True
    disagreement: bool = False
    chosen: tuple[Key, ...] = ()

    def greys(self, built: BuiltPanel) -> np.ndarray:
        return built.contours.brightness(self.transfer, self.regions)

    def ink(self, ndisplay: int) -> str:
        """The ink of a figure that looks as the canvas does. The 3D view has no palette."""
        return "image" if self.over_image else "colour" if ndisplay == 2 else "white"

    def colour_bar(self, ink: str) -> ColourBar:
        return TRANSFERS[self.transfer].bar(PALETTES[ink], self.regions)


class _ImageKey(NamedTuple):
    """What the grid was made for. It keeps no image alive."""

    work: object
    layer: object
    geometry: Any


class Comparison:
    """The entries that have a panel. Between `start` and `stop`, they are built and kept fresh."""

    changed = Signal()  # anything but the pixels of the objects
    objects_changed = Signal(object, object)  # a hierarchy, and a box around what changed

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._hierarchies = workspace, workspace.hierarchies
        self.is_on = False
        self.variable = "hierarchy"
        self.look = Look()
        self.backdrop: Backdrop | None = None
        self.objects: dict[Hierarchy, PanelObjects] = {}  # there are none before the first stroke
        self.scores = PanelScores(workspace, self.changed.emit)
        #: For each variable, whether an entry has a panel. False marks one that the user removed.
        self._has_panel: dict[str, dict[Key, bool]] = {}
        self._built = KeyedResults[Blueprint, BuiltPanel](workspace.jobs, "Comparing", self._follow)
        self._disagreements = KeyedResults[Pair, np.ndarray](
            workspace.jobs, "Finding the disagreement", self._take_disagreement
        )
        #: The steps of the map of disagreement. While the cut moves, the last stay until the next.
        self.disagreement: np.ndarray | None = None
        self._mapped: Pair | None = None  # the pair that those steps are, or will be, of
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

    @property
    def pair(self) -> tuple[Entry, Entry] | None:
        """The two panels whose disagreement is mapped. Until the user chooses, the last two."""
        panels = {panel.key: panel for panel in self.panels}
        chosen = [key for key in self.look.chosen if key in panels]
        keys = [*chosen, *(key for key in reversed(panels) if key not in chosen)]
        return (panels[keys[0]], panels[keys[1]]) if len(keys) > 1 else None

    @property
    def has_disagreement_panel(self) -> bool:
        return self.look.disagreement and self.pair is not None

    @property
    def is_disagreement_due(self) -> bool:
        """Whether the map of disagreement is missing, or is still that of other cuts."""
        return self._mapped is not None and self._mapped not in self._disagreements.done

    def disagreement_bar(self) -> ColourBar:
        first, second = (panel.title for panel in self.pair) if self.pair else ("", "")
        return disagreement_bar(first, second, self.look.regions)

    def offered(self) -> list[Entry]:
        """The entries that can still get a panel."""
        if self.workspace.picture is None:
            return []
        entries = [*entries_along(self.variable, self.workspace), *self._hierarchies.own]
        return [entry for entry in dict.fromkeys(entries) if entry not in self.panels]

    def outcome(self, panel: Entry) -> BuiltPanel | str | None:
        """What was built for a panel, or why nothing could be, or None so far."""
        return self._built.done.get(self._hierarchies.blueprint(panel))

    def built(self, panel: Entry) -> BuiltPanel | None:
        return self._built.get(self._hierarchies.blueprint(panel))

    def note(self, panel: Entry) -> str:
        """What a caption says under a finished panel's title: the method and the area filter."""
        if (built := self.built(panel)) is None:
            return ""
        parts = ["Algorithm 1"] if built.tree in self.objects else []
        if built.area_filters and "min_area" not in panel.change:
            sizes = " and ".join(f"{size:,}" for size in sorted(built.area_filters))
            parts.append(f"Area filter {sizes} px")
        return " \N{MIDDLE DOT} ".join(parts)

    def score_text(self, panel: Entry) -> str:
        built = self.built(panel)
        score = built and self.scores.shown.get(built.tree)
        return f"{score.name} {score.value:.3f}" if score else ""

    @property
    def stalled(self) -> bool:
        """Whether a cancel left panels without their contours, objects or scores."""
        lacks_backdrop = self.backdrop is None and not self.workspace.jobs.is_running(_BACKDROP)
        lacks_objects = any(objects.is_stalled for objects in self.objects.values())
        results = self._built, self.scores.results, self._disagreements
        lacks_results = any(one.is_stalled for one in results)
        return self._has_picture and (lacks_backdrop or lacks_objects or lacks_results)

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
            links.connect(workspace.events.markers_changed, self._on_markers)
            links.connect(workspace.events.cut_changed, self._on_cut)
            links.connect(workspace.jobs.changed, self.scores.drop_outdated)
            workspace.truth.read_for(id(self))
            links.connect(workspace.truth.changed, self._score)
            links.connect(workspace.events.edited, self._on_edited)
            self._had_cut = workspace.cut is not None
            self.resume()

    def stop(self) -> None:
        """Let go of all that was built, except the working hierarchy."""
        if self._has_picture and (stages := self.workspace.editor.builds.stages):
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
        self._follow()

    def resume(self) -> None:
        """Drop what no panel needs any more, and start to build what is missing."""
        workspace = self.workspace
        self._choose_panels()
        if self._has_picture:
            if self.backdrop is None and not workspace.jobs.is_running(_BACKDROP):
                workspace.jobs.run(_BACKDROP, backdrop_job(workspace), self._take_backdrop)
            titles = {self._hierarchies.blueprint(panel): panel.title for panel in self.panels}
            self._built.keep_only(titles)
            # The stages may have dropped the panels' hierarchies, to save memory.
            trees = {key: built.tree for key in titles if (built := self._built.get(key))}
            self._built.work_out(titles, partial(BuiltPanel.of, self._hierarchies.builder(trees)))
            for objects in self.objects.values():
                objects.results.advance(retry=True)
        self._follow()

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

    @property
    def _has_picture(self) -> bool:
        """Whether the grid is on, with a picture to build on."""
        return self.is_on and self.workspace.picture is not None

    def _take_backdrop(self, backdrop: Backdrop) -> None:
        self.backdrop = backdrop
        self.changed.emit()

    def _follow(self) -> None:
        """Give objects and scores to the panels that are built, and to no others."""
        workspace = self.workspace
        markers = workspace.editor.drawings.markers.written if self._has_picture else None
        trees = self._trees() if markers and self.look.objects else []
        for tree, objects in list(self.objects.items()):
            if tree not in trees or objects.border != workspace.settings.frame:
                self.objects.pop(tree).results.stop()
        missing = [tree for tree in dict.fromkeys(trees) if tree not in self.objects]
        for tree in missing:
            assert markers is not None
            objects = PanelObjects(workspace.editor, tree, len(missing))
            objects.follow(markers)
            objects.changed.connect(partial(self.objects_changed.emit, tree))
            objects.results.solved.connect(self._on_solved)
            self.objects[tree] = objects
        self._score()
        self._follow_disagreement()
        self.changed.emit()

    def _follow_disagreement(self) -> None:
        maps = [built.contours for built in map(self.built, self.pair or ()) if built]
        before, self._mapped = self._mapped, None
        if self.look.disagreement and len(maps) == 2:
            self._mapped = Pair(maps[0], maps[1], self.look.regions)
        if before is None or self._mapped is None or before[:2] != self._mapped[:2]:
            self.disagreement = None
        wanted = {self._mapped: "There is no map of disagreement"} if self._mapped else {}
        self._disagreements.keep_only(wanted)
        self._disagreements.work_out(wanted, disagreement)

    def _take_disagreement(self) -> None:
        self.disagreement = self._mapped and self._disagreements.get(self._mapped)
        self.changed.emit()

    def _on_markers(self, box: Box) -> None:
        for objects in self.objects.values():
            objects.follow(box)
        if not self.objects and self.look.objects:
            self._follow()

    def _on_edited(self) -> None:
        for objects in self.objects.values():
            if objects.results.stale:
                objects.catch_up()
        self._score()

    def _on_solved(self) -> None:
        if not self.workspace.editor.is_dragging:  # the end of a drag is scored as an edit
            self._score()

    def _score(self) -> None:
        subjects: dict[Hierarchy, Subject] = dict.fromkeys(self._trees(), self.look.regions)
        for tree, objects in self.objects.items():
            subjects[tree] = objects.solution or subjects[tree]
        self.scores.follow(subjects)

    def _trees(self) -> list[Hierarchy]:
        return [built.tree for built in map(self.built, self.panels) if built is not None]

    def _forget_outcomes(self) -> None:
        self.workspace.jobs.cancel(_BACKDROP)
        self._built.stop()
        self._built.done, self.backdrop = {}, None
        self._follow()

    def _on_cut(self) -> None:
        """Leave the grid when the user picks a cut. After a rebuild there was no cut before."""
        had_cut, self._had_cut = self._had_cut, self.workspace.cut is not None
        if had_cut and self._had_cut:
            self.workspace.jobs.later(self.stop)

    def _on_source(self) -> None:
        """Another time point, channel or mask keeps the grid. Another image or crop ends it.

        The next image of a folder or data set keeps it too, in the same layers if its shape is
        the same.
        """
        workspace, before, self._image = self.workspace, self._image, self._image_now()
        is_same_work = self._image.work == before.work
        is_step = self.is_on and workspace.stepper is not None and not is_same_work
        is_in_same_layers = is_same_work or (is_step and self._image.layer == before.layer)
        if is_in_same_layers and self._image.geometry == before.geometry:
            self._forget_outcomes()
        else:  # the gradients and the sizes of filters were chosen for the other picture
            self._has_panel = {"hierarchy": self._has_panel.get("hierarchy", {})}
            self.stop()
        if is_step:
            workspace.jobs.later(self._follow_step)

    def _follow_step(self) -> None:
        """The grid would hide the cut or the object behind a run's score, so that ends it."""
        shown = self.workspace.dataset.in_sight
        (self.stop if shown is not None and shown.is_of_run else self.start)()

    def _image_now(self) -> _ImageKey:
        work = self.workspace.annotation
        return _ImageKey(
            identity_of(work), identity_of(self.workspace.image), work and work.view.geometry
        )
