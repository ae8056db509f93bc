"""A button that shows an icon and a key beside its text."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QRect, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QFont, QFontMetrics
from qtpy.QtWidgets import QPushButton, QSizePolicy, QStyle, QStyleOptionButton, QStylePainter

from napari_hws.widgets.controls.icons import ICONS, drawing

_ICON, _GAP = 18, 5  # in pixels
_CENTRED = Qt.AlignmentFlag.AlignCenter


class KeyButton(QPushButton):
    """The icon, the text and the key stand in a line. A tile has the text under the other two.

    A button with `is_bare` shows its icon alone. The text still names it for a screen reader.
    """

    def __init__(
        self,
        text: str,
        tooltip: str,
        slot: Callable[..., object],
        *,
        icon: str = "",
        key: str | None = None,
        is_tile: bool = False,
        is_bare: bool = False,
    ) -> None:
        super().__init__(text)
        self._icon, self._is_tile = icon if icon in ICONS else "", is_tile
        self._caption = "" if is_bare else text
        self._may_drop_icon = bool(self._icon) and not (is_tile or is_bare)  # for want of room
        self.shown_key = "" if is_bare or not key else key.replace("Shift+", "⇧")
        self.setToolTip(f"{tooltip} ({key})" if key else tooltip)
        # A button that is disabled under the pointer would pass the focus to a number box.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if self._may_drop_icon:
            self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        elif is_bare:
            self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.clicked.connect(slot)

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height()
        if self._is_tile:
            width = max(self._widths()[1], _ICON + _GAP + self._widths()[2])
            return QSize(width + 2 * _GAP, _ICON + line + 9)
        return QSize(sum(one + _GAP for one in self._widths() if one) + _GAP, line + 8)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint() - QSize(_ICON + _GAP if self._may_drop_icon else 0, 0)

    def paintEvent(self, _event: Any) -> None:
        option = QStyleOptionButton()
        self.initStyleOption(option)
        colour = QColor("black") if self.isChecked() else self.palette().buttonText().color()
        with (painter := QStylePainter(self)):
            painter.drawControl(QStyle.ControlElement.CE_PushButtonBevel, option)
            painter.setRenderHint(painter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            painter.setPen(colour)
            icon, caption, key = self._places()
            if not icon.isEmpty():
                drawing(self._icon, colour.name()).render(painter, QRectF(icon))
            painter.drawText(caption, _CENTRED, self._caption)
            if self.shown_key:
                painter.setFont(self._key_font())
                painter.setOpacity(painter.opacity() * 0.8)
                painter.drawText(key, _CENTRED, self.shown_key)
                painter.setOpacity(painter.opacity() * 0.5)
                painter.drawRoundedRect(QRectF(key).adjusted(0.5, 1.5, -0.5, -1.5), 3, 3)

    def _key_font(self) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(round(self.fontInfo().pixelSize() * 0.8))
        font.setBold(False)
        return font

    def _widths(self) -> tuple[int, int, int]:
        """The widths of the icon, the text and the key. One that is missing has none."""
        key = QFontMetrics(self._key_font()).horizontalAdvance(self.shown_key)
        caption = self.fontMetrics().horizontalAdvance(self._caption)
        return _ICON if self._icon else 0, caption, max(key + 6, 15) if key else 0

    def _places(self) -> list[QRect]:
        """Where the icon, the text and the key are drawn."""
        icon, caption, key = self._widths()
        if self._may_drop_icon and self.width() < self.sizeHint().width():
            icon = 0
        in_line = (icon, 0 if self._is_tile else caption, key)
        left = (self.width() - sum(one + _GAP for one in in_line if one) + _GAP) // 2
        top, places = 3 if self._is_tile else (self.height() - _ICON) // 2, []
        for width in in_line:
            places.append(QRect(left, top, width, _ICON))
            left += width + _GAP if width else 0
        if self._is_tile:
            places[1] = QRect(0, top + _ICON + 1, self.width(), self.fontMetrics().height())
        return places
