"""One undo history for an image's strokes and its kept objects."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from napari_hws.core.kept import KeptObject, Strokes

MOST_UNDOS = 100  # as napari's own, so that it remembers every stroke that we do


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


class History:
    """What was done, in order. None stands for a stroke, which napari itself can undo."""

    def __init__(self) -> None:
        self.shelf = Shelf()
        self.past: deque[Step | None] = deque(maxlen=MOST_UNDOS)
        self.future: deque[Step | None] = deque()

    def add(self, step: Step | None) -> None:
        self.past.append(step)
        self.future.clear()

    def forget_strokes(self) -> None:
        """Follow napari, which forgets them when the markers layer gets another array."""
        self.past = deque(filter(None, self.past), MOST_UNDOS)
        self.future = deque(filter(None, self.future))
