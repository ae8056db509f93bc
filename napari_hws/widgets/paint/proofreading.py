"""The tools that correct kept objects."""

from functools import partial

from qtpy.QtWidgets import QMenu, QWidget

from napari_hws.core.errors import InputError
from napari_hws.objects.patches import KeptObject
from napari_hws.widgets.controls.buttons import menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import column, row
from napari_hws.widgets.controls.tool_buttons import ToolButtons, tools_of
from napari_hws.widgets.tools.table import Group

_TIDYINGS = {"holes": "Fill holes in", "fragments": "Drop fragments of", "outline": "Smooth"}
_BUTTONS_IN_ROW = 4


class ProofreadingTools:
    """The buttons of the proofreading tools, and Reopen and Tidy."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._selection = dock, dock.workspace.selection
        self._tools = ToolButtons(dock, tools_of(Group.PROOFREADING))
        self.reopen = dock.button(
            "Reopen",
            "Correct the selected object with strokes. R reopens the one under the pointer.",
            lambda: self._reopen(self._selected()[0]),
        )
        self.tidy = menu_button(
            "Tidy", "Fill holes, drop fragments or smooth.", self._offer_tidyings
        )
        buttons = [*self._tools.buttons.values(), self.reopen, self.tidy]
        starts = range(0, len(buttons), _BUTTONS_IN_ROW)
        self.native: QWidget = column(*(row(*buttons[n : n + _BUTTONS_IN_ROW]) for n in starts))
        dock.bind_key("R", self._reopen_under_pointer)
        for key in "Delete", "Backspace":
            dock.bind_key(key, lambda: dock.work.delete(*self._selected()))

    def _offer_tidyings(self, menu: QMenu) -> None:
        work, selected = self._dock.work, self._selection.objects
        targets = {"the selected": selected} if selected else {}
        for called, objects in {**targets, "all objects": []}.items():
            for what, verb in _TIDYINGS.items():
                menu.addAction(
                    f"{verb} {called}", self._dock.guarded(partial(work.tidy, what, *objects))
                )
            menu.addSeparator()

    def _selected(self) -> list[KeptObject]:
        if not (selected := self._selection.objects):
            raise InputError("Select an object first: click its row, or use Select.")
        return selected

    def _reopen_under_pointer(self) -> None:
        viewer = self._dock.viewer
        is_pointing = viewer.mouse_over_canvas and viewer.dims.ndisplay == 2
        kept = self._selection.object_at(viewer.cursor.position) if is_pointing else None
        self._reopen(kept or self._selected()[0], is_pointed_at=kept is not None)

    def _reopen(self, kept: KeptObject, *, is_pointed_at: bool = False) -> None:
        """Reopen an object. Unless it is in sight, go to its time point and to a stroke of it."""
        workspace, work, viewer = self._dock.workspace, self._dock.work, self._dock.viewer
        workspace.go_to_time_of(kept.middle(work.view.full_shape))
        workspace.labels.show()
        work.reopen(kept)
        *earlier, outline = work.editor.contents.strokes
        stroke = next(one for one in reversed(earlier) if one.number == outline.number)
        if not is_pointed_at:
            workspace.placement.go_to(viewer, stroke.middle(work.view.full_shape), "space")
