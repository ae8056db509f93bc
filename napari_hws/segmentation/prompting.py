"""From the strokes of the contents to the prompts of the refined method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from napari_hws.core.boxes import whole
from napari_hws.core.refinement.prompts import PAINTED, Prompt
from napari_hws.core.refinement.refined import Refinement
from napari_hws.image.view import TimePoint, View
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject, Stroke


@dataclass
class _Saved:
    """The result in a file, which another processor or release may have given to its strokes."""

    contents: Contents
    prompts: list[Prompt]
    result: list[KeptObject]
    stand_ins: list[Prompt] | None = None  # what gives that result here; None until it is known


class Prompts:
    """The prompts at each time point of one geometry."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._known: WeakKeyDictionary[Stroke, dict[TimePoint, Prompt]] = WeakKeyDictionary()
        self._saved: dict[TimePoint, _Saved] = {}

    def hold_to(self, contents: Contents, results: dict[TimePoint, list[KeptObject]]) -> None:
        """Make later strokes edit these results of the contents, and no others."""
        self._saved = {
            at: _Saved(contents, self.at(at, contents), result) for at, result in results.items()
        }

    def at(self, time_point: TimePoint, contents: Contents) -> list[Prompt]:
        strokes = contents.strokes
        for stroke in strokes:
            if stroke not in self._known:
                self._known[stroke] = {
                    at: Prompt(stroke.number, box, mask, stroke.kind)
                    for at, box, mask in stroke.pieces(self._view)
                }
        return [prompt for one in strokes if (prompt := self._known[one].get(time_point))]

    def teller(
        self, time_point: TimePoint, contents: Contents, kept: np.ndarray
    ) -> Callable[..., None]:
        """What any thread calls with a refinement, and a box around any change in `kept`."""
        prompts = self.at(time_point, contents)
        saved = self._begun_from(time_point, prompts)

        def tell(refinement: Refinement, changed: tuple[slice, ...] | None = None) -> None:
            told = prompts
            if saved and saved.stand_ins is None:
                saved.stand_ins = self._stand_ins(time_point, saved, refinement)
                changed = None if saved.contents.objects == contents.objects else whole(kept.shape)
            if saved and saved.stand_ins is not None:
                told = saved.stand_ins + prompts[len(saved.prompts) :]
            refinement.set_prompts(told, kept, changed)

        return tell

    def must_check(self, time_point: TimePoint, contents: Contents) -> bool:
        """Whether `teller` would first have to follow all the saved strokes."""
        if time_point not in self._saved or self._saved[time_point].stand_ins is not None:
            return False
        return self._begun_from(time_point, self.at(time_point, contents)) is not None

    def _begun_from(self, time_point: TimePoint, prompts: list[Prompt]) -> _Saved | None:
        saved = self._saved.get(time_point)
        return (
            saved
            if saved and _keys(prompts[: len(saved.prompts)]) == _keys(saved.prompts)
            else None
        )

    def _stand_ins(self, at: TimePoint, saved: _Saved, refinement: Refinement) -> list[Prompt]:
        """The saved prompts if they give the saved result, or else their paint and its outlines."""
        kept, result = LabelArray(self._view), LabelArray(self._view)
        kept.draw(saved.contents.objects, {at: whole(self._view.shape)})
        result.draw(saved.result)
        refinement.set_prompts(saved.prompts, kept.array[at], whole(self._view.shape))
        refinement.advance()
        if np.array_equal(refinement.labels, result.array[at]):
            return saved.prompts
        paint = [replace(one, kind="exact") for one in saved.prompts if one.kind in PAINTED]
        return paint + [
            Prompt(one.number, box, mask, "outline")
            for one in saved.result
            for _, box, mask in one.pieces(self._view)
        ]


def _keys(prompts: list[Prompt]) -> list[bytes]:
    return [prompt.key for prompt in prompts]
