"""One object's strokes, from the first to the last, with the network's own answers between."""

import math

import cv2
import numpy as np

from napari_hws.core.arrays import Bools, Floats
from napari_hws.core.boxes import bounding_box, union
from napari_hws.core.markers import BACKGROUND, FIRST_OBJECT
from napari_hws.core.refinement.closeup import CloseUp
from napari_hws.core.refinement.correction import OPPONENTS, changeable_cells, network_input
from napari_hws.core.refinement.parameters import REFINED
from napari_hws.core.refinement.prompts import Prompt, extent, points_of
from napari_hws.core.refinement.window import SIDE, Window
from training.cells.fields import Labels, Random, noise, warp
from training.clicks import user
from training.clicks.pictures import LabelledPicture

TO_COLOURS = np.linalg.inv(OPPONENTS)
MAX_STROKES = 9


def _piece(rng: Random, mask: Bools) -> Bools:
    """One connected piece. A crop that is mirrored at the image's edge may hold an object twice."""
    count, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    return mask if count <= 2 else pieces == pieces[user.any_point(rng, mask)]


def _with_neighbour(rng: Random, mask: Bools, labels: Labels) -> Bools:
    """A mask joined to an object that touches it or nearly does, if there is one."""
    kernel = np.ones((5, 5), np.uint8)
    beside = (cv2.dilate(mask.astype(np.uint8), kernel) > 0) & ~mask & (labels > 0)
    if not beside.any():
        return mask
    both = mask | (labels == labels[user.any_point(rng, beside)])
    return cv2.morphologyEx(both.astype(np.uint8), cv2.MORPH_CLOSE, kernel) > 0


def _varied(rng: Random, mask: Bools, labels: Labels) -> Bools:
    """Another opinion of an object: with a neighbour, in part, larger, smaller or bent."""
    size, side = math.sqrt(mask.sum()), len(mask)
    match rng.choice(4, p=(0.3, 0.15, 0.4, 0.15)):
        case 0:
            other = _with_neighbour(rng, mask, labels)
        case 1:
            field = noise(rng, side, size * rng.uniform(1, 3))
            other = mask & (field > np.quantile(field[mask], rng.uniform(0.2, 0.6)))
        case 2:
            outward = user.distance_to(mask) - user.distance_to(~mask)
            offset = rng.sign() * rng.scale(0.025, 0.2) * (1 + 0.4 * noise(rng, side, size / 1.5))
            other = outward < offset * size + 0.5 * np.sign(offset)
        case _:
            other = warp(rng, mask.astype(np.uint8), size / 1.5, size * rng.uniform(0.04, 0.15)) > 0
    return _piece(rng, other) if other.sum() >= 16 else mask


class Episode:
    """The state of the work on one object, just after a stroke that the network has yet to see."""

    def __init__(self, rng: Random, picture: LabelledPicture) -> None:
        self.rng, self.planes = rng, picture.planes
        labels = picture.labels
        shown = labels == rng.choice(len(picture.chances), p=picture.chances)
        if not picture.is_photograph:
            shown = _piece(rng, shown)
        differs = rng.chance(0.05 if picture.is_photograph else 0.27)
        self.truth = _varied(rng, shown, labels) if differs else shown
        self.mask = np.zeros_like(shown)
        self.is_photograph = picture.is_photograph
        self.blocked = np.zeros_like(shown)
        if rng.chance(0.15):
            kept = rng.random(len(picture.chances)) < rng.uniform(0.2, 1)
            kept[0] = kept[labels[shown][0]] = False
            self.blocked = np.roll(kept[labels], rng.integers(-1, 2, 2), (0, 1)) & ~self.truth
        self.paint, self.n_strokes = np.zeros(shown.shape, np.uint8), 0
        self.is_second_look = False
        if rng.chance(0.15):  # the user corrects a mask that came from elsewhere
            self.mask = _varied(rng, shown, labels) & ~self.blocked
            if self._add_stroke():
                return
            self.mask = np.zeros_like(shown)
        if rng.chance(0.12):
            self._paint_around(labels, shown)
        first = user.correction(rng, self.truth, self.mask)
        assert first is not None
        self._lay(user.box_around(rng, self.truth) if rng.chance(0.1) else first)
        self.window = self._first_window(_varied(rng, shown, labels))

    def example(self) -> tuple[Floats, Floats, float]:
        """The network's input and target, and how much of the truth the window misses.

        The last is an area in the window's cells.
        """
        window, box, samples = self.window, self.window.box, self.window.samples
        masks = (mask[samples] for mask in (self.mask, self.blocked, self.truth))
        planes = self.planes[:, *samples]
        seen = window.read(np.array([*planes, *masks], np.float32))
        own, rival = (
            window.cover(points_of(self.paint[box] == marker, box))
            for marker in (FIRST_OBJECT, BACKGROUND)
        )
        colours = np.tensordot(TO_COLOURS, seen[:3], 1)
        self.closeup = CloseUp(window, colours, *seen[3:6], own, rival)
        if self.last.kind == "box":
            inputs = network_input(self.closeup, None, self.last.box)
        else:
            self.under_last = window.cover(points_of(self.last.mask, self.last.box))
            inputs = network_input(self.closeup, self.under_last, None)
        missed = np.count_nonzero(self.truth) - np.count_nonzero(self.truth[box])
        return inputs, seen[6], missed / window.step**2

    def advance(self, logits: Floats) -> bool:
        """Take the network's answer and set the next question. False if the work is done."""
        rng, result = self.rng, self._result(logits)
        found = bounding_box(result)
        if found is None:
            return False
        is_first = not self.mask.any() and self.last.kind != "box"
        again = 0.6 if self.window.cuts(found) else 0.35 * is_first
        if not self.is_second_look and rng.chance(again):
            self.is_second_look = True
            shown = union(found, bounding_box(self.mask)) or found
            self.window = self._shaken(Window.around(shown, result.shape))
            return True
        self.mask, self.is_second_look = result, False
        iou = np.count_nonzero(result & self.truth) / np.count_nonzero(result | self.truth)
        is_content = rng.chance(np.interp(iou, (0.82, 0.95), (0.08, 0.6)))
        if is_content or self.n_strokes >= MAX_STROKES:
            return False
        if iou > 0.88 and rng.chance(0.12) and (nudged := user.nudge(rng, self.truth, result)):
            stroke, truth = nudged
            self.truth = truth & ~self.blocked
            return bool(self.truth.any()) and self._add_stroke(stroke)
        return self._add_stroke()

    def _result(self, logits: Floats) -> Bools:
        """The mask that the package would make of the answer, but for the snapping to edges."""
        window, result = self.window, self.mask.copy()
        if self.mask.any():
            region = changeable_cells(self.closeup, logits, self.under_last)
            region = cv2.dilate(region.astype(np.float32), np.ones((5, 5), np.uint8))
            is_open = window.write(region, window.box) > 0.5
        else:
            is_open = np.True_
        np.copyto(result[window.box], window.write(logits, window.box) > 0, where=is_open)
        return np.where(self.paint > 0, self.paint == FIRST_OBJECT, result) & ~self.blocked

    def _lay(self, stroke: Prompt) -> None:
        self.last, self.n_strokes = stroke, self.n_strokes + 1
        if stroke.kind != "box":
            self.paint[stroke.box][stroke.mask] = stroke.marker
            if self.mask.any():
                self.mask[stroke.box][stroke.mask] = stroke.marker == FIRST_OBJECT

    def _paint_around(self, labels: Labels, shown: Bools) -> None:
        """Seeds in the other objects, or strokes on the background, before the first stroke."""
        rng = self.rng
        if rng.chance(0.5):
            self._lay(user.confirmation(rng, self.truth))
            return
        for number in rng.permutation(np.unique(labels[~shown & (labels > 0)]))[:40]:
            point = np.argwhere(labels == number).mean(axis=0).astype(int).tolist()
            if labels[tuple(point)] == number:
                self.paint[user.dab(shown.shape, point, rng.integers(3)) & ~self.truth] = BACKGROUND

    def _add_stroke(self, stroke: Prompt | None = None) -> bool:
        rng, shape = self.rng, self.mask.shape
        stroke = stroke or user.correction(rng, self.truth, self.mask)
        if stroke is None or not self.mask.any():
            return False
        self._lay(stroke)
        if (shown := bounding_box(self.mask)) is None:
            return False
        self.window = self._shaken(Window.around(shown, shape))
        if self.window.step > 1 and rng.chance(0.15):  # a close look at part of a large object
            side = max(span.stop - span.start for span in self.window) * rng.uniform(0.3, 0.65)
            self.window = self._shaken(Window.around(stroke.box, shape, side))
        return True

    def _first_window(self, proposal: Bools) -> Window:
        """Around a proposal, or around the stroke by a guess at the size that may be far off."""
        rng, box, shape = self.rng, self.last.box, self.mask.shape
        if self.last.kind == "box":
            return self._shaken(Window.around(box, shape))
        if rng.chance(0.3) and not self.is_photograph:
            return self._shaken(Window.around(union(bounding_box(proposal), box) or box, shape))
        length = (
            REFINED.window_growth * extent(bounding_box(self.truth) or box) + REFINED.window_margin
        )
        error = math.exp(rng.normal(0.1, 0.75 if rng.chance(0.5) else 0.3))
        if self.is_photograph and rng.chance(0.3):  # the proposal is a part of the figure
            error = rng.uniform(0.25, 0.7)
        moves = rng.normal(0, 0.08, 2) * length * error
        near = tuple(
            slice(p.start + int(m), p.stop + int(m)) for p, m in zip(box, moves, strict=True)
        )
        near = tuple(
            slice(*np.clip((p.start, p.stop), 0, n)) for p, n in zip(near, shape, strict=True)
        )
        return self._shaken(Window.around(union(near, box) or box, shape, length * error))

    def _shaken(self, window: Window) -> Window:
        rng, zoom = self.rng, math.exp(self.rng.normal(0, 0.07))
        lengths = [(s.stop - s.start) * zoom * math.exp(rng.normal(0, 0.04)) for s in window]
        centre = [(s.start + s.stop) / 2 + s.step * rng.normal(0, 1) for s in window]
        return Window.at(centre, lengths, self.mask.shape, SIDE)
