"""Slow results that a dock keeps for as long as it needs them."""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from functools import partial
from typing import Generic, TypeVar

from napari_hws.annotation.jobs import Jobs
from napari_hws.core.errors import InputError

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class KeyedResults(Generic[Key, Value]):
    """One job works out the values in turn. A key holds all that its value depends on.

    `done` has the value of each finished key, or the text that says why it has none.
    """

    def __init__(self, jobs: Jobs, title: str, on_result: Callable[[], object]) -> None:
        self._jobs, self._title, self._on_result = jobs, title, on_result
        self._job = title, id(self)
        self.done: dict[Key, Value | str] = {}
        self._due: list[Key] = []

    @property
    def is_stalled(self) -> bool:
        """Whether a cancel left some keys without a value."""
        return bool(self._due) and not self._jobs.is_running(self._job)

    def get(self, key: Key) -> Value | None:
        outcome = self.done.get(key)
        return None if isinstance(outcome, str) else outcome

    def keep_only(self, keys: Container[Key]) -> None:
        self.done = {key: outcome for key, outcome in self.done.items() if key in keys}

    def work_out(self, names: Mapping[Key, str], work: Callable[[Key], Value]) -> None:
        """Have the job do those of these keys that are not done. A failure gives the key's name."""
        missing = {key: name for key, name in names.items() if key not in self.done}
        if list(missing) != self._due or self.is_stalled:
            self.stop()
            if missing:
                self._jobs.run(self._job, partial(_each, missing, work), self._take, self._title)
            self._due = list(missing)

    def stop(self) -> None:
        self._due = []
        self._jobs.cancel(self._job)

    def _take(self, result: tuple[Key, Value | str]) -> None:
        key, outcome = result
        self.done[key] = outcome
        self._due.remove(key)
        self._on_result()
        if isinstance(outcome, str):
            self._jobs.status.warn(outcome)


def _each(names: dict[Key, str], work: Callable[[Key], Value]) -> Iterator[tuple[Key, Value | str]]:
    for key, name in names.items():
        try:
            yield key, work(key)
        except InputError as error:
            yield key, f"{name}: {error}"
