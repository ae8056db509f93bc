"""The buttons that save the work, and the settings for the commands."""

from pathlib import Path

from napari.layers import Image
from qtpy.QtWidgets import QMenu

from napari_hws.core.errors import InputError
from napari_hws.io.file_names import stem_of
from napari_hws.io.units import if_length
from napari_hws.objects.history import FIRST_SET
from napari_hws.segmentation.recipe import VIEW_KEYS, Recipe
from napari_hws.storage.work import SUFFIX
from napari_hws.widgets.controls.buttons import button, menu_button, narrow
from napari_hws.widgets.controls.forms import ask_to_save
from napari_hws.widgets.controls.workspace_widget import WorkspaceWidget
from napari_hws.widgets.scene.calibration import differs_from_file, is_placed_by_file
from napari_hws.widgets.workspace.workspace import Workspace

_SAVE_TIP = "Save strokes, objects, cuts and settings in one file. Drop it on the window to go on."


def ask_for_file(owner: WorkspaceWidget, ending: str, kinds: str) -> Path | None:
    """Ask for a name, and suggest one beside the saved work or the image."""
    work, workspace = owner.work, owner.workspace
    visit, image = workspace.folder.in_sight, work.editor.source.image
    file = work.editor.file.path or (visit.path if visit else None)
    if file is None and (location := image.location):
        like, stem = location.file, location.name()
    else:
        like = file or Path(image.name.replace("/", "-") + ".x")
        stem = stem_of(like)
    if path := ask_to_save(owner, "Save", str(like.with_name(stem + ending)), kinds):
        for layer in workspace.user_layers(Image):
            workspace.raster_of(layer).protect(path)
    return path


def export_settings(workspace: Workspace, path: Path) -> None:
    """Save the settings for the commands, unless they would give another result there."""
    editor, image = workspace.editor, workspace.placement.image
    source, view = editor.source, editor.view
    in_use = {
        "the pyramid level": view.level,
        "channels from other layers": source.more_channels,
        "the boundary map": source.boundaries,
        "the imported hierarchy": editor.builds.in_use,
    }
    beyond = [name for name, used in in_use.items() if used]
    if beyond:
        raise InputError(
            f"Nothing was saved: settings cannot hold {', nor '.join(beyond)}, so the "
            "commands would give another result."
        )
    if differs_from_file(image):
        raise InputError(
            "Nothing was saved: napari has read this file in another way than the "
            "commands do. Open it from the Open menu of napari-hws and try again."
        )
    as_in_file = is_placed_by_file(image)  # so that each file keeps its own size
    choices = {name: getattr(view, name) for name in VIEW_KEYS}
    spacing, unit = (None, None) if as_in_file else (source.spacing, source.unit)
    recipes, contents = editor.recipes, editor.contents
    is_needed = contents.set_name == FIRST_SET or any(
        one.around == FIRST_SET for one in recipes.values()
    )
    if not (is_needed or contents.sets.get(FIRST_SET)):  # the user has gone straight to other sets
        recipes.pop(FIRST_SET, None)
    recipe = Recipe(editor.settings, choices, spacing, unit=if_length(unit))
    recipe.with_sets(recipes, contents.set_name).save(path)
    sets = f" for {', '.join(recipes)}" if len(recipes) > 1 else ""
    if source.mask is not None:
        workspace.status.warn(f"Saved {path.name}. Give the mask to the commands with --mask.")
    else:
        workspace.status.say(f"Saved the settings{sets} as {path.name}.")


class SaveButtons:
    """Save asks for a name only the first time. In a folder it never asks."""

    def __init__(self, owner: WorkspaceWidget) -> None:
        self._owner = owner
        self.save = button("Save", _SAVE_TIP, owner.guarded(self._save))
        self.more = narrow(
            menu_button("", "Save under another name, or export the settings.", self._offer)
        )

    def ask_to_save(self) -> None:
        work = self._owner.work
        if path := ask_for_file(self._owner, SUFFIX, f"napari-hws work (*{SUFFIX})"):
            # The dialog has asked about replacing it. But another window may have changed our
            # own file, and that needs a question of its own.
            work.save(path, overwrite=path.resolve() != work.editor.file.path)

    def _offer(self, menu: QMenu) -> None:
        menu.addAction("Save as...", self._owner.guarded(self.ask_to_save))
        export = menu.addAction("Export settings...", self._owner.guarded(self._ask_for_settings))
        export.setToolTip("Save these settings, to apply them to many files with --settings.")

    def _ask_for_settings(self) -> None:
        if path := ask_to_save(
            self._owner, "Export settings", "settings.json", "Settings (*.json)"
        ):
            export_settings(self._owner.workspace, path)

    def _save(self) -> None:
        work, folder = self._owner.work, self._owner.workspace.folder
        if (visit := folder.in_sight) and work.editor.file.path in (None, visit.path.resolve()):
            text = f"Saved {visit.path.name}: {work.editor.contents.summary}."
            folder.save(lambda: work.editor.status.say(text), always=True)
        elif work.editor.file.path is not None:
            work.save()
        else:
            self.ask_to_save()
