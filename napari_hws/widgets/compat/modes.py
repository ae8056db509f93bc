"""Sets the mode and the label of a Labels layer, and reports when anyone else asks for another."""

from collections.abc import Callable, Iterator
from typing import Any

from napari.settings import get_settings

from napari_hws.widgets.compat.flag import Flag
from napari_hws.widgets.compat.links import Links

PAN = "pan_zoom"
#: A mode that napari lacks: the pan mode without the panning, so that a drag can draw a box.
BOX = "box"


class LayerModes:
    """Tells the user's requests from the echoes of `set`, and from napari's own changes.

    `on_mode` and `on_label` hear napari's buttons and keys, and scripts. `on_space` hears whether
    Space is down: napari's own key would look like a request for the pan mode. `later` makes a
    call once the present event is over.
    """

    def __init__(
        self,
        layer: Any,
        links: Links,
        on_mode: Callable[[str], None],
        on_label: Callable[[int], None],
        on_space: Callable[[bool], None],
        later: Callable[[Callable[[], None]], None],
    ) -> None:
        self._layer, self._later = layer, later
        self._on_mode, self._on_label, self._on_space = on_mode, on_label, on_space
        self._mode, self._label, self._was_visible = layer.mode, layer.selected_label, layer.visible
        self._is_setting, self._is_reporting = Flag(), Flag()
        links.connect(layer.events.mode, self._report_mode)
        links.connect(layer.events.selected_label, self._report_label)
        links.connect(layer.events.visible, self._on_visible)
        layer._mode_setter_helper = self._on_request
        for key in get_settings().shortcuts.shortcuts.get("napari:hold_for_pan_zoom", []):
            layer.bind_key(key, self._hold_space, overwrite=True)

    def set(self, mode: str, label: int) -> None:
        """Give the layer a mode, which may be `BOX`, and a label."""
        self._mode = mode
        self._set_quietly(selected_label=label)
        if self._is_reporting and mode != self._layer.mode:
            self._later(self._put_mode)  # napari's controls have yet to hear of the last mode
        else:
            self._put_mode()

    def _put_mode(self) -> None:
        if self._mode == BOX and self._layer.visible:
            self._set_quietly(mode=PAN, mouse_pan=False, cursor="cross")
        elif self._mode in (PAN, BOX):
            self._set_quietly(mode=PAN, mouse_pan=True, cursor="standard")
        else:
            self._set_quietly(mode=self._mode)

    def _set_quietly(self, **values: Any) -> None:
        with self._is_setting:
            for name, value in values.items():
                if getattr(self._layer, name) != value:
                    setattr(self._layer, name, value)

    def _on_request(self, mode: Any) -> Any:
        """napari sends no event if the layer has that mode already, as it has for many tools."""
        granted = type(self._layer)._mode_setter_helper(self._layer, mode)
        if "brush_stroke" in self._layer._overlays:  # napari's lasso would take the right button
            self._layer._overlays["brush_stroke"].enabled = False
        if str(granted) == self._layer.mode:
            self._report_mode()
        return granted

    def _report_mode(self, _event: Any = None) -> None:
        # napari itself changes the mode when it hides a layer, and when it shows it again.
        if self._layer.visible and self._was_visible and not self._is_setting:
            with self._is_reporting:
                self._on_mode(self._layer.mode)

    def _report_label(self, _event: Any) -> None:
        before, self._label = self._label, self._layer.selected_label
        if before != self._label and not self._is_setting:  # a new colormap sends the event too
            self._on_label(int(self._label))

    def _on_visible(self, _event: Any) -> None:
        self._was_visible = self._layer.visible
        self._put_mode()

    def _hold_space(self, _layer: Any) -> Iterator[None]:
        self._on_space(True)
        yield
        self._on_space(False)
