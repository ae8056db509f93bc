"""All tools. The docks make their buttons and keys from this table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from napari_hws.annotation.annotation import Annotation
from napari_hws.widgets.compat.modes import BOX, PAN
from napari_hws.widgets.scene.scene import Scene
from napari_hws.widgets.tools import actions


class Tool(Enum):
    OBJECT = auto()
    BACKGROUND = auto()
    BOX = auto()
    ERASE = auto()
    SELECT = auto()
    MERGE = auto()
    SPLIT = auto()
    DELETE = auto()
    DRAW = auto()
    RUB_OUT = auto()
    SPLIT_REGION = auto()
    MERGE_REGION = auto()
    TAKE_REGION = auto()
    OTHER_MODE = auto()


class Group(Enum):
    """The tools whose buttons stand together."""

    BRUSHES = auto()
    PROOFREADING = auto()
    REGIONS = auto()


@dataclass(frozen=True)
class ToolSpec:
    """How a tool is offered, and what it does. A tool without an action paints markers."""

    title: str
    group: Group | None
    key: str | None
    tooltip: str
    hint: str = ""  # what the status line says when the user picks the tool
    mode: str = "paint"  # the mode of the `markers` layer
    is_thin: bool = False  # whether it only points, so that a wide brush would be in the way
    needs_refined_method: bool = False
    on_click: Callable[[actions.Click], None] | None = None
    #: If it returns a prompt, the stroke stays on show and comes again with the next one.
    on_stroke: Callable[[actions.Stroke], str | None] | None = None
    on_box: Callable[[Scene, Sequence[Sequence[float]]], int] | None = None
    #: With `n_selected` objects or more selected, the button acts on them. The key always picks.
    on_selected: Callable[..., object] | None = None
    n_selected: int = 1

    @property
    def draws(self) -> bool:
        """Whether a drag goes to the `markers` layer, and does not pan."""
        return self.mode != PAN


TOOLS = {
    Tool.OBJECT: ToolSpec(
        "Object", Group.BRUSHES, None, "Paint inside what you want. T switches brushes."
    ),
    Tool.BACKGROUND: ToolSpec(
        "Background", Group.BRUSHES, None, "Paint on what you do not want. T switches brushes."
    ),
    Tool.BOX: ToolSpec(
        "Box",
        Group.BRUSHES,
        "B",
        "Drag a box around a new object.",
        "Drag a box around an object.",
        mode=BOX,
        needs_refined_method=True,
        on_box=actions.enclose,
    ),
    Tool.ERASE: ToolSpec(
        "Erase", Group.BRUSHES, None, "Erase strokes that are not yet kept. (E)", mode="erase"
    ),
    Tool.SELECT: ToolSpec(
        "Select",
        Group.PROOFREADING,
        "I",
        "Click an object, and with Shift several. O goes to the next one, and Shift+O back.",
        "Click an object to select it.",
        mode=PAN,
        on_click=actions.select,
    ),
    Tool.MERGE: ToolSpec(
        "Merge",
        Group.PROOFREADING,
        "G",
        "Draw across objects to make them one, or select them and press this button.",
        "Draw from one object into another.",
        is_thin=True,
        on_stroke=actions.merge,
        on_selected=Annotation.merge,
        n_selected=2,
    ),
    Tool.SPLIT: ToolSpec(
        "Split",
        Group.PROOFREADING,
        "S",
        "Draw a line across an object, or click in each of its two parts.",
        "Draw a line across an object, or click in each of its parts.",
        is_thin=True,
        on_stroke=actions.split,
    ),
    Tool.DELETE: ToolSpec(
        "Delete",
        Group.PROOFREADING,
        "D",
        "Click objects to delete them, or select them and press this button or the Delete key.",
        "Click an object to delete it.",
        is_thin=True,
        on_stroke=actions.delete,
        on_selected=Annotation.delete,
    ),
    Tool.DRAW: ToolSpec(
        "Draw",
        Group.PROOFREADING,
        "W",
        "Add exactly the pixels under the brush to the object that you start on.",
        "Draw outward from an object. A stroke that touches none makes a new one.",
        on_stroke=actions.draw,
    ),
    Tool.RUB_OUT: ToolSpec(
        "Rub out",
        Group.PROOFREADING,
        "Q",
        "Take exactly the pixels under the brush from any object.",
        "Paint over what no object should have.",
        on_stroke=actions.rub_out,
    ),
    Tool.SPLIT_REGION: ToolSpec(
        "Split",
        Group.REGIONS,
        None,
        "Click a region to split it. Shift-click merges it.",
        "Click a region to split it, or Shift-click to merge it.",
        mode=PAN,
        on_click=actions.split_region,
    ),
    Tool.MERGE_REGION: ToolSpec(
        "Merge",
        Group.REGIONS,
        None,
        "Click a region to merge it into its parent. Shift-click splits it.",
        "Click a region to merge it, or Shift-click to split it.",
        mode=PAN,
        on_click=actions.merge_region,
    ),
    Tool.TAKE_REGION: ToolSpec(
        "Take",
        Group.REGIONS,
        None,
        "Click a region to keep it as an object. Paint lists them.",
        "Click a region to keep it as an object. Paint lists them.",
        mode=PAN,
        on_click=actions.take_region,
    ),
    # napari's colour picker and its transform mode have no button of ours.
    Tool.OTHER_MODE: ToolSpec("", None, None, "", mode="pick"),
}
