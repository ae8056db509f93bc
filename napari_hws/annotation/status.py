"""The one line that tells the user what is happening."""

from collections.abc import Iterator
from contextlib import contextmanager

from psygnal import Signal

from napari_hws.annotation.outcomes import Failed, Note, Outcome, Prepared, describe


class Status:
    """The latest outcome. Code goes by its type, and only the status line reads its `text`."""

    changed = Signal()

    def __init__(self) -> None:
        self.outcome: Outcome | None = None
        self.hint = "Paint on the object."  # what to do next, once an image is ready

    @property
    def text(self) -> str:
        outcome = self.outcome
        is_start = isinstance(outcome, Prepared) and outcome.is_blank and not outcome.is_in_view
        return f"{outcome} {self.hint}".strip() if is_start else str(outcome or "")

    @property
    def is_problem(self) -> bool:
        return self.outcome is not None and self.outcome.is_problem

    def show(self, outcome: Outcome | None) -> None:
        self.outcome = outcome
        self.changed.emit()

    def say(self, text: str, *, is_problem: bool = False) -> None:
        self.show((Failed if is_problem else Note)(text) if text else None)

    def warn(self, text: str) -> None:
        self.show(Failed(text))

    def report(self, error: Exception) -> None:
        self.show(Failed(describe(error), type(error)))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Report any error of this block instead of raising it."""
        try:
            yield
        except Exception as error:
            self.report(error)
