"""The box for the labels of a ground truth that count nowhere."""

import re

from qtpy.QtWidgets import QLineEdit

from napari_hws.core.errors import InputError


def ignore_box() -> QLineEdit:
    box = QLineEdit()
    box.setPlaceholderText("No label")
    box.setMinimumWidth(60)
    box.setToolTip(
        "A label of the ground truth that marks undecided pixels, such as 128 in GrabCut's. "
        "They count nowhere. Put commas between several."
    )
    return box


def labels_in(text: str) -> list[int]:
    """The whole numbers that a user typed."""
    try:
        return [int(word) for word in re.findall(r"[^\s,;]+", text)]
    except ValueError:
        raise InputError(f'A label is a whole number, such as 255, not "{text}".') from None
