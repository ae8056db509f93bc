"""Keeps the results of a movie's other frames up to date, in the background."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from napari_hws.core.errors import InputError
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.progress import checkpoint
from napari_hws.pipeline import Settings, Stages
from napari_hws.widgets.state.source import Source
from napari_hws.widgets.state.strokes import Sheet

if TYPE_CHECKING:
    from napari_hws.widgets.state.model import Model

Frame = tuple[int, ...]


class OtherFrames:
    """Knows which frames' results are current, and recomputes those that are not.

    Without it, a movie saved after a change of settings would mix old and new results.
    """

    def __init__(self, model: "Model", take: Callable[[Frame, np.ndarray], None]) -> None:
        self._model, self._take = model, take
        self._current: set[Frame] = set()
        self._due: set[Frame] = set()

    @property
    def current(self) -> frozenset[Frame]:
        return frozenset(self._current)

    @property
    def is_behind(self) -> bool:
        """Whether some frames that `catch_up` set out to do are not done yet."""
        return bool(self._due)

    def outdate(self, frame: Frame | None = None) -> None:
        """Note that one frame's result, or every frame's, is out of date."""
        self._model.jobs.cancel("frames")
        self._due = set()
        self._current = set() if frame is None else self._current - {frame}

    def catch_up(self, sheet: Sheet) -> None:
        """Note that the shown frame is current, and start on the painted ones that are not."""
        model, source = self._model, self._model.source
        if source is None or model.outside_name is not None:  # that hierarchy is of one frame
            return
        self._current.add(source.frame)
        frames, settings = sorted(sheet.painted_frames - self._current), model.settings
        self._due = set(frames)

        def work() -> Iterator[tuple[Frame, np.ndarray]]:
            for done, frame in enumerate(frames):
                checkpoint(f"{done + 1} of {len(frames)}")
                yield frame, _segment(replace(source, frame=frame), settings, sheet.markers[frame])

        if frames:
            model.jobs.run("frames", work, self._deliver, "Updating other frames")

    def _deliver(self, result: tuple[Frame, np.ndarray]) -> None:
        self._current.add(result[0])
        self._due.discard(result[0])
        self._take(*result)


def _segment(source: Source, settings: Settings, markers: np.ndarray) -> np.ndarray:
    if not markers.any():
        return markers
    try:
        picture = source.read()
        tree = Stages(source.read_boundaries() or picture).hierarchy(settings)
    except InputError:  # such as an empty mask; the dock says so when the user goes there
        return np.zeros_like(markers)
    live = LiveSegmentation(tree, settings.method, picture.without_alpha, settings.frame)
    live.update(markers)
    return live.labels
