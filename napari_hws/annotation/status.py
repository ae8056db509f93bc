"""The one line that tells the user what is happening."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from psygnal import EmitLoopError, Signal

from napari_hws.core.errors import InputError
from napari_hws.core.memory import OUT_OF_MEMORY

logger = logging.getLogger(__name__)


def describe(error: Exception) -> str:
    """An error in words for the user. One that is not the user's mistake also goes to the log."""
    if isinstance(error, EmitLoopError) and isinstance(error.__cause__, Exception):
        return describe(error.__cause__)  # psygnal's own text is a page long
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    logger.error("napari-hws failed", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"


class Status:
    """The latest message, and whether it is about a problem."""

    changed = Signal()

    def __init__(self) -> None:
        self.text = ""
        self.is_problem = False
        self.hint = "Paint on the object."  # what to do next, once an image is ready

    def say(self, text: str, *, is_problem: bool = False) -> None:
        self.text, self.is_problem = text, is_problem
        self.changed.emit()

    def warn(self, text: str) -> None:
        self.say(text, is_problem=True)

    def report(self, error: Exception) -> None:
        self.warn(describe(error))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Report any error of this block instead of raising it."""
        try:
            yield
        except Exception as error:
            self.report(error)
