"""What the grid's captions say, with or without the pointer on a panel."""

import math
from collections.abc import Callable
from typing import Any

from napari_hws.widgets.compare.comparison import Comparison
from napari_hws.widgets.compare.overlay import RING_RADIUS, Caption, GridOverlay
from napari_hws.widgets.compare.panel import BuiltPanel
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.figures.maps import MAX_REGIONS
from napari_hws.widgets.workspace.entries import Entry


class Captions:
    """`shown` has a caption for each panel, from the image on. A window draws them too.

    While the pointer is on any panel, each caption tells of the strongest contour in its ring,
    except during a stroke.
    """

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._workspace = comparison, comparison.workspace
        self.shown: list[Caption] = []
        self._resting: list[tuple[Caption, BuiltPanel | None]] = []  # as without the pointer
        self._overlay: GridOverlay | None = None
        self._links = Links()

    @property
    def gap(self) -> int:
        """The room that a caption takes between two panels, in pixels of the screen."""
        return 0 if self._overlay is None else self._overlay.gap

    def start(self, on_click: Callable[[int], object]) -> None:
        viewer = self._workspace.viewer
        if hasattr(viewer, "window"):
            self._overlay = GridOverlay(viewer, on_click)
        cursor, camera = viewer.cursor.events, viewer.scene.camera.events
        moves = cursor.position, cursor.viewbox, viewer.events.mouse_over_canvas
        for event in (*moves, camera.center, camera.zoom):
            self._links.connect(event, self._follow_pointer)

    def stop(self) -> None:
        self._links.clear()
        if self._overlay is not None:
            self._overlay.close()
        self.shown, self._resting, self._overlay = [], [], None

    def show_for(self, n_panels: int) -> None:
        """Caption the image, and the first `n_panels` after it."""
        comparison = self._comparison
        note = "Objects are Algorithm 1's" if comparison.objects else ""
        self._resting = [(Caption("Original", note), None)]
        self._resting += [(self._caption(one), comparison.built(one)) for one in comparison.panels]
        if pair := comparison.pair:
            names = f"{pair[0].title} and {pair[1].title}"
            self._resting.append((Caption("Disagreement", names), None))
        del self._resting[n_panels + 1 :]
        if self._overlay is not None:
            self._overlay.lay_out(len(self._resting))
        self._follow_pointer()

    def _caption(self, panel: Entry) -> Caption:
        comparison = self._comparison
        if isinstance(comparison.outcome(panel), str):
            return Caption(f"{panel.title} (failed)")
        is_working = comparison.is_working(panel)
        title = f"{panel.title} (working)" if is_working else panel.title
        return Caption(title, comparison.note(panel), comparison.score_text(panel), is_working)

    def _follow_pointer(self, _event: Any = None) -> None:
        viewer, workspace = self._workspace.viewer, self._workspace
        is_on_panel = viewer.mouse_over_canvas and viewer.cursor.viewbox is not None
        is_flat = viewer.dims.ndisplay == 2 and len(viewer.cursor.position) == viewer.dims.ndim
        pointer = viewer.cursor.position if is_on_panel and is_flat else None
        self.shown = [caption for caption, _ in self._resting]
        if pointer is not None and workspace.is_in_step() and not workspace.editor.is_dragging:
            self._read_at(pointer)
        if self._overlay is not None:
            self._overlay.show(self.shown, pointer)

    def _read_at(self, pointer: Any) -> None:
        viewer, place = self._workspace.viewer, self._workspace.placement
        if (pixel := place.pixel_at(pointer)) is None:
            return
        radii = RING_RADIUS / viewer.scene.camera.zoom / place.spacing
        reach = {axis: math.ceil(radii[axis]) for axis in place.seen_axes(viewer.dims)}
        for index, (caption, built) in enumerate(self._resting):
            if reach and built is not None and built.tree.shape == place.view.shape:
                step = built.contours.strongest_near(pixel, reach)
                self.shown[index] = caption._replace(note=_describe(built, step))


def _describe(built: BuiltPanel, step: int) -> str:
    if step == 0:
        return "No contour"
    first, last = built.contours.ranks(step)
    if first >= MAX_REGIONS:
        return f"Rank {MAX_REGIONS:,} or more"  # such weak contours share their steps
    rank = f"{first:,}" if first == last else f"{first:,}\N{EN DASH}{last:,}"
    level = built.contours.levels[step] + built.tree.floor
    return f"Rank {rank} \N{MIDDLE DOT} level {level:{',.0f' if level >= 100 else '.3g'}}"
