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
    JOIN = auto()
    CUT = auto()
    MOTHER = auto()
    FINER = auto()
    COARSER = auto()
    TAKE_REGION = auto()
    OTHER_MODE = auto()


class Group(Enum):
    """The tools whose buttons stand together."""

    BRUSHES = auto()
    PROOFREADING = auto()
    TRACKS = auto()
    REGIONS = auto()


@dataclass(frozen=True)
class ToolSpec:
    """How a tool is offered, and what it does. A tool without an action paints markers."""

    title: str
    group: Group | None
    key: str
    tooltip: str
    hint: str = ""  # what the status line says when the user picks the tool
    mode: str = "paint"  # the mode of the `markers` layer
    shares_key: bool = False  # whether the user's own Labels layers keep napari's use of the key
    is_thin: bool = False  # whether it only points, so that a wide brush would be in the way
    needs_refined_method: bool = False
    on_click: Callable[[actions.Click], None] | None = None
    #: If it returns a prompt, the stroke stays on show and comes again with the next one.
    on_stroke: Callable[[actions.Stroke], str | None] | None = None
    #: The eraser's action for a drag that has touched no stroke.
    on_miss: Callable[[actions.Stroke], None] | None = None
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
        "Object",
        Group.BRUSHES,
        "P",
        "Paint inside what you want. The right button paints background. T switches brushes.",
        shares_key=True,
    ),
    Tool.BACKGROUND: ToolSpec(
        "Background",
        Group.BRUSHES,
        "X",
        "Paint on what you do not want. T switches brushes.",
        shares_key=True,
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
        "Erase",
        Group.BRUSHES,
        "E",
        "Erase strokes. A drag that touches no stroke erases the pixels of objects.",
        "Drag over strokes, or over pixels that an object should not have.",
        mode="erase",
        shares_key=True,
        on_miss=actions.erase,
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
        "Add exactly the pixels under the brush to the object that you start on. A loop fills.",
        "Draw outward from an object. Elsewhere you add to the selected one, or make a new one.",
        on_stroke=actions.draw,
    ),
    Tool.JOIN: ToolSpec(
        "Join",
        Group.TRACKS,
        "Shift+J",
        "Click a cell, and then the same cell at another time point, to give it one number.",
        "Click where a track ends or starts.",
        mode=PAN,
        on_click=actions.join,
    ),
    Tool.CUT: ToolSpec(
        "Cut",
        Group.TRACKS,
        "Shift+K",
        "Click a cell to start a new track there. On a newborn, that takes away her mother.",
        "Click the first object that does not belong to its track.",
        mode=PAN,
        on_click=actions.cut,
    ),
    Tool.MOTHER: ToolSpec(
        "Mother",
        Group.TRACKS,
        "Shift+M",
        "Click a daughter and her mother. If her track goes on, that is the other daughter.",
        "Click a daughter where she starts, or her mother.",
        mode=PAN,
        on_click=actions.set_mother,
    ),
    Tool.FINER: ToolSpec(
        "Finer",
        Group.REGIONS,
        "9",
        "Click a region to replace it with its children. Shift-click makes it coarser.",
        "Click a region to make it finer, or Shift-click to make it coarser.",
        mode=PAN,
        on_click=actions.make_finer,
    ),
    Tool.COARSER: ToolSpec(
        "Coarser",
        Group.REGIONS,
        "8",
        "Click a region to replace it with its parent. Shift-click makes it finer.",
        "Click a region to make it coarser, or Shift-click to make it finer.",
        mode=PAN,
        on_click=actions.make_coarser,
    ),
    Tool.TAKE_REGION: ToolSpec(
        "Take",
        Group.REGIONS,
        "Q",
        "Click a region to keep it as an object.",
        "Click a region to keep it as an object. In Tree, the wheel picks its size.",
        mode=PAN,
        on_click=actions.take_region,
    ),
    # napari's colour picker and its transform mode have no button of ours.
    Tool.OTHER_MODE: ToolSpec("", None, "", "", mode="pick"),
}
