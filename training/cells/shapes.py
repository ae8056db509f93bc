"""Drawn objects that are hollow, bent, angular or plainly round, as in a test image."""

import cv2
import numpy as np

from training.cells import layouts, looks
from training.cells.fields import Labels, Plane, Random, warp
from training.cells.scene import Scene


def layout(rng: Random, side: int, size: float) -> Labels:
    """Discs that overlap, or a few rings, arcs, bent bars and rectangles that do not touch."""
    if rng.chance(0.2):
        cover, overlap, spread = rng.uniform(0.1, 0.5), rng.scale(0.03, 0.2), rng.scale(0.03, 0.4)
        return layouts.scatter(rng, side, size, lambda: layouts.CIRCLE, cover, overlap, spread)
    if rng.chance(0.45):  # one that fills a small picture, which the network sees mirrored
        small = round(size * rng.scale(1.4, 3.5))
        shape = _shape(rng, small, rng.normal(small / 2, size / 20, 2), size * 0.6)
        return cv2.connectedComponents(np.pad(shape, (0, side), "symmetric")[:side, :side])[1]
    labels = np.zeros((side, side), np.int32)
    for number in range(1, rng.integers(3, 14)):
        centre = side * rng.uniform(0.15, 0.85, 2)
        shape = _shape(rng, side, centre, size * rng.scale(0.5, 1.3))
        if not labels[cv2.dilate(shape, np.ones((5, 5), np.uint8)) > 0].any():
            labels[shape > 0] = number
    return warp(rng, labels, rng.scale(15, 60), rng.scale(0.5, 4)) if rng.chance(0.4) else labels


def look(rng: Random, scene: Scene, size: float) -> Plane:
    """Mostly even, each object at the same brightness or at its own."""
    if rng.chance(0.25):
        return (looks.textured, looks.fluorescent)[rng.integers(2)](rng, scene, size)
    levels = 1 - rng.sometimes(0.4, 0.2, 0.6) * rng.random(scene.labels.max() + 1)
    return (levels[scene.labels] * (scene.labels > 0)).astype(np.float32)


def _shape(rng: Random, side: int, centre: np.ndarray, radius: float) -> np.ndarray:
    shape, width = np.zeros((side, side), np.uint8), max(3, round(radius * rng.uniform(0.2, 0.6)))
    angle = rng.sometimes(0.3, 0, 360)
    if rng.chance(0.25):
        axes = np.multiply(radius, (1, rng.uniform(0.7, 1))).astype(int).tolist()
        span = 360 - rng.sometimes(0.5, 40, 180)
        cv2.ellipse(shape, centre.astype(int).tolist(), axes, angle, 0, span, 1, width)
        return shape
    low, high = (centre - radius * rng.uniform(0.6, 1, 2), centre + radius * rng.uniform(0.6, 1, 2))
    cv2.rectangle(shape, low.astype(int).tolist(), high.astype(int).tolist(), 1, -1)
    if rng.chance(0.45):  # hollow it, and open any sides
        low, high = low + width * rng.choice([1, 1, -1], 2), high - width * rng.choice([1, -1], 2)
        if (high > low).all():
            cv2.rectangle(shape, low.astype(int).tolist(), high.astype(int).tolist(), 0, -1)
    turn = cv2.getRotationMatrix2D(centre.tolist(), angle, 1)
    return cv2.warpAffine(shape, turn, (side, side), flags=cv2.INTER_NEAREST)
