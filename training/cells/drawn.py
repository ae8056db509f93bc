"""Labelled images that our code draws, in the looks of many kinds of microscope."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from training.cells import camera, layouts, looks, shapes, stains
from training.cells.fields import Labels, Plane, Random, clouds, noise
from training.cells.samples import Sample
from training.cells.scene import Scene


def _nuclei(rng: Random, side: int, size: float) -> Labels:
    cover, overlap, spread = rng.scale(0.06, 0.8), rng.uniform(0, 0.3), rng.uniform(0.08, 0.35)
    return layouts.scatter(rng, side, size, layouts.ovals(rng), cover, overlap, spread)


def _tissue(rng: Random, side: int, size: float) -> Labels:
    labels = layouts.mosaic(rng, side, size)
    if rng.chance(0.45):
        labels = layouts.with_holes(rng, labels, size)
    return layouts.rounded(rng, labels, size / 12) if rng.chance(0.3) else labels


def _packed(rng: Random, side: int, size: float) -> Labels:
    return layouts.mosaic(rng, side, size, irregular=rng.chance(0.4))


def _neurites(rng: Random, side: int, size: float) -> Labels:
    labels = layouts.mosaic(rng, side, size, irregular=True)
    return layouts.rounded(rng, labels, size / 14, max(0.7, size * rng.uniform(0.015, 0.05)))


def _cultured(rng: Random, side: int, size: float) -> Labels:
    if rng.chance(0.3):
        colony = layouts.with_holes(rng, layouts.mosaic(rng, side, size), size)
        return layouts.rounded(rng, colony, size / 8)
    sorts = layouts.spread_cells, layouts.ovals, layouts.rods
    shape = sorts[rng.choice(3, p=(0.42, 0.36, 0.22))](rng)
    cover, overlap = rng.uniform(0.1, 0.85), rng.uniform(0.05, 0.3)
    return layouts.scatter(rng, side, size, shape, cover, overlap, rng.uniform(0.05, 0.25))


def _spread(rng: Random, side: int, size: float) -> Labels:
    if rng.chance(0.5):
        return _cultured(rng, side, size)
    return layouts.scatter(rng, side, size, layouts.ovals(rng), rng.uniform(0.4, 0.9), 0.2, 0.15)


def _heap(rng: Random, side: int, size: float) -> Labels:
    sorts = layouts.ovals, layouts.crystals, layouts.rods, layouts.spread_cells
    choice = rng.choice(5, p=(0.25, 0.33, 0.12, 0.05, 0.25))
    shape = sorts[choice](rng) if choice < 4 else lambda: layouts.CIRCLE
    cover, overlap, spread = rng.scale(0.08, 1), rng.scale(0.02, 0.55), rng.scale(0.04, 0.55)
    return layouts.scatter(rng, side, size, shape, cover, overlap, spread, piled=True)


def _glowing(rng: Random, side: int, size: float) -> Labels:
    return (_nuclei if rng.chance(0.65) else _cultured)(rng, side, size)


def _apart(rng: Random, side: int, size: float) -> Labels:
    """A few objects of awkward shapes."""
    shape = (layouts.worms, layouts.worms, layouts.spread_cells, layouts.crystals)[rng.integers(4)]
    return layouts.scatter(rng, side, size, shape(rng), rng.scale(0.05, 0.3), 0.01)


def _outlined(rng: Random, side: int, size: float) -> Labels:
    return (_tissue if rng.chance(0.85) else _nuclei)(rng, side, size)


def _anything(rng: Random, side: int, size: float) -> Labels:
    return (_heap, _cultured, _tissue)[rng.integers(3)](rng, side, size)


def _nothing(rng: Random, side: int, size: float) -> Labels:
    return np.zeros((side, side), np.int32)


def _section(rng: Random, side: int, size: float) -> Labels:
    """Nuclei of one sort, or large ones among small and long ones."""
    labels = _nuclei(rng, side, size)
    if rng.chance(0.5):
        shape = layouts.ovals(rng) if rng.chance(0.5) else layouts.rods(rng)
        small = layouts.scatter(
            rng, side, size * rng.uniform(0.5, 0.8), shape, rng.scale(0.02, 0.2)
        )
        is_free = np.bincount(small.ravel(), labels.ravel() > 0) == 0
        labels = np.where((small > 0) & is_free[small], small + labels.max(), labels)
    return labels


def _dense(rng: Random, side: int, size: float) -> Labels:
    """Cells as cytometrists outline them: each nucleus with a narrow margin."""
    cover, spread = rng.uniform(0.3, 0.6), rng.uniform(0.1, 0.3)
    nuclei = layouts.scatter(rng, side, 0.8 * size, layouts.ovals(rng), cover, 0.05, spread)
    return layouts.grown(rng, nuclei, size * rng.uniform(0.07, 0.16))


def _any_cells(rng: Random, side: int, size: float) -> Labels:
    return (_cultured if rng.chance(0.65) else _tissue)(rng, side, size)


def _microbes(rng: Random, side: int, size: float) -> Labels:
    if rng.chance(0.5):
        return layouts.colony(rng, side, size)
    shape = layouts.rods(rng) if rng.chance(0.7) else layouts.ovals(rng)
    return layouts.scatter(rng, side, size, shape, rng.uniform(0.1, 0.8), 0.1, 0.15)


def _glass(rng: Random, scene: Scene, size: float) -> Plane:
    """An empty field of a slide, in which only a few values remain between the blocks of JPEG."""
    side = 8 * round(scene.side / 8 / rng.scale(0.7, 2))
    if rng.chance(0.6):  # each block is flat
        fields = [noise(rng, side // 8, rng.scale(0.8, 4)) * rng.scale(0.3, 1.5) for _ in range(4)]
        blocks = (np.dstack(fields[1:]) * rng.chance(0.8) + fields[0][..., None]).round()
        stored = blocks.repeat(8, axis=0).repeat(8, axis=1)
        stored = stored @ (np.eye(3) + rng.sometimes(0.7, 0, 0.8) * rng.normal(size=(3, 3)))
    else:
        field = np.dstack([looks.empty(rng, Scene(np.zeros((side, side), np.int32)), size)] * 3)
        field = field / (field.std() + 1e-6) + rng.normal(0, rng.scale(0.2, 2), field.shape)
        field += rng.sometimes(0.8, 0, 2) * np.dstack([clouds(rng, side, 8, 80) for _ in range(3)])
        stored = camera.jpeg(rng, rng.uniform(0.85, 0.97) + rng.scale(0.003, 0.02) * field)
    return cv2.resize(stored, (scene.side,) * 2, interpolation=cv2.INTER_CUBIC)


class DrawnKind(NamedTuple):
    """A kind of drawn image.

    Attributes:
        share: Its weight among all kinds.
        negated: The share of it that is negated.
        noisiest: The strongest noise, as a share of the range. At 0, no camera is simulated.
        counts: The share of it in which single photons or ions show.
    """

    share: float
    layout: Callable[[Random, int, float], Labels]
    look: Callable[[Random, Scene, float], Plane]
    diameters: tuple[float, float]
    negated: float = 0.0
    noisiest: float = 0.2
    counts: float = 0.0


KINDS = {
    "fluorescent": DrawnKind(6, _glowing, looks.fluorescent, (18, 100), 0.15, counts=0.2),
    "bright-and-dim": DrawnKind(3.5, _nuclei, looks.bright_and_dim, (18, 60), noisiest=0.012),
    "speckled": DrawnKind(5, _apart, looks.speckled, (30, 110), 0.2, noisiest=0.06),
    "walls": DrawnKind(6, _outlined, looks.walls, (16, 100), 0.25),
    "thick-walls": DrawnKind(3, _packed, looks.thick_walls, (18, 70)),
    "smooth-walls": DrawnKind(3.5, _packed, looks.smooth_walls, (20, 80), noisiest=0.02),
    "histology": DrawnKind(14, _section, stains.histology, (16, 50), noisiest=0.04),
    "whole-cells": DrawnKind(6.5, _any_cells, stains.whole_cells, (24, 100), noisiest=0.12),
    "only-nuclei": DrawnKind(2, _nuclei, stains.only_nuclei, (18, 60), counts=0.1),
    "cytometry": DrawnKind(8, _dense, stains.cytometry, (20, 36), noisiest=0.1, counts=0.85),
    "microbes": DrawnKind(5, _microbes, looks.microbes, (16, 45), noisiest=0.08),
    "relief": DrawnKind(9, _cultured, looks.relief, (28, 150), 0.5),
    "flat": DrawnKind(8, _spread, looks.flat, (45, 150), noisiest=0.05),
    "phase": DrawnKind(11, _cultured, looks.phase, (22, 130), 0.1),
    "electron": DrawnKind(12, _neurites, looks.electron, (24, 90)),
    "particles": DrawnKind(12, _heap, looks.particles, (20, 150), 0.15),
    "textured": DrawnKind(3, _anything, looks.textured, (22, 130), 0.5),
    "shapes": DrawnKind(11, shapes.layout, shapes.look, (26, 60), 0.3, noisiest=0.15),
    "empty": DrawnKind(2.5, _nothing, looks.empty, (30, 30), 0.3, noisiest=0.05),
    "glass": DrawnKind(2.5, _nothing, _glass, (30, 30), noisiest=0),
}


def draw(rng: Random, name: str | None = None) -> Sample:
    """A new image of the named kind, or of any, with its labels."""
    return finished(rng, *_sketch(rng, name))


def raw_drawing(rng: Random) -> tuple[str, Plane]:
    """The name of any kind, and a new image of it as the camera gives it."""
    name, image, labels, size = _sketch(rng, None)
    return name, _taken(rng, name, image, labels, size)


def finished(rng: Random, name: str, image: Plane, labels: Labels, size: float) -> Sample:
    """The sample that a camera makes of an image of the named kind."""
    return Sample.of(_taken(rng, name, image, labels, size), labels, name)


def _sketch(rng: Random, name: str | None) -> tuple[str, Plane, Labels, float]:
    shares = np.array([kind.share for kind in KINDS.values()])
    name = name or str(rng.choice(list(KINDS), p=shares / shares.sum()))
    kind = KINDS[name]
    size = rng.scale(*kind.diameters)
    labels = kind.layout(rng, int(np.clip(6 * size, 224, 512)), size)
    return name, kind.look(rng, Scene(labels), size), labels, size


def _taken(rng: Random, name: str, image: Plane, labels: Labels, size: float) -> Plane:
    """The image with channels last. If the specimen ends in it, so do the `labels`."""
    kind, is_colour = KINDS[name], name == "histology"
    image = np.atleast_3d(image.astype(np.float32))
    if kind.noisiest:
        image = camera.photograph(
            rng, image, size, is_colour=is_colour, noisiest=kind.noisiest, counts=kind.counts
        )
    if rng.chance(0.5 if name in ("particles", "speckled", "textured") else 0.03) and labels.any():
        camera.add_lettering(rng, image, labels, size)
    if rng.chance(0.1 if is_colour else 0.03) and labels.any():
        camera.end_specimen(rng, image, labels, 1 if is_colour else rng.choice([0, image.mean()]))
    return -image if rng.chance(kind.negated) else image
