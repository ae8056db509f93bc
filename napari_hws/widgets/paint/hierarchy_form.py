"""The settings of the gradient and the hierarchy, and their export for the commands."""

from pathlib import Path

from magicgui.widgets import CheckBox, FileEdit

from napari_hws.core.errors import InputError
from napari_hws.io.units import if_length
from napari_hws.segmentation.gradients import GRADIENTS
from napari_hws.segmentation.recipe import VIEW_KEYS, Recipe
from napari_hws.widgets.controls.buttons import button
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import (
    Choice,
    Folded,
    ask_to_save,
    auto_box,
    form,
    none_if_negative,
    set_quietly,
    show_number,
)
from napari_hws.widgets.controls.hierarchy_controls import area_box, bind_setting, hierarchy_choice
from napari_hws.widgets.paint.finder import Finder
from napari_hws.widgets.scene.calibration import differs_from_file, is_placed_by_file


class HierarchyForm:
    """What the hierarchy is built from. Each change rebuilds it and keeps the strokes."""

    def __init__(self, dock: Dock, finder: Finder) -> None:
        self._dock, self._workspace, self._finder = dock, dock.workspace, finder
        self.gradient = Choice(
            "Edges",
            "What counts as an edge in this kind of image. The papers call it the gradient.",
        )
        self.sed_model = FileEdit(
            label="Model",
            tooltip="The SED model in OpenCV's format, such as the published model.yml.gz.",
            filter="*.yml *.yaml *.gz",
        )
        self.sed_model.choose_btn.text = "..."
        self.sed_model.line_edit.native.setReadOnly(True)  # each typed letter would rebuild
        self.sigma = auto_box(
            "Smoothing",
            "Blurs away noise and fine texture first. It is a distance in the units of the image's "
            "scale. Go below 0 for automatic.",
            min=-0.5,
            step=0.5,
            decimals=3,
        )
        self.diameter = auto_box(
            "Diameter",
            "The width of a typical object, in the units of the image's scale. Learned cells and "
            "Find all objects use it. Go to 0 for automatic.",
            min=0,
            step=1,
            decimals=3,
        )
        self.hierarchy = hierarchy_choice(dock)
        self.min_area = area_box(dock)
        self.min_area.tooltip = f"{self.min_area.tooltip} The papers call it the area filter."
        self.diagonal = CheckBox(
            text="Join across corners",
            tooltip="Pixels that touch only at a corner are neighbours too. It helps with thin "
            "objects, but lets regions leak through thin walls.",
        )
        self.export = button(
            "Export settings...",
            "Save these settings, to apply them to many files with --settings.",
            dock.guarded(self._ask_where),
        )
        self._form = form(
            self.gradient,
            self.sed_model,
            self.diameter,
            self.sigma,
            self.hierarchy,
            self.min_area,
            self.diagonal,
        )
        self.section = Folded(
            "Edges and regions",
            "Try these when the object does not follow the outlines that you see.",
            self._form.native,
            self.export,
        )
        bind_setting(dock, self.gradient, "gradient")
        bind_setting(dock, self.sed_model, "sed_model")
        bind_setting(dock, self.sigma, "sigma", none_if_negative)
        bind_setting(dock, self.diameter, "diameter", lambda value: value or None)
        bind_setting(dock, self.diagonal, "connectivity", lambda on: 2 if on else 1)
        workspace = self._workspace
        for signal in (
            workspace.events.settings_changed,
            workspace.events.picture_ready,
            workspace.events.hierarchy_ready,
        ):
            dock.listen(signal, self._refresh)
        self._refresh()

    def export_to(self, path: Path) -> None:
        workspace, editor, image = (
            self._workspace,
            self._dock.editor,
            self._workspace.placement.image,
        )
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
        selection = self._finder.selection
        Recipe(editor.settings, choices, spacing, unit=if_length(unit), selection=selection).save(
            path
        )
        if source.mask is not None:
            workspace.status.warn(f"Saved {path.name}. Give the mask to the commands with --mask.")
        else:
            workspace.status.say(f"Saved the settings as {path.name}.")

    def _ask_where(self) -> None:
        if path := ask_to_save(self._dock, "Export settings", "settings.json", "Settings (*.json)"):
            self.export_to(path)

    def _refresh(self) -> None:
        workspace = self._workspace
        settings, resolved = workspace.settings, workspace.resolved
        titles = {
            name: GRADIENTS[name].title
            for name in (workspace.editor.builds.gradients if workspace.annotation else GRADIENTS)
        }
        if resolved is not None and settings.gradient == "auto":
            titles["auto"] = f"Auto: {GRADIENTS[resolved.gradient].title}"
        self.gradient.offer(titles, settings.gradient, (GRADIENTS[name].summary for name in titles))
        self.sed_model.visible = settings.gradient == "sed"
        set_quietly(self.sed_model.line_edit, settings.sed_model or "")

        if workspace.picture is not None:
            with self.sigma.changed.blocked():
                self.sigma.step = max(workspace.picture.pixel_size / 2, 0.001)
                self.sigma.min = -self.sigma.step
            self.diameter.step = 2 * workspace.picture.pixel_size
        unit = (workspace.annotation and workspace.annotation.editor.source.unit) or ""
        show_number(self.diameter, settings.diameter, resolved.diameter if resolved else None, unit)
        show_number(self.sigma, settings.sigma, resolved.sigma if resolved else None, unit)
        set_quietly(self.diagonal, settings.connectivity > 1)
