"""The Tree dock, put together from its parts."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QSizePolicy, QTabBar, QVBoxLayout, QWidget

from napari_hws.annotation import keeping
from napari_hws.core.grid import Box
from napari_hws.core.hierarchies.cuts import Cut, Region
from napari_hws.core.hierarchies.hierarchy import Hierarchy
from napari_hws.widgets.compat.links import Links
from napari_hws.widgets.compat.window import MainWindow
from napari_hws.widgets.controls.dock import SMALL_PIXELS, Dock
from napari_hws.widgets.controls.forms import lay_out, plain_label
from napari_hws.widgets.controls.tool_buttons import ToolButtons
from napari_hws.widgets.tools.table import Tool
from napari_hws.widgets.tree.canvas import CanvasView
from napari_hws.widgets.tree.chain import describe_region
from napari_hws.widgets.tree.explorer import Explorer
from napari_hws.widgets.tree.flooding import FloodingLens
from napari_hws.widgets.tree.lenses import CutLens, Lens, PassesLens, RefinementLens, RegionsLens
from napari_hws.widgets.tree.player import Player
from napari_hws.widgets.tree.pointer import Pointer
from napari_hws.widgets.tree.underlay import Underlay
from napari_hws.widgets.tree.view import TreeView

LENSES: list[type[Lens]] = [RegionsLens, PassesLens, RefinementLens, FloodingLens, CutLens]
_TEXT_WIDTH = 270
_TAB_STYLE = (
    "QTabBar::tab { padding: 3px 6px; min-width: 24px; }"
    "QTabBar::tab:disabled { color: rgba(128, 128, 128, 160); }"
)


class TreeDock(Dock):
    """The tree, with words beside it and an overlay on the image. A tab chooses the lens."""

    title = "Tree"
    hint = "Paint, and point at any pixel to see why it is in or out."
    area = "bottom"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.explorer: Explorer | None = None
        self.lens: Lens | None = None
        self._tree: Hierarchy | None = None  # the one that is explored, or being prepared
        self._branch: Region | None = None  # the one under the pointer
        self._watching, self._is_watching = Links(), False
        self._cut: Cut | None = None  # the one that was last on the canvas
        self._exploring = Links()  # these last as long as the explorer
        self.pointer, self.canvas = Pointer(self.workspace), CanvasView(self.workspace)
        self.pointer.setParent(self)
        self.tabs, self.player, self.underlay = QTabBar(), Player(), Underlay(self)
        self.view = TreeView(lambda: self.viewer.theme)
        self.heading, self.reason, self.facts = plain_label(), plain_label(), plain_label()
        self._tools = ToolButtons(self, [Tool.TAKE_REGION], toggles=True)
        self._lay_out()

        self.tabs.currentChanged.connect(self.guarded(self._on_tab))
        self.player.slider.valueChanged.connect(self.guarded(self._refresh))
        self.view.pointed.connect(self._on_branch)
        self.view.clicked.connect(self._on_branch_clicked)
        self.listen(self.pointer.changed, self._show_pointed)
        self.listen(self.viewer.events.theme, lambda _: self.view.update())
        self.bind_key("K", partial(self.pointer.climb, 1))
        self.bind_key("J", partial(self.pointer.climb, -1))
        self.bind_key("Shift-H", self.underlay.show_next)
        self.player.offer(0)
        self.on_shown()

    def on_shown(self) -> None:
        if window := MainWindow.around(self, self.viewer):
            self.canvas.overlay.setParent(window.canvas)
            window.canvas.installEventFilter(self.pointer)
            self.canvas.resample()
        if self._is_watching:
            return
        workspace, events, self._is_watching = self.workspace, self.workspace.events, True
        for signal, callback in (
            (events.hierarchy_outdated, self._review),
            (events.hierarchy_ready, self._review),
            (events.cut_changed, self._on_cut),
            (workspace.cut_layers.changed, self._on_cut),
            (events.settings_changed, self._on_settings),
            (events.markers_changed, self._on_markers),
            (events.result_changed, self._on_result),
            (events.edited, self._on_edited),
            (workspace.tools.changed, self._on_tool),  # also when an object gets another colour
            (self.viewer.events.mouse_over_canvas, self._on_leave),
            (self.viewer.dims.events.point, lambda _: self.pointer.move_to(None)),
        ):
            self._watching.connect(signal, callback)
        self.canvas.watch(self._watching)
        self.viewer.mouse_move_callbacks.append(self._on_move)
        self._on_cut()
        self._refresh()

    def on_hidden(self) -> None:
        if self._is_watching:
            self._is_watching = False
            self._watching.clear()
            self.viewer.mouse_move_callbacks.remove(self._on_move)
            self.player.pause()
            self._cut = None
            self._review()
            self.underlay.remove()
            self.canvas.give_result_back()

    def on_close(self) -> None:
        self.on_hidden()
        self.canvas.overlay.deleteLater()

    @property
    def _kind(self) -> type[Lens]:
        return LENSES[self.tabs.currentIndex()]

    def _lay_out(self) -> None:
        self.tabs.setStyleSheet(_TAB_STYLE)
        self.tabs.setDrawBase(False)
        self.tabs.setUsesScrollButtons(False)
        for kind in LENSES:
            self.tabs.setTabToolTip(self.tabs.addTab(kind.title), kind.tooltip)
        take = self._tools.buttons[Tool.TAKE_REGION]
        controls = lay_out(QHBoxLayout(), self.tabs, take, self.underlay.native)
        controls.insertStretch(1)
        for control in self.tabs, take, self.player.play, self.player.slider, self.underlay.blend:
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys to the canvas
        self.heading.setStyleSheet("font-weight: bold;")
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        words = QWidget()
        texts = self.heading, self.reason, self.facts
        lay_out(QVBoxLayout(words), self.player, *texts).setStretch(2, 1)
        words.setFixedWidth(_TEXT_WIDTH)
        words.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        self.body.addLayout(controls)
        self.body.addLayout(lay_out(QHBoxLayout(), self.view, words), 1)

    def _review(self) -> None:
        """Offer the lenses that apply, and explore the hierarchy that the chosen one is about."""
        workspace, tree = self.workspace, None
        if self._is_watching:
            if not self._kind.is_offered(workspace):
                self.tabs.setCurrentIndex(0)
            for index, kind in enumerate(LENSES):
                self.tabs.setTabEnabled(index, kind.is_offered(workspace))
            cut = workspace.cut if self._kind is CutLens else None
            tree = workspace.hierarchy if cut is None else cut.hierarchy
        if tree is not self._tree:
            self._tree = tree
            self.cancel("explorer")
            self._take(None)
        if tree is not None and self.explorer is None and not self.is_running("explorer"):
            self.run("explorer", partial(Explorer, workspace, tree), self._take)
        self.underlay.show_for(tree)

    def _take(self, explorer: Explorer | None) -> None:
        self._exploring.clear()
        if self.explorer is not None:
            self.explorer.stop()
        self.explorer, self._branch = explorer, None
        if explorer is None:
            self._refresh()
        else:
            self._exploring.connect(explorer.changed, self._refresh)
            self._exploring.connect(self.editor.results.solved, self._on_result)
            explorer.mark(self.editor.drawings.markers.written)

    def _refresh(self) -> None:
        explorer = self.explorer
        self.lens = None if explorer is None else self._kind(explorer, self.player.slider.value())
        self.pointer.use(explorer)
        self.view.show_lens(self.lens)
        self.canvas.show_lens(self.lens)
        self._show_pointed()

    def _show_pointed(self) -> None:
        lens, pointer, chain = self.lens, self.pointer, self.pointer.chain
        shown = chain if lens is not None and lens.shows_chain else None
        self.workspace.pointed = None
        if lens is not None and shown is not None:
            self.workspace.pointed = lens.explorer.tree, Region(*shown.shown.tolist())
        self.view.show_chain(chain)
        self.canvas.show_pointed(self._branch or shown)
        texts, facts = ("", "The tree shows here once the image is ready."), []
        if lens is not None:
            texts = lens.describe(pointer.pixel, chain)
            if self._branch is not None:
                facts = [f"Region: {describe_region(lens.explorer, np.array(self._branch))}"]
            elif shown is not None:
                facts = [
                    f"Pink: {describe_region(lens.explorer, shown.shown)}",
                    pointer.describe_contour(),
                ]
            is_wanted = lens.explorer.tree.leaves.size <= SMALL_PIXELS or (
                shown and shown.is_climbed
            )
            if facts and lens.explorer.attribute and is_wanted:
                lens.explorer.find_minima()
        self.heading.setText(texts[0])
        self.reason.setText(texts[1])
        self.facts.setText("\n".join(filter(None, facts)))

    def _on_tab(self) -> None:
        self.player.offer(self._kind.n_steps)
        self._review()
        self._refresh()

    def _on_cut(self) -> None:
        """Regions and Cut take turns: a new cut brings one forward, and a stroke the other."""
        before = self._cut
        self._cut = self.workspace.cut if self.workspace.cut_layers.is_shown else None
        if self._cut not in (None, before) and self._kind is RegionsLens:
            self.tabs.setTabEnabled(LENSES.index(CutLens), True)
            self.tabs.setCurrentIndex(LENSES.index(CutLens))
        self._review()
        if self._kind is CutLens:
            self._refresh()

    def _on_settings(self) -> None:
        self._review()
        self._on_markers(None)

    def _on_markers(self, box: Box | None) -> None:
        if box is not None and self._kind is CutLens and self.editor.is_dragging:
            self.tabs.setCurrentIndex(LENSES.index(RegionsLens))
        if self.explorer is not None:
            self.explorer.mark(box)

    def _on_result(self, _change: object = None) -> None:
        if self.workspace.hierarchy is None:
            self._review()  # the result of a new picture comes before the news of that picture
        elif self._kind is RefinementLens:
            self._refresh()
        elif self.pointer.chain is not None:
            self._show_pointed()

    def _on_edited(self) -> None:
        self._review()
        self._refresh()

    def _on_tool(self) -> None:
        if self.workspace.tools.current is Tool.TAKE_REGION and self._kind is not CutLens:
            self.tabs.setCurrentIndex(LENSES.index(RegionsLens))
        self._on_edited()

    def _on_move(self, _viewer: Any, event: Any) -> None:
        with self.workspace.status.reporting():
            if self.explorer is None:
                self._review()  # Cancel may have stopped its job
            self.pointer.move_to(None if event.is_dragging else event.position)

    def _on_leave(self, _event: Any) -> None:
        if not self.viewer.mouse_over_canvas:
            self.pointer.move_to(None)

    def _on_branch(self, region: Region | None) -> None:
        self._branch = region
        self._show_pointed()

    def _on_branch_clicked(self, region: Region) -> None:
        with self.workspace.status.reporting():
            if self.lens is not None and self.workspace.tools.current is Tool.TAKE_REGION:
                keeping.keep_region(self.editor, self.lens.explorer.tree, region, region.first)
            elif self.lens is not None:
                self.lens.click(region)
