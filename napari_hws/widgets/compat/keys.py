"""Keys that work whichever image or labels layer is selected, and can be given back."""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

from app_model.backends.qt import QKeyBindingSequence
from app_model.types import KeyCode, KeyMod
from napari.layers import Image, Labels
from napari.utils.key_bindings import coerce_keybinding
from qtpy.QtCore import QEvent, QObject
from qtpy.QtGui import QKeySequence

from napari_hws.widgets.compat.links import Links

Action = Callable[[], object]

#: Command on macOS, and Control elsewhere.
UNDO, REDO = KeyMod.CtrlCmd | KeyCode.KeyZ, KeyMod.CtrlCmd | KeyMod.Shift | KeyCode.KeyZ


def number_key(digit: int) -> Any:
    """A digit with Control or Command. napari has the plain digits for its own tools."""
    return KeyMod.CtrlCmd | KeyCode.from_string(str(digit))


class Keys:
    """Binds keys on a viewer and on its selected layer, whose own keys would come first.

    Shapes and Points layers keep their keys, since users need those to draw.
    """

    def __init__(self, viewer: Callable[[], Any]) -> None:
        self._viewer = viewer
        self._actions: list[tuple[object, Any, Action, bool]] = []
        self._displaced: list[tuple[dict[Any, Any], Any, Any]] = []
        self._links = Links()

    def bind(self, owner: object, key: Any, action: Action, *, on_labels: bool = True) -> None:
        """Bind a key. Without `on_labels`, a Labels layer that can be painted on keeps it."""
        if not self._actions:
            self._links.connect(self._viewer().layers.selection.events.active, self._rebind)
        self._actions.append((owner, coerce_keybinding(key), action, on_labels))
        self._put(self._actions[-1:])

    def has(self, pressed: QKeySequence) -> bool:
        return any(QKeyBindingSequence(key) == pressed for _, key, _, _ in self._actions)

    def release(self, owner: object) -> None:
        self._actions = [entry for entry in self._actions if entry[0] != owner]
        self._rebind()
        if not self._actions:
            self._links.clear()

    def _rebind(self, _event: Any = None) -> None:
        while self._displaced:
            keymap, key, earlier = self._displaced.pop()
            keymap.pop(key, None)
            if earlier is not None:
                keymap[key] = earlier
        self._put(self._actions)

    def _put(self, actions: list[tuple[object, Any, Action, bool]]) -> None:
        for _, key, action, on_labels in actions if self._viewer() else ():
            active = self._viewer().layers.selection.active
            keeps_key = isinstance(active, Labels) and active.editable and not on_labels
            layers = [active] if isinstance(active, Image | Labels) and not keeps_key else []
            for provider in (self._viewer(), *layers):
                self._displaced.append((provider.keymap, key, provider.keymap.get(key)))
                # napari 0.9 asks each binding for its name.
                provider.keymap[key] = update_wrapper(partial(_press, action), _press)


class KeysBeforeMenus(QObject):
    """An event filter that keeps napari's menus from taking our keys, as View would take Ctrl+0."""

    def __init__(self, parent: QObject, keys: Keys) -> None:
        super().__init__(parent)
        self._keys = keys

    def eventFilter(self, _watched: Any, event: Any) -> bool:
        is_key = event.type() == QEvent.Type.ShortcutOverride
        if is_ours := is_key and self._keys.has(QKeySequence(event.keyCombination())):
            event.accept()
        return is_ours


def _press(action: Action, _provider: Any) -> None:
    action()
