"""The tools that correct kept objects."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QMenu, QPushButton, QWidget

from napari_hws.core.boxes import shape_of
from napari_hws.core.errors import InputError
from napari_hws.objects.patches import KeptObject, Patch
from napari_hws.widgets.controls.buttons import button, menu_button, tint, tool_button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import column, row
from napari_hws.widgets.paint.table import ObjectTable
from napari_hws.widgets.tools.stroke_tool import StrokeTool, ToolStroke

_TIDYINGS = {"holes": "Fill holes in", "fragments": "Drop fragments of", "outline": "Smooth"}
#: A stroke is a click if it is no longer than its brush is wide, and so many pixels more.
_CLICK_SLACK = 2


class ProofreadingTools:
    """Merge and Delete act on selected objects at once. With no selection they are tools."""

    def __init__(self, dock: Dock, table: ObjectTable) -> None:
        self._dock, self._table, self._brush = dock, table, dock.workspace.labels.brush
        self._tools: dict[str, QPushButton] = {}
        self._hint: str | None = None  # how to use the last tool that was taken
        self.select = self._button(
            "Select",
            "I",
            "Click an object, and with Shift several. O goes to the next one, and Shift+O back.",
            self._select,
        )
        self.merge = self._button(
            "Merge", "G", "Draw across objects to make them one, or select them first.", self._merge
        )
        self.split = self._button(
            "Split",
            "S",
            "Draw a line across an object, or click in each of its two parts.",
            self._split,
        )
        self.delete = self._button(
            "Delete", "D", "Click objects to delete them, or select them first.", self._delete
        )
        self.draw = self._button(
            "Draw",
            "W",
            "Add exactly the pixels under the brush to the object that you start on.",
            self._draw,
        )
        self.rub_out = self._button(
            "Rub out",
            "Q",
            "Take exactly the pixels under the brush from any object.",
            self._rub_out,
        )
        self.reopen = button(
            "Reopen",
            "Correct the selected object with strokes. R reopens the one under the pointer.",
            dock.guarded(lambda: self._reopen(self._chosen()[0])),
        )
        self.tidy = menu_button(
            "Tidy", "Fill holes, drop fragments or smooth.", self._offer_tidyings
        )
        self.native: QWidget = column(
            row(self.select, self.merge, self.split, self.delete),
            row(self.draw, self.rub_out, self.reopen, self.tidy),
        )
        dock.bind_key("R", self._reopen_under_pointer)
        dock.listen(self._brush.changed, self._refresh)
        self._refresh()

    def _button(self, name: str, key: str, tip: str, action: Callable[[], None]) -> QPushButton:
        made = self._tools[name] = tool_button(name, f"{tip} ({key})", self._dock.guarded(action))
        made.clicked.connect(lambda: self._refresh())
        tint(made, "#a8adb3", is_underlined=False)
        self._dock.bind_key(key, action)
        return made

    def _refresh(self) -> None:
        brush = self._brush
        in_hand = "Select" if brush.is_pointing else brush.tool and brush.tool.name
        for name, made in self._tools.items():
            made.setChecked(name == in_hand)
        if brush.tool is None and self._dock.workspace.status.text == self._hint:
            self._dock.workspace.status.say("")

    def _take(
        self,
        name: str,
        act: Callable[[ToolStroke, ToolStroke], object],
        hint: str,
        *,
        is_thin: bool = True,
    ) -> None:
        self._dock.workspace.labels.show()
        self._brush.take_tool(StrokeTool(name, act, is_thin))
        self._hint = hint
        self._dock.workspace.status.say(hint)

    def _pixels(self, mark: ToolStroke) -> Patch:
        return Patch.at(self._dock.work.shown, *mark)

    def _is_click(self, mark: ToolStroke) -> bool:
        return bool(max(shape_of(mark.box)) <= self._brush.layer.brush_size + _CLICK_SLACK)

    def _under(self, mark: ToolStroke) -> list[KeptObject]:
        return self._dock.work.objects_under(self._pixels(mark))

    def _select(self) -> None:
        self._dock.workspace.labels.show()
        self._brush.put_brush_down(and_select=True)
        self._dock.workspace.status.say("Click an object to select it.")

    def _merge(self) -> None:
        def act(mark: ToolStroke, first: ToolStroke) -> None:
            objects = list(dict.fromkeys([*self._under(first), *self._under(mark)]))
            if len(objects) < 2:
                raise InputError(
                    "That does not touch two kept objects. Draw from one into another."
                )
            self._dock.work.merge(*objects)

        if len(chosen := self._table.chosen) > 1:
            self._dock.work.merge(*chosen)
        else:
            self._take("Merge", act, "Draw from one object into another.")

    def _split(self) -> None:
        def act(mark: ToolStroke, _first: ToolStroke) -> bool:
            tool, work = self._brush.tool, self._dock.work
            if not self._is_click(mark):
                work.split(self._pixels(mark))
            elif tool and tool.held and set(self._under(tool.held)) & set(self._under(mark)):
                work.split(self._pixels(tool.held), self._pixels(mark))
            elif self._under(mark):
                work.status.say("Now click in its other part.")
                return True
            else:
                raise InputError("There is no kept object there.")
            return False

        self._take("Split", act, "Draw a line across an object, or click in each of its parts.")

    def _delete(self) -> None:
        def act(mark: ToolStroke, _first: ToolStroke) -> None:
            if not (objects := self._under(mark)):
                raise InputError("There is no kept object there.")
            self._dock.work.delete(*(objects[:1] if self._is_click(mark) else objects))

        if self._table.chosen:
            self._dock.work.delete(*self._table.chosen)
        else:
            self._take("Delete", act, "Click an object to delete it.")

    def _draw(self) -> None:
        def act(mark: ToolStroke, first: ToolStroke) -> None:
            chosen = [one for one in self._table.chosen if one.is_at(self._dock.work.view)]
            owners = [*self._under(first), *chosen[: len(chosen) == 1], *self._under(mark)]
            self._dock.work.draw(self._pixels(mark), owners[0].number if owners else None)

        hint = "Draw outward from an object. A stroke that touches none makes a new one."
        self._take("Draw", act, hint, is_thin=False)

    def _rub_out(self) -> None:
        def act(mark: ToolStroke, _first: ToolStroke) -> None:
            self._dock.work.draw(self._pixels(mark), 0)

        self._take("Rub out", act, "Paint over what no object should have.", is_thin=False)

    def _offer_tidyings(self, menu: QMenu) -> None:
        work, chosen = self._dock.work, self._table.chosen
        for objects, called in [(chosen, "the selected")] * bool(chosen) + [([], "all objects")]:
            for what, verb in _TIDYINGS.items():
                menu.addAction(
                    f"{verb} {called}", self._dock.guarded(partial(work.tidy, what, *objects))
                )
            menu.addSeparator()

    def _chosen(self) -> list[KeptObject]:
        if not self._table.chosen:
            raise InputError("Select an object first: click its row, or use Select.")
        return self._table.chosen

    def _reopen_under_pointer(self) -> None:
        viewer, labels = self._dock.viewer, self._dock.workspace.labels
        pointing = viewer.mouse_over_canvas and viewer.dims.ndisplay == 2
        kept = labels.object_at(viewer.cursor.position) if pointing else None
        self._reopen(kept or self._chosen()[0], is_pointed_at=kept is not None)

    def _reopen(self, kept: KeptObject, *, is_pointed_at: bool = False) -> None:
        """Reopen an object. Unless it is in sight, go to its time point and to a stroke of it."""
        workspace, work, viewer = self._dock.workspace, self._dock.work, self._dock.viewer
        workspace.placement.go_to(viewer, kept.middle(work.view.full_shape), "time")
        workspace.review_time_point()
        workspace.labels.show()
        work.reopen(kept)
        *earlier, outline = work.contents.strokes
        stroke = next(one for one in reversed(earlier) if one.number == outline.number)
        if not is_pointed_at:
            workspace.placement.go_to(viewer, stroke.middle(work.view.full_shape), "space")
