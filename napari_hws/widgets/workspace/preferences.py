"""What the window remembers between runs."""

from dataclasses import replace

from qtpy.QtCore import QSettings

from napari_hws.contours.image_kind import ImageKind
from napari_hws.widgets.scene.scene import Scene

_GRADIENT, _SED_MODEL = "photographs/gradient", "photographs/sed_model"


def recall(name: str) -> str | None:
    value = _store().value(name)
    return value if isinstance(value, str) else None


def remember(name: str, value: str) -> None:
    _store().setValue(name, value)


def remember_gradient(scene: Scene) -> None:
    """The user chose a gradient. If that was on a photograph, later photographs start with it."""
    if _shows_photograph(scene):
        remember(_GRADIENT, scene.settings.gradient)
        remember(_SED_MODEL, scene.settings.sed_model or "")


def apply_remembered_gradient(scene: Scene) -> None:
    """Give the remembered gradient to a photograph on which no work has been done yet."""
    editor, gradient = scene.editor, recall(_GRADIENT) or "auto"
    is_untouched = editor.settings.gradient == "auto" and not (editor.contents or editor.file.path)
    is_usable = gradient != "auto" and gradient in editor.builds.gradients
    if is_untouched and is_usable and _shows_photograph(scene):
        sed_model = editor.settings.sed_model or recall(_SED_MODEL) or None
        settings = replace(editor.settings, gradient=gradient, sed_model=sed_model)
        editor.configure(editor.source, settings, editor.builds.imported)


def _shows_photograph(scene: Scene) -> bool:
    picture = scene.picture
    if picture is None or picture.boundaries is not None:
        return False
    return picture.analysis.kind is ImageKind.PHOTOGRAPH


def _store() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "napari-hws", "window")
