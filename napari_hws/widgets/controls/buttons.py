"""The kinds of buttons that the docks share."""

from collections.abc import Callable

from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QMenu, QPushButton


def button(text: str, tooltip: str, slot: Callable[..., object]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tooltip)
    made.clicked.connect(slot)
    return made


def narrow(made: QPushButton) -> QPushButton:
    """Shrink a button whose text is a single symbol."""
    made.setFixedWidth(26)
    return made


def menu_button(text: str, tooltip: str, fill: Callable[[QMenu], object]) -> QPushButton:
    """A button whose menu is filled anew each time that it opens."""
    made = QPushButton(f"{text} ▾".strip())
    made.setToolTip(tooltip)
    made.setStyleSheet("QPushButton::menu-indicator { image: none; width: 0; }")
    made.setMenu(menu := QMenu(made, toolTipsVisible=True))
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(lambda: fill(menu))
    return made


def tint(tool: QPushButton, colour: str, *, is_underlined: bool = True) -> None:
    """Fill a tool's button with a colour while it is in hand."""
    style = f"QPushButton {{ border-bottom: 3px solid {colour}; }}" if is_underlined else ""
    style += f"QPushButton:checked {{ background: {colour}; color: black; }}"
    if style != tool.styleSheet():
        tool.setStyleSheet(style)


def literal(text: str) -> str:
    """A name for a button or a menu, where a lone ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def swatch(colour: str, size: int) -> QIcon:
    """A square of one colour."""
    square = QPixmap(size, size)
    square.fill(QColor(colour))
    return QIcon(square)
