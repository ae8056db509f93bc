"""The state behind the Compare dock, free of Qt and of layers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer
from psygnal import Signal

from napari_hws.core.errors import InputError
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.combine import combine
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.core.progress import checkpoint
from napari_hws.pipeline import Settings, Stages, memory
from napari_hws.widgets.compare.backdrop import Backdrop, backdrop_of
from napari_hws.widgets.compare.cells import (
    AXES,
    MAX_CELLS,
    Cell,
    Combination,
    Imported,
    Recipe,
    imported_cell,
    tree_settings,
)
from napari_hws.widgets.compare.maps import ContourMap
from napari_hws.widgets.compare.objects import Objects
from napari_hws.widgets.layers.mat_files import hierarchy_in
from napari_hws.widgets.state.links import Links
from napari_hws.widgets.state.model import Model
from napari_hws.widgets.state.outside import fitted
from napari_hws.widgets.state.source import shape_of

_CELLS, _BACKDROP = "compare cells", "compare backdrop"


@dataclass(frozen=True)
class Look:
    """How every cell is shown. `regions` is the most to show, or None for all."""

    transfer: str = "rank"
    regions: int | None = None
    over_image: bool = False
    objects: bool = True


@dataclass(frozen=True, eq=False)
class Built:
    """A finished cell. `resolved` are its settings with nothing left automatic, if it has any."""

    tree: Hierarchy
    contours: ContourMap
    resolved: Settings | None

    def greys(self, look: Look) -> np.ndarray:
        return self.contours.brightness(look.transfer, look.regions)


class Comparison:
    """The chosen cells. Between `start` and `stop` it builds them and keeps them up to date."""

    changed = Signal()  # anything but the look and the pixels of the objects
    look_changed = Signal()

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_on = False
        self.axis = "hierarchy"
        self.look = Look()
        self.backdrop: Backdrop | None = None
        self.objects = Objects(model)
        self._cells: dict[str, list[Cell]] = {}
        self._outcomes: dict[Recipe, Built | str] = {}  # a text says why there is no hierarchy
        self._asked: list[Recipe] = []
        self._had_cut = False
        self._lent: dict[Recipe, Hierarchy] = {}  # a combination, while it is the working one
        self._grid = None if model.source is None else model.source.grid
        self._links, self._live_links = Links(), Links()
        self._links.connect(model.source_changed, self._on_source)
        self._links.connect(model.hierarchy_ready, self._on_hierarchy)
        for signal in (model.picture_ready, model.settings_changed):
            self._links.connect(signal, self.resume)

    def close(self) -> None:
        self.stop()
        self._links.clear()

    @property
    def cells(self) -> list[Cell]:
        """The cells along the chosen axis. There are none until the picture is read."""
        if self.axis not in self._cells and self.model.picture is not None:
            self._cells[self.axis] = AXES[self.axis].opening(self.model)
        return self._cells.get(self.axis, [])

    def offered(self) -> list[Cell]:
        """Ready-made cells that can still be added."""
        model = self.model
        cells = [] if model.picture is None else AXES[self.axis].offer(model)
        cells += map(_layer_cell, model.outside.layers())
        return [cell for cell in dict.fromkeys(cells) if cell not in self.cells]

    def outcome(self, cell: Cell) -> Built | str | None:
        """What was built for a cell, or why nothing could be, or None so far."""
        return self._outcomes.get(cell.recipe(self.model.settings))

    def built(self, cell: Cell) -> Built | None:
        outcome = self.outcome(cell)
        return outcome if isinstance(outcome, Built) else None

    @property
    def stalled(self) -> bool:
        """Whether a cancel left cells unbuilt."""
        jobs = self.model.jobs
        unfinished = self.backdrop is None or None in map(self.outcome, self.cells)
        busy = jobs.is_running(_CELLS) or jobs.is_running(_BACKDROP)
        return self.is_on and self.model.picture is not None and unfinished and not busy

    def is_working(self, cell: Cell) -> bool:
        """Whether the cell shows the hierarchy that the other docks use."""
        model, built = self.model, self.built(cell)
        if model.outside_name is not None:
            return model.outside.tree is (cell.tree or (built and built.tree))
        recipe = cell.recipe(model.settings)
        if model.resolved is None or not isinstance(recipe, Settings):
            return recipe == tree_settings(model.settings)
        if built is not None:
            return built.resolved == tree_settings(model.resolved)
        return recipe == tree_settings(model.settings) or (
            cell.recipe(model.resolved) == tree_settings(model.resolved)
        )

    def make_working(self, cell: Cell) -> None:
        model, built = self.model, self.built(cell)
        if self.is_working(cell):
            return
        if cell.change is not None:
            model.change_settings(**dict([cell.change]))
            if model.outside_name is not None:
                model.use_hierarchy(None)
        elif layers := [one for one in model.outside.layers() if _layer_cell(one) == cell]:
            model.outside.use(layers[0])
        elif cell.tree is not None:
            model.use_hierarchy(cell.tree, cell.title, fit=True)
        elif built is not None:
            self._lent = {cell.recipe(model.settings): built.tree}
            model.use_hierarchy(built.tree, cell.title)

    def start(self) -> None:
        if not self.is_on and self.model.source is not None:
            self.is_on = True
            self._live_links.connect(self.model.painting.markers_changed, self.objects.follow)
            self._live_links.connect(self.model.painting.replaced, self.objects.reset)
            self._live_links.connect(self.model.cut_changed, self._on_cut)
            self._had_cut = self.model.cut is not None
            self._on_hierarchy()

    def stop(self) -> None:
        """Let go of all that was built, but for the working hierarchy."""
        if self.is_on and self.model.stages is not None:
            self.model.stages.keep_only(self.model.settings)
        self.is_on = False
        self._live_links.clear()
        self._forget()

    def vary(self, axis: str) -> None:
        self.axis = axis
        self.resume()

    def add(self, cell: Cell) -> None:
        source = self.model.source
        if cell.tree is not None and source is not None:
            shape = tuple(shape_of(source.layer, source.level)[a] for a in source.axes("space"))
            if cell.tree.shape != shape:
                raise InputError(
                    f"{cell.title} has shape {cell.tree.shape}, but the image has {shape}."
                )
        if cell not in self.cells:
            if len(self.cells) == MAX_CELLS:
                raise InputError(f"The grid holds {MAX_CELLS} hierarchies. Remove one first.")
            self.cells.append(cell)
        self.resume()

    def remove(self, cell: Cell) -> None:
        self.cells.remove(cell)
        self.resume()

    def change_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self._keep_objects()
        self.look_changed.emit()

    def resume(self) -> None:
        """Drop what no cell needs any more, and start to build what is missing."""
        model = self.model
        if self.is_on and model.stages is not None and model.source is not None:
            wanted = {cell.recipe(model.settings): cell.title for cell in self.cells}
            self._outcomes = {key: one for key, one in self._outcomes.items() if key in wanted}
            missing = {key: title for key, title in wanted.items() if key not in self._outcomes}
            if self.backdrop is None and not model.jobs.is_running(_BACKDROP):
                self._start_backdrop()
            if not missing:
                model.jobs.cancel(_CELLS)
            elif list(missing) != self._asked or not model.jobs.is_running(_CELLS):
                self._asked = list(missing)
                crop = tuple(model.source.window[axis] for axis in model.source.axes("space"))
                work = partial(_build_all, model.stages, crop, missing, self._known_trees())
                model.jobs.run(_CELLS, work, self._take, "Comparing")
            self._keep_objects()
        self.changed.emit()

    def _known_trees(self) -> dict[Recipe, Hierarchy]:
        """The hierarchies at hand, which the stages may have dropped to save memory."""
        model, outcomes = self.model, self._outcomes.items()
        known = {recipe: built.tree for recipe, built in outcomes if isinstance(built, Built)}
        if model.hierarchy is not None and model.outside_name is None:
            known[tree_settings(model.settings)] = model.hierarchy
        return known | self._lent

    def _on_hierarchy(self) -> None:
        """A hierarchy that the user opened from a file joins the grid."""
        layer, working = self.model.outside.layer, self.model.hierarchy
        self._lent = {recipe: tree for recipe, tree in self._lent.items() if tree is working}
        if self.is_on and layer is not None and 0 < len(self.cells) < MAX_CELLS:
            self.add(_layer_cell(layer))
        else:
            self.resume()

    def _start_backdrop(self) -> None:
        picture, source = self.model.picture, self.model.source
        assert picture is not None and source is not None
        layer = source.layer
        work = partial(backdrop_of, picture, layer.contrast_limits, layer.colormap, layer.gamma)
        self.model.jobs.run(_BACKDROP, work, self._take_backdrop)

    def _take_backdrop(self, backdrop: Backdrop) -> None:
        self.backdrop = backdrop
        self.changed.emit()

    def _take(self, result: tuple[Recipe, Built | str]) -> None:
        recipe, self._outcomes[recipe] = result
        self._asked.remove(recipe)
        self._keep_objects()
        self.changed.emit()
        if isinstance(result[1], str):
            self.model.status.warn(result[1])

    def _keep_objects(self) -> None:
        cells = self.cells if self.is_on and self.look.objects else []
        self.objects.keep([built.tree for built in map(self.built, cells) if built is not None])

    def _forget(self) -> None:
        for job in (_CELLS, _BACKDROP):
            self.model.jobs.cancel(job)
        self._outcomes, self._asked, self.backdrop = {}, [], None
        self._keep_objects()
        self.changed.emit()

    def _on_cut(self) -> None:
        """A user who picks another cut wants to see it. A rebuild drops the old cut first."""
        had_cut, self._had_cut = self._had_cut, self.model.cut is not None
        if had_cut and self._had_cut:
            self.model.jobs.later(self.stop)

    def _on_source(self) -> None:
        """Another frame, channel or mask keeps the grid. Another image or crop ends it."""
        source = self.model.source
        before, self._grid = self._grid, None if source is None else source.grid
        self._lent = {}
        for cells in self._cells.values():
            cells[:] = [cell for cell in cells if not cell.is_imported]
        if self._grid == before:
            self._forget()
        else:
            self._cells = (
                {"hierarchy": cells} if (cells := self._cells.get("hierarchy", [])) else {}
            )
            self.stop()


def _layer_cell(layer: Layer) -> Cell:
    tree = hierarchy_in(layer)
    assert tree is not None
    return imported_cell(layer.name, tree)


def _build_all(
    stages: Stages, crop: Box, titles: dict[Recipe, str], known: dict[Recipe, Hierarchy]
) -> Iterator[tuple[Recipe, Built | str]]:
    """Each recipe with its outcome. One that cannot be built does not stop the others."""

    def build(recipe: Recipe) -> Hierarchy:
        if isinstance(recipe, Combination):
            return combine(map(tree_of, recipe.parts), recipe.how)
        if isinstance(recipe, Imported):
            box = None if recipe.tree.shape == stages.picture.shape else crop
            return fitted(recipe.tree, box, stages.picture.mask, recipe.min_area)
        return stages.hierarchy(recipe)

    def tree_of(recipe: Recipe) -> Hierarchy:
        if recipe not in known:
            memory.check_fits(stages.picture.shape)
            known[recipe] = build(recipe)
        return known[recipe]

    for recipe, title in titles.items():
        try:
            tree = tree_of(recipe)
        except InputError as error:
            yield recipe, f"{title}: {error}"
        else:
            checkpoint(f"Drawing {title}")
            resolved = stages.resolve(recipe) if isinstance(recipe, Settings) else None
            yield recipe, Built(tree, ContourMap.of(tree), resolved)
