"""Which layers are a ground truth, and which of their labels count nowhere."""

import re
from typing import Any

from napari.layers import Labels
from qtpy.QtWidgets import QLineEdit

from napari_hws.core.errors import InputError
from napari_hws.widgets.viewer.mat_files import is_named_after, truth_file_of
from napari_hws.widgets.viewer.workspace import Workspace


def likely_truths(workspace: Workspace) -> list[Any]:
    """The layers of the ground-truth file with the image's name, or of the last one after it.

    Other Labels layers are never guessed at: they may as well be the user's own results.
    """
    if workspace.annotation is None:
        return []
    image, layers = workspace.placement.image, workspace.viewer.layers
    truths = [layer for layer in workspace.user_layers(Labels) if truth_file_of(layer) is not None]
    likely = [layer for layer in truths if is_named_after(layer, image)]
    if not likely and image in layers:
        likely = [layer for layer in truths if layers.index(layer) > layers.index(image)]
    return [layer for layer in likely if truth_file_of(layer) == truth_file_of(likely[-1])]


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
