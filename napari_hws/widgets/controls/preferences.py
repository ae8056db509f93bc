"""What the window remembers between runs."""

from qtpy.QtCore import QSettings


def _store() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "napari-hws", "window")


def recall(name: str) -> str | None:
    value = _store().value(name)
    return value if isinstance(value, str) else None


def remember(name: str, value: str) -> None:
    _store().setValue(name, value)
