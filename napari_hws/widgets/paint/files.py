"""The buttons that save the work."""

from pathlib import Path

from napari.layers import Image

from napari_hws.io.file_names import stem_of
from napari_hws.storage.work import SUFFIX
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import ask_to_save

_SAVE_TIP = "Save strokes, objects, cuts and settings in one file. Drop it on the window to go on."
_SAVE_AS_TIP = "Save under another name."


def ask_for_file(dock: Dock, ending: str, kinds: str) -> Path | None:
    """Ask for a name, and suggest one beside the saved work or the image."""
    work, workspace = dock.work, dock.workspace
    visit, image = workspace.folder.in_sight, work.editor.source.image
    file = work.editor.file.path or (visit.path if visit else None)
    if file is None and (location := image.location):
        like, stem = location.file, location.name()
    else:
        like = file or Path(image.name.replace("/", "-") + ".x")
        stem = stem_of(like)
    if path := ask_to_save(dock, "Save", str(like.with_name(stem + ending)), kinds):
        for layer in workspace.user_layers(Image):
            workspace.raster_of(layer).protect(path)
    return path


class SaveButtons:
    """Save asks for a name only the first time. In a folder it never asks."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self.save = button("Save", _SAVE_TIP, dock.guarded(self._save))
        self.save_as = button("Save as...", _SAVE_AS_TIP, dock.guarded(self.ask_to_save))

    def ask_to_save(self) -> None:
        work = self._dock.work
        if path := ask_for_file(self._dock, SUFFIX, f"napari-hws work (*{SUFFIX})"):
            # The dialog has asked about replacing it. But another window may have changed our
            # own file, and that needs a question of its own.
            work.save(path, overwrite=path.resolve() != work.editor.file.path)

    def _save(self) -> None:
        work, folder = self._dock.work, self._dock.workspace.folder
        if (visit := folder.in_sight) and work.editor.file.path in (None, visit.path.resolve()):
            text = f"Saved {visit.path.name}: {work.editor.contents.summary}."
            folder.save(lambda: work.editor.status.say(text), always=True)
        elif work.editor.file.path is not None:
            work.save()
        else:
            self.ask_to_save()
