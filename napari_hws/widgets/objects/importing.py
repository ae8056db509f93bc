"""The Import menu: objects from labels, and markers from a Points layer."""

from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
from napari.layers import Labels, Points
from qtpy.QtWidgets import QFileDialog, QMenu, QPushButton

from napari_hws.core.errors import InputError
from napari_hws.core.markers import BACKGROUND
from napari_hws.objects import edits
from napari_hws.objects.lazy_labels import LazyLabels
from napari_hws.objects.patches import Stroke
from napari_hws.widgets.compat.placement import Placement
from napari_hws.widgets.compat.rasters import own_transform
from napari_hws.widgets.controls.buttons import literal, menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.workspace.workspace import Workspace


def import_button(dock: Dock) -> QPushButton:
    workspace = dock.workspace

    def offer(menu: QMenu) -> None:
        menu.addAction(
            "Labels, ROIs, COCO or GeoJSON...", dock.guarded(partial(_ask_for_labels, dock))
        )
        for layer in workspace.user_layers(Labels):
            title = literal(f'Labels from the layer "{layer.name}"')
            menu.addAction(title, dock.guarded(partial(_import_layer, workspace, layer)))
        for layer in workspace.user_layers(Points):
            for kind, as_background in ("objects", False), ("background", True):
                seed = partial(_add_seeds, workspace, layer, as_background=as_background)
                menu.addAction(
                    literal(f'The points of "{layer.name}" as {kind}'), dock.guarded(seed)
                )

    return menu_button("Import", "Start from another tool's labels, or from points.", offer)


def _import_layer(workspace: Workspace, layer: Labels) -> None:
    workspace.labels.show()
    workspace.work.import_labels(workspace.raster_of(layer))
    layer.visible = False
    workspace.tools.take(workspace.tools.brush)


def _ask_for_labels(dock: Dock) -> None:
    beside = dock.editor.source.image.path
    name, _ = QFileDialog.getOpenFileName(
        dock, "Import labels", str(beside.parent) if beside else ""
    )
    if name:
        dock.workspace.labels.show()
        dock.work.import_labels(Path(name))


def _add_seeds(workspace: Workspace, layer: Points, *, as_background: bool) -> None:
    """Make each point a marker: of an object of its own, or of the background.

    Points on a stroke or a kept object are skipped, so a layer can be used again as it grows.
    """
    work, view = workspace.work, workspace.work.view
    place = Placement.on(workspace.image, view)
    # On axes that the layer lacks, the sliders decide.
    world = np.tile(np.array(workspace.viewer.dims.point, float), (len(layer.data), 1))
    world[:, -layer.ndim :] = own_transform(layer).to_world(layer.data)
    world = world[np.isfinite(world).all(axis=1), -place.image.ndim :]
    indices = place.view.from_full(own_transform(place.image).from_world(world).clip(-2, 2**31))
    indices = indices[view.holds(indices)]
    for patches in (work.editor.contents.strokes, work.kept):
        indices = indices[LazyLabels(view, patches, all_times=True)[tuple(indices.T)] == 0]
    if not len(indices):
        raise InputError(f'"{layer.name}" has no point on an unmarked pixel of the image.')
    numbers = (
        repeat(BACKGROUND) if as_background else edits.free_numbers(work.editor.contents, None)
    )
    n, dab = len(view.time_point), np.ones([1] * len(view.shape), bool)
    views = {at: replace(view, time_point=at) for at in set(map(tuple, indices[:, :n].tolist()))}
    seeds = tuple(
        Stroke.at(views[at[:n]], tuple(slice(i, i + 1) for i in at[n:]), dab, number, "seed")
        for at, number in zip(dict.fromkeys(map(tuple, indices.tolist())), numbers, strict=False)
    )
    work.editor.edit(
        f'seeds from "{layer.name}"', lambda now: now.changed(strokes=now.strokes + seeds)
    )
    workspace.tools.take(Tool.BACKGROUND)
    workspace.status.say(
        f"{len(seeds):,} of {len(layer.data):,} points became markers. "
        "Correct them if need be, then keep the objects (C)."
    )
