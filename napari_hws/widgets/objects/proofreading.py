"""The tools that correct objects."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QMenu, QWidget

from napari_hws.widgets.controls import object_actions
from napari_hws.widgets.controls.buttons import menu_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import column, row
from napari_hws.widgets.controls.key_button import KeyButton
from napari_hws.widgets.controls.tool_buttons import ToolButtons, tools_of
from napari_hws.widgets.tools.table import Group

_TIDYINGS = {"holes": "Fill holes in", "fragments": "Drop fragments of", "outline": "Smooth"}


class ProofreadingTools:
    """The buttons of the proofreading tools, then Review, Reopen, Tidy and Range."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        self._tools = ToolButtons(dock, tools_of(Group.PROOFREADING), as_tiles=True)
        reopen = KeyButton(
            "Reopen",
            "Correct the selected object with strokes. The key reopens the one under the pointer.",
            dock.guarded(partial(object_actions.reopen_selected, dock.workspace)),
            key="R",
        )
        review = KeyButton(
            "Review",
            "Go to the next object. Those that the search was least sure of come first.",
            dock.guarded(partial(object_actions.select_next, dock.workspace, 1)),
            key="O",
        )
        tidy = menu_button("Tidy", "Fill holes, drop fragments or smooth.", self._offer_tidyings)
        self.ranges: Any = None  # the dialog, once it has been opened
        ranges = dock.button(
            "Range...",
            "Select objects by a range of any column, on a histogram.",
            self._open_ranges,
        )
        self.native: QWidget = column(
            row(*self._tools.buttons.values()), row(review, reopen, tidy, ranges)
        )

    def _offer_tidyings(self, menu: QMenu) -> None:
        work, selected = self._dock.work, self._workspace.selection.objects
        targets = {"the selected": selected} if selected else {}
        for called, objects in {**targets, "all kept objects": []}.items():
            for what, verb in _TIDYINGS.items():
                menu.addAction(
                    f"{verb} {called}", self._dock.guarded(partial(work.tidy, what, *objects))
                )
            menu.addSeparator()

    def _open_ranges(self) -> None:
        from napari_hws.widgets.objects.ranges import RangeDialog  # its plots take long to import

        self.ranges = self.ranges or RangeDialog(self._dock)
        self.ranges.show_in_front()
