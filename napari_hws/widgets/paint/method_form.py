"""The choice between the refined method and Algorithm 1."""

from magicgui.widgets import RadioButtons

from napari_hws.core.live import METHODS
from napari_hws.segmentation.settings import Settings
from napari_hws.widgets.controls.dock import Dock
from napari_hws.widgets.controls.forms import Choice, form, set_quietly
from napari_hws.widgets.controls.hierarchy_controls import bind_setting
from napari_hws.widgets.workspace import preferences

_BORDERS = {
    "auto": (
        "Automatic",
        "Background while one object is painted, so that one stroke is enough.",
    ),
    True: ("Background", "The border always counts as background."),
    False: ("Not background", "Only your strokes count. Paint some background too."),
}


class MethodForm:
    """How strokes become objects. The method is remembered between runs."""

    def __init__(self, dock: Dock) -> None:
        self._workspace = dock.workspace
        summaries = (f"{kind.title}: {kind.summary}" for kind in METHODS.values())
        self.method = RadioButtons(
            label="Method",
            tooltip="\n".join([*summaries, "A switches between them."]),
            choices=[(kind.title, name) for name, kind in METHODS.items()],
            orientation="horizontal",
        )
        self.border = Choice(
            "Border", "Whether Algorithm 1 counts the border of the image as background."
        )
        self._forms = form(self.method), form(self.border)
        self.native, self.border_row = (one.native for one in self._forms)
        self.method.native.layout().setContentsMargins(0, 0, 0, 0)
        self.method.native.setStyleSheet("QGroupBox { border: none; margin: 0; padding: 0; }")
        remembered = preferences.recall("method")
        if remembered in METHODS:
            self._workspace.first_settings = Settings(method=remembered)
            if self._workspace.annotation and not (dock.editor.contents or dock.editor.file.path):
                dock.work.change(method=remembered)
        self.method.changed.connect(self._on_method)
        bind_setting(dock, self.method, "method")
        bind_setting(dock, self.border, "frame")
        dock.bind_key("A", self._switch)
        dock.keep_current(self._refresh, self._workspace.events.settings_changed)

    def _switch(self) -> None:
        self.method.value = next(name for name in METHODS if name != self.method.value)

    def _on_method(self, method: str) -> None:
        if method != self._workspace.settings.method:
            preferences.remember("method", method)
            self._workspace.first_settings = Settings(method=method)
            self._workspace.status.say(f"The method is now {METHODS[method].title}.")

    def _refresh(self) -> None:
        settings = self._workspace.settings
        set_quietly(self.method, settings.method)
        titles = {value: title for value, (title, _) in _BORDERS.items()}
        self.border.offer(titles, settings.frame, (tip for _, tip in _BORDERS.values()))
        self.border.enabled = settings.method == "algorithm1"
