"""The rows that track a movie, correct its links and list those to review."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QListWidget, QMenu, QWidget

from napari_hws.annotation import tracking
from napari_hws.core.errors import InputError
from napari_hws.objects.tracks import Review, Tracks
from napari_hws.widgets.controls import object_actions
from napari_hws.widgets.controls.buttons import menu_button, narrow
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import SettingsDialog, column, plain_label, row
from napari_hws.widgets.controls.tool_buttons import ToolButtons, tools_of
from napari_hws.widgets.tools.table import Group

_HINT = "Click a line to see it. Correct it with Join, Cut or Mother, or say that it is right."


class TrackingRows:
    """`native` shows only for a movie."""

    def __init__(self, dock: Dock) -> None:
        self._dock, self._workspace = dock, dock.workspace
        track = dock.button(
            "Track",
            "Find all objects at every time point, and give each cell one number. Links that you "
            "have made or confirmed stay.",
            partial(self._track, find=True),
        )
        track.setStyleSheet("font-weight: bold;")
        buttons = row(
            track, narrow(menu_button("", "Link without finding, or follow a few.", self._offer))
        )
        buttons.layout().setSpacing(1)  # type: ignore[union-attr]
        self.list, self._reviews, self._listed = QListWidget(), list[Review](), tuple[Any, ...]()
        self._goes_on = False  # whether the next line is to be shown, once the list is up to date
        self.list.currentRowChanged.connect(dock.guarded(self._go_there))
        self.list.itemClicked.connect(dock.guarded(self._go_there))
        right = dock.button(
            "It is right", "Take it off the list. Linking again keeps it.", self._confirm
        )
        self.dialog = SettingsDialog(dock, "Links to review", plain_label(_HINT), self.list, right)
        self.review = dock.button(
            "Review links",
            "List doubtful links, divisions, and tracks that start or end.",
            self.dialog.show_in_front,
        )
        self._tools = ToolButtons(dock, tools_of(Group.TRACKS))
        self.native: QWidget = column(row(buttons, self.review), row(*self._tools.buttons.values()))
        dock.keep_current(
            self._refresh, dock.workspace.events.source_changed, dock.workspace.events.edited
        )

    def _track(self, *, find: bool) -> None:
        finds = self._dock.work.movie_finds if find else None
        tracking.track(self._dock.editor, finds, self._workspace.learning.recipe)

    def _offer(self, menu: QMenu) -> None:
        link = menu.addAction("Link only", self._dock.guarded(partial(self._track, find=False)))
        link.setToolTip(
            "Link the objects that are kept, such as imported ones. No outline changes."
        )
        menu.addSeparator()
        for text, to_end in ("Follow one step\tU", False), ("Follow to the end\tShift+U", True):
            follow = partial(object_actions.follow, self._workspace, to_end=to_end)
            entry = menu.addAction(text, self._dock.guarded(follow))
            entry.setToolTip(
                "Go on with the selected objects, or else with all of this time point."
            )

    def _refresh(self) -> None:
        work = self._workspace.annotation
        is_movie = work is not None and len(work.view.time_point) == 1
        self.native.setHidden(not is_movie)
        if work is None or not is_movie or not work.editor.contents.lineage.mothers:
            self._dock.cancel("reviews")
            self._show((), 0, [])
            self.dialog.hide()
            return
        contents, view = work.editor.contents, work.view
        if (state := (contents.objects, contents.lineage, view.geometry)) != self._listed:
            take = partial(self._show, state, view.axes("time")[0])
            self._dock.run("reviews", lambda: Tracks(contents, view).reviews(), take)

    def _show(self, state: tuple[Any, ...], axis: int, reviews: list[Review]) -> None:
        place, self._listed, self._reviews = self.list.currentRow(), state, reviews
        self.review.setText(f"Review links ({len(reviews):,})" if state else "Review links")
        self.review.setEnabled(bool(reviews))
        self.list.blockSignals(True)
        self.list.clear()
        self.list.addItems([_describe(one, axis) for one in reviews])
        self.list.setCurrentRow(min(place, len(reviews) - 1))
        self.list.blockSignals(False)
        if self._goes_on and reviews:
            self._go_there()
        self._goes_on = False

    def _chosen(self) -> Review:
        editor = self._dock.editor
        if self.list.currentRow() < 0 or self._listed[:2] != (
            editor.contents.objects,
            editor.contents.lineage,
        ):
            raise InputError("Click a line of the list first.")
        return self._reviews[self.list.currentRow()]

    def _go_there(self) -> None:
        objects = self._chosen().objects
        self._workspace.go_to_time_of(objects[0].middle(self._dock.work.view.full_shape))
        self._workspace.selection.select(objects)
        object_actions.go_to(self._workspace, objects[0], centres=True)

    def _confirm(self) -> None:
        editor, review, self._goes_on = self._dock.editor, self._chosen(), True
        editor.edit("confirm a link", lambda now: Tracks(now, editor.view).confirmed(review))


def _describe(review: Review, axis: int) -> str:
    daughters = [str(one.number) for one in review.objects if one.number != review.number]
    into = f" into {' and '.join(daughters)}" * bool(daughters)
    time = review.objects[0].corner[axis]
    return f"Time point {time}: {review.number} {review.question.value}{into}"
