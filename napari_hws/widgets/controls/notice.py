"""The box over the top of the canvas that asks about files, unsaved work, axes and sizes."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import localtime, strftime
from typing import Any

from napari.utils.theme import get_theme
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QFileDialog, QFrame, QHBoxLayout, QPushButton, QWidget

from napari_hws.annotation.folder import Folder
from napari_hws.annotation.outcomes import Failed
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.forms import ShortLabel, plain_label, row
from napari_hws.widgets.controls.pixel_size import sizes_text
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget
from napari_hws.widgets.scene.scene import NO_IMAGE

_WIDTH, _MARGIN = 620, 4  # in pixels
_ACROSS, _DOWN = QHBoxLayout.Direction.LeftToRight, QHBoxLayout.Direction.TopToBottom
_PLANES = {"channel": "Stains", "time": "Time points"}
Answers = dict[str, Callable[[], object]]  # by the text of each button
Question = tuple[str, Answers]


class NoticeBox(QFrame):
    """Unlike a dialog, the box blocks nothing: the user may paint on and answer later.

    It lies over the canvas and is in no layout, so nothing moves when it comes or goes.
    """

    def __init__(
        self,
        owner: WorkspaceWidget,
        save_as: Callable[[], object],
        openers: Answers,
        status_label: ShortLabel,
    ) -> None:
        super().__init__(owner)
        self._owner, self._save_as, self._openers = owner, save_as, openers
        self._status_label, self._text = status_label, ""
        self._takes_volumes = False  # whether the user has said that plain stacks are volumes
        self._knows_of_depth = False  # whether the user has been told of a missing size along Z
        self._workspace = workspace = owner.workspace
        self.label = plain_label()
        self.buttons: dict[str, QPushButton] = {}
        self._row = row()
        self._layout = layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 6, 6, 6)
        layout.addWidget(self.label, 1)
        layout.addWidget(self._row)
        self.setObjectName("notice")
        events, reopening, folder = workspace.events, workspace.reopening, workspace.folder
        for signal in events.file_changed, events.source_changed, reopening.changed, folder.changed:
            owner.listen(signal, self._refresh)
        owner.listen(workspace.dataset.changed, self._refresh)
        owner.listen(workspace.status.changed, self._on_status)
        self._refresh()

    def lie_over(self, canvas: QWidget) -> None:
        self.setParent(canvas)
        self._owner.destroyed.connect(self.deleteLater)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        canvas.installEventFilter(self)
        self._refresh()

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit()
        return False

    def _fit(self) -> None:
        room = (self.parentWidget() or self).width()
        width = min(room - 2 * _MARGIN, _WIDTH)
        buttons: Any = self._row.layout()
        is_tight = sum(one.sizeHint().width() for one in self.buttons.values()) > width - 40
        buttons.setDirection(_DOWN if is_tight else _ACROSS)
        self._layout.setDirection(_DOWN if len(self.buttons) > 3 else _ACROSS)
        self.setGeometry((room - width) // 2, _MARGIN, width, self.heightForWidth(width))
        self.raise_()

    def _question(self) -> Question:
        """The most urgent question. Its text is empty if there is none."""
        return (
            self._about_missing_image()
            or self._about_saving()
            or self._about_long_error()
            or self._about_pixel_size()
            or self._about_earlier_work()
            or self._about_skipped_images()
            or self._about_planes()
            or self._about_depth()
            or self._about_first_image()
            or ("", {})
        )

    def _about_missing_image(self) -> Question | None:
        reopening, work = self._workspace.reopening, self._workspace.annotation
        if (waiting := reopening.waiting) is None or not waiting.trouble:
            return None
        answers: Answers = {"Find it...": self._ask_for_image}
        if work is not None and work.view.full_shape == waiting.work.source.view.full_shape:
            answers["Use this one"] = reopening.use_image_in_sight
        text = f"{waiting.trouble} Find the image, or open it in napari."
        return text, answers | {"Cancel": reopening.dismiss}

    def _about_saving(self) -> Question | None:
        folder, work = self._workspace.folder, self._workspace.annotation
        answers: Answers = {"Save as...": self._save_as}
        if folder.is_lost and folder.visit is not None:
            lost = folder.visit.folder
            text = f"The folder {lost.work_folder} is no longer there. Where is it now?"
            return text, {"Find the folder...": partial(self._ask_for_folder, lost)} | answers
        if work is None or not work.editor.file.refusal:
            return None
        if work.editor.file.conflict is not None:
            answers["Replace it"] = partial(work.save, work.editor.file.conflict, overwrite=True)
        return f"Not saved: {work.editor.file.refusal}", answers

    def _about_long_error(self) -> Question | None:
        """An error names its cause at its end, which the status line may have cut off."""
        status = self._workspace.status
        if not isinstance(status.outcome, Failed) or self._status_label.fits(status.text):
            return None
        return status.text, {"OK": partial(status.say, "")}

    def _about_pixel_size(self) -> Question | None:
        folder = self._workspace.folder
        if (visit := folder.in_sight) is None or (former := visit.former_size) is None:
            return None

        def correct(everywhere: bool) -> None:
            visit.correct_size(everywhere=everywhere)
            folder.save()

        size = f"{sizes_text(former.spacing)} {former.unit or 'px'}"
        text = f"Other images may have been saved with the pixel size {size}. Was that wrong?"
        return text, {"Correct them": partial(correct, True), "Leave them": partial(correct, False)}

    def _about_earlier_work(self) -> Question | None:
        reopening, work = self._workspace.reopening, self._workspace.annotation
        if reopening.news:
            return reopening.news, {"OK": reopening.dismiss}
        if work is not None and work.recovery.found:
            copy = work.recovery.found[0]
            text = strftime("This image has unsaved work from %d %b, %H:%M", localtime(copy.time))
            text += f": {copy.work.contents.summary}."
            if not copy.is_exact:
                text += " It was made on other pixels of this name."
            return text, {
                "Restore": partial(reopening.restore, copy),
                "Discard": partial(work.recovery.discard, copy),
            }
        if name := self._workspace.left_behind:
            return f'Your work on "{name}" is kept. Choose it in the list of images.', {
                "OK": self._dismiss
            }
        return None

    def _about_skipped_images(self) -> Question | None:
        if (work := self._workspace.stepper) is None or not work.skipped:
            return None
        text = f"Skipped. {work.troubles[work.skipped[0]]}".replace(f"{work.root}{os.sep}", "")
        if len(work.skipped) > 1:
            text += " Others were skipped too: choose one with ✗ in the list to see why."

        def dismiss() -> None:
            work.skipped = []
            self._refresh()

        return text, {"OK": dismiss}

    def _about_planes(self) -> Question | None:
        work = self._workspace.annotation
        if work is None or self._takes_volumes or work.editor.contents:
            return None
        if not (others := work.editor.source.other_roles):
            return None

        def take_volumes() -> None:
            self._takes_volumes = True
            self._refresh()

        answers: Answers = {"Slices": take_volumes}
        for role in others:
            answers[_PLANES[role]] = partial(work.change, roles=(role, "space", "space"))
        return f"What are the {work.view.full_shape[0]} planes of this image?", answers

    def _about_depth(self) -> Question | None:
        work = self._workspace.annotation
        if work is None or self._knows_of_depth or not work.editor.source.has_guessed_depth:
            return None

        def dismiss() -> None:
            self._knows_of_depth = True
            self._refresh()

        return (
            "The file does not say how far apart its slices are, so a pixel's width is taken. "
            "For true sizes, type the pixel size in Image settings."
        ), {"OK": dismiss}

    def _about_first_image(self) -> Question | None:
        has_any = self._workspace.annotation or self._workspace.stepper
        return None if has_any else (NO_IMAGE, self._openers)

    def _on_status(self) -> None:
        if (self._text or self._workspace.status.is_problem) and self._question()[0] != self._text:
            self._refresh()

    def _refresh(self) -> None:
        text, answers = self._question()
        self._text = text
        self.setVisible(bool(text))
        # A label wraps only at spaces, and a path may have none.
        self.label.setText(text.replace("/", "/\u200b").replace("\\", "\\\u200b"))
        for old in self.buttons.values():
            old.hide()
            old.deleteLater()
        self.buttons = {key: button(key, "", self._owner.guarded(answers[key])) for key in answers}
        layout = self._row.layout()
        assert layout is not None
        for made in self.buttons.values():
            # A clicked button would pass the focus to a number box, which swallows the keys.
            made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            layout.addWidget(made)
            made.show()
        if text:
            theme = get_theme(self._owner.viewer.theme)
            colour = theme.current if text == NO_IMAGE else theme.warning
            self.setStyleSheet(
                f"#notice {{ border: 2px solid {colour.as_hex()}; border-radius: 4px; }}"
            )
            self._fit()

    def _dismiss(self) -> None:
        self._workspace.left_behind = None
        self._refresh()

    def _ask_for_image(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Find the image")
        if path:
            self._workspace.reopening.look_in((Path(path),))

    def _ask_for_folder(self, lost: Folder) -> None:
        start = str(lost.work_folder.parent)
        if name := QFileDialog.getExistingDirectory(self, "Find the folder", start):
            found = Path(name)
            images = found if lost.path == lost.work_folder else lost.path
            self._workspace.folder.open(images, found)
