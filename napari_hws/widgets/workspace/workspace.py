"""All that the docks of one viewer share."""

import weakref
from functools import partial
from typing import Any

from napari_hws.widgets.compat.keys import REDO, UNDO, Keys
from napari_hws.widgets.layers.cut_layers import CutLayers
from napari_hws.widgets.layers.label_layers import LabelLayers
from napari_hws.widgets.layers.trails import Trails
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.workspace.attachments import Attachments
from napari_hws.widgets.workspace.dataset_work import DatasetWork
from napari_hws.widgets.workspace.folder_work import FolderWork
from napari_hws.widgets.workspace.hierarchies import HierarchyList
from napari_hws.widgets.workspace.hierarchy_layers import HierarchyLayers
from napari_hws.widgets.workspace.learning import Learning
from napari_hws.widgets.workspace.preferences import apply_remembered_gradient
from napari_hws.widgets.workspace.reopening import Reopening
from napari_hws.widgets.workspace.stepping import Stepper
from napari_hws.widgets.workspace.truth import TruthList

_workspaces: dict[int, "Workspace"] = {}


def workspace_of(viewer: Any) -> "Workspace":
    """The workspace of a viewer, or of the proxy that napari gives to a dock."""
    viewer = getattr(viewer, "__wrapped__", viewer)
    if id(viewer) not in _workspaces:
        _workspaces[id(viewer)] = Workspace(viewer)
        weakref.finalize(viewer, _workspaces.pop, id(viewer))
    return _workspaces[id(viewer)]


class Workspace(Scene):
    """A scene with the layers that show it. It watches its viewer only while a dock is open."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.labels = LabelLayers(self)
        self.tools, self.selection = self.labels.tools, self.labels.selection
        self.cut_layers = CutLayers(self, self.labels.on_top)
        attachments = Attachments(self)
        self.hierarchy_layers = HierarchyLayers(self, attachments, self.cut_layers)
        self.hierarchies = HierarchyList(self, self.hierarchy_layers)
        self.truth = TruthList(self, attachments)
        self.events.picture_ready.connect(lambda: apply_remembered_gradient(self))
        self.reopening = Reopening(self, self.labels, self.truth)
        self.folder = FolderWork(self, self.reopening)
        self.learning = Learning(self, self.folder)
        self.dataset = DatasetWork(self, self.reopening, self.hierarchies, self.truth)
        self.keys = Keys(self._viewer)
        self.trails = Trails(self)
        self._n_docks = 0
        if "_brush_circle" in viewer.canvas.overlays:
            # napari 0.9 draws a dark square at its centre, and leaves it when the pointer goes.
            viewer.canvas.overlays["_brush_circle"].box = False

    @property
    def stepper(self) -> Stepper[Any] | None:
        """The open folder or data set. If both are open, the one whose image is in sight."""
        opened = [one for one in (self.folder, self.dataset) if one.count]
        return max(opened, key=lambda one: one.in_sight is not None, default=None)

    def step(self, by: int) -> None:
        """Go to a later or an earlier image of the open folder or data set."""
        with self.status.reporting():
            (self.stepper or self.folder).step(by)

    def attach(self) -> None:
        """Count one more open dock."""
        self._n_docks += 1
        if self._n_docks == 1:
            # A selected Labels layer keeps these keys, and ours pass them on.
            self.keys.bind("workspace", UNDO, self.undo, on_labels=False)
            self.keys.bind("workspace", REDO, self.redo, on_labels=False)
            self.keys.bind("workspace", "H", self.labels.hiding.toggle)
            self.keys.bind("workspace", "PageUp", partial(self.step, -1))
            self.keys.bind("workspace", "PageDown", partial(self.step, 1))
            self.tools.start()
            self.labels.hovering.start()
            self.start()

    def detach(self) -> None:
        """Count one dock less. The last one stops the workspace."""
        self._n_docks -= 1
        if self._n_docks == 0:
            self.keys.release("workspace")
            self.folder.stop()
            self.dataset.stop_reading()
            self.tools.stop()
            self.labels.hovering.stop()
            self.stop()
