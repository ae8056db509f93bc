"""From the strokes of a part to its objects, and to a better part for one that needs it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce

import numpy as np

from napari_hws.core.boxes import overlap, relative, split_labels, union
from napari_hws.core.errors import EmptyPicture
from napari_hws.core.grid import Box
from napari_hws.core.live import LiveSegmentation
from napari_hws.core.progress import checkpoint
from napari_hws.image.picture import Picture
from napari_hws.image.size import LARGE
from napari_hws.image.source import Source
from napari_hws.image.view import View
from napari_hws.objects.history import Contents
from napari_hws.objects.label_array import LabelArray
from napari_hws.objects.patches import KeptObject
from napari_hws.segmentation.layout import Part
from napari_hws.segmentation.parts import MAX_SEARCHED, Parts, has_outline
from napari_hws.segmentation.prompting import Prompts
from napari_hws.segmentation.settings import Settings
from napari_hws.segmentation.stages import Stages, start_live

#: The parts that were last worked on stay ready, up to so many pixels in all.
READY_PIXELS = LARGE


class Engine:
    """The pixels and the hierarchy of one part, with the segmentation of its last strokes."""

    def __init__(self, view: View, picture: Picture, stages: Stages) -> None:
        self.view, self.picture, self.stages = view, picture, stages
        self._live: LiveSegmentation | None = None
        self._part, self._prompts = Part(view), Prompts(view)  # what `_live` has been told

    def solve(self, part: Part, settings: Settings) -> tuple[KeptObject, ...]:
        live, self._live = self._live, None  # if this fails, it is left half done
        if live is None or part.saved is not self._part.saved:
            live = start_live(self.stages.hierarchy(settings), self.picture, settings)
            self._start(part)
        at, before = self.view.time_point, self._part
        kept = self._kept.follow(before.kept, part.kept)[0].get(at)
        if live.refinement is None:
            marked = self._markers.follow(before.strokes, part.strokes)[0].get(at)
            changed = marked and live.update(self._markers.array[at], marked)
        else:
            contents = Contents(part.strokes, part.kept)
            self._prompts.teller(at, contents, self._kept.array[at])(live.refinement, kept)
            live.refinement.advance()
            changed = live.refinement.take_changes()
        objects = self._objects(live.labels, union(changed, kept), part)
        self._live, self._part = live, replace(part, objects=objects)
        return objects

    def _start(self, part: Part) -> None:
        self._markers, self._kept = LabelArray(self.view), LabelArray(self.view)
        self._part, self._prompts = Part(self.view, saved=part.saved), Prompts(self.view)
        if part.saved is not None:
            self._prompts.hold_to(part.saved[0], {self.view.time_point: list(part.saved[1])})

    def _objects(self, labels: np.ndarray, box: Box | None, part: Part) -> tuple[KeptObject, ...]:
        """Those that lie away from a box around all changes stay the same objects."""
        if box is None:
            return self._part.objects
        view, numbers = self.view, sorted({stroke.number for stroke in part.own})
        touched = {number for number, _, _ in split_labels(labels[box], box, numbers)}
        places = {
            one: relative(view.of_space(one.box), view.space_window) for one in self._part.objects
        }
        touched |= {one.number for one, own in places.items() if overlap(own, box)}
        for old, own in places.items():
            box = (old.number in touched and union(box, own)) or box
        free = np.where(self._kept.array[view.time_point][box], 0, labels[box])
        found = (one for one in split_labels(free, box, numbers) if one[0] in touched)
        objects = [KeptObject.at(view, own, mask, number, "") for number, own, mask in found]
        objects += [one for one in places if one.number not in touched]
        return tuple(sorted(objects, key=lambda one: one.number))


class Solver:
    """The engines for one source and one set of settings. One thread at a time may `solve`."""

    def __init__(
        self, source: Source, settings: Settings, checksums: dict[View, list[int]]
    ) -> None:
        self.parts = Parts(source.view, source.spacing)
        self._source, self._settings, self._checksums = source, settings, checksums
        self._engines: tuple[Engine, ...] = ()  # the latest last

    @property
    def prepared(self) -> list[View]:
        return [engine.view for engine in reversed(self._engines)]

    def solve(
        self, part: Part, contents: Contents, shown: Engine | None, *, may_move: bool
    ) -> Iterator[list[Part]]:
        """Yield the part with its objects. Then perhaps, after it, new parts for some of them."""
        solved = replace(self._solved(part, shown), is_unsettled=not may_move)
        moves = {one: self._better(solved, one) for one in solved.objects if may_move}
        if not any(moves.values()):
            yield [replace(solved, settled=solved.settled | {one.number for one in moves})]
            return
        yield [replace(solved, is_solved=False)]
        found = (
            self._moved(solved, one, view, contents, shown) for one, view in moves.items() if view
        )
        moved = list(filter(None, found))
        rest = set(part.own).difference(*(one.own for one in moved))
        solved = replace(solved, settled=solved.settled | {one.number for one in moves})
        yield [solved.following(contents, rest), *moved]

    def _solved(self, part: Part, shown: Engine | None) -> Part:
        engine = self._engine(part.view, shown)
        objects = () if engine is None else engine.solve(part, self._settings)
        return replace(part, objects=objects, is_solved=True)

    def _engine(self, view: View, shown: Engine | None) -> Engine | None:
        """None if all of the part is NaN or lies outside the mask."""
        known = (one for one in (*self._engines, shown) if one and is_same_picture(one.view, view))
        engine, source = next(known, None), replace(self._source, view=view)
        others = [one for one in self._engines if one is not engine]
        while others and view.n_pixels + sum(one.view.n_pixels for one in others) > READY_PIXELS:
            dropped = others.pop(0).view
            if shown is None or dropped != shown.view:
                self._checksums.pop(dropped, None)
        self._engines = (*others, *filter(None, [engine]))
        if engine is None:
            checkpoint("Reading the image")
            source.check_fits()
            with suppress(EmptyPicture):
                picture, self._checksums[view] = source.read()
                self._engines += (engine := Engine(view, picture, Stages(picture)),)
        return engine

    def _better(self, part: Part, found: KeptObject) -> View | None:
        """A wider or finer part for an object of one that was just solved, if it needs one."""
        parts, view = self.parts, part.view
        box, better = view.of_space(found.box), None
        is_drawn = any(one.kind == "outline" for one in part.own if one.number == found.number)
        if parts.cuts_off(view, box):
            better = parts.wider(view, box)
        elif found.number not in part.settled and not is_drawn:
            better = parts.finer(view, box)
            if not self._is_found(part, found):
                better = better or parts.wider(view, view.space_window, MAX_SEARCHED)
        return better and replace(better, time_point=view.time_point)

    def _is_found(self, part: Part, found: KeptObject) -> bool:
        [(_, box, mask)], picture = found.pieces(part.view), self._engines[-1].picture
        return self.parts.cuts_off(part.view, part.view.of_space(found.box)) or has_outline(
            (picture.boundaries or picture).all_channels, box, mask
        )

    def _moved(
        self, old: Part, found: KeptObject, view: View, contents: Contents, shown: Engine | None
    ) -> Part | None:
        """The last of ever better parts in which there is a real object, if there is one."""
        own = [one for one in old.own if one.number == found.number]
        spans = (one.box_in(self.parts.picture) for one in own)
        paint, tried, best = reduce(union, spans) or (), [old.view], None
        better: View | None = view
        is_search = view.grid <= old.view.grid and not self.parts.cuts_off(
            old.view, old.view.of_space(found.box)
        )
        while better is not None and not any(is_same_picture(better, one) for one in tried):
            tried.append(better)
            if not self.parts.holds(better, paint):  # it has strokes elsewhere in the old part
                around = union(paint, self.parts.box_of(better)) or paint
                wider = self.parts.around(around, self.parts.step_of(better.grid))
                better = replace(wider, time_point=better.time_point)
            checkpoint("Widening" if better.grid <= old.view.grid else "Looking closer")
            part = self._solved(Part(better).following(contents, own), shown)
            if not part.objects:
                break
            # A search counts only if it shows that the object did not fit into the old part.
            is_larger = not self.parts.holds(
                old.view, part.objects[0].box_in(self.parts.picture) or ()
            )
            if (is_larger or not is_search) and self._is_found(part, part.objects[0]):
                best = part = replace(part, settled=frozenset([found.number]))
            better = self._better(part, part.objects[0])
        return best


def is_same_picture(one: View, other: View) -> bool:
    return (one.geometry, one.time_point) == (other.geometry, other.time_point)
