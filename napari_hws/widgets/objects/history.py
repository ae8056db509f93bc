"""One undo history for an image's strokes and its kept objects."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from napari_hws.core.kept import KeptObject, Strokes

MAX_UNDOS = 100  # as napari's own, so that it remembers every stroke that we do


@dataclass(frozen=True, eq=False)
class Shelf:
    """An image's kept objects, and the names of those that are being painted again."""

    objects: tuple[KeptObject, ...] = ()
    reopened: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """A change of the shelf, with the strokes that went and came along with it."""

    title: str
    before: Shelf
    after: Shelf
    erased: Strokes
    drawn: Strokes

    def reversed(self) -> "Step":
        return Step(self.title, self.after, self.before, self.drawn, self.erased)


@dataclass(frozen=True)
class Stroke:
    """An edit of the markers layer, which napari itself can undo, and the frames that it is in."""

    frames: frozenset[tuple[int, ...]]


class History:
    """What was done, in order."""

    def __init__(self) -> None:
        self.shelf = Shelf()
        self.past: deque[Step | Stroke] = deque(maxlen=MAX_UNDOS)
        self.future: deque[Step | Stroke] = deque()

    def add(self, step: Step | Stroke) -> None:
        self.past.append(step)
        self.future.clear()

    def forget_strokes(self) -> None:
        """Follow napari, which forgets them when the markers layer gets another array."""
        self.past = deque((step for step in self.past if isinstance(step, Step)), MAX_UNDOS)
        self.future = deque(step for step in self.future if isinstance(step, Step))
