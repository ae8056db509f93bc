"""Drawn objects that are hollow, bent or angular."""

import cv2
import numpy as np

from training.cells import looks
from training.cells.fields import Random, blur, noise, warp
from training.cells.samples import Sample
from training.cells.scene import Scene

SIDE = 256


def draw_shapes(rng: Random) -> Sample:
    """A few rings, arcs, bent bars and rectangles that do not touch."""
    labels = np.zeros((SIDE, SIDE), np.int32)
    for number in range(1, 9):
        shape = _shape(rng, rng.uniform(40, SIDE - 40, 2), rng.scale(18, 55))
        if not labels[cv2.dilate(shape, np.ones((5, 5), np.uint8)) > 0].any():
            labels[shape > 0] = number
    if rng.chance(0.5):
        labels = warp(rng, labels, rng.scale(15, 60), rng.scale(0.5, 4))
    look = (looks.textured, looks.fluorescent, None)[rng.integers(3)]
    image = (look(rng, Scene(labels), 40) if look else labels > 0).astype(np.float32)
    image = blur(image, rng.sometimes(0.7, 0.4, 2))
    image += rng.scale(0.01, 0.2) * np.ptp(image) * noise(rng, SIDE, 1)
    return Sample.of(rng.sign() * image, labels, "textured")


def _shape(rng: Random, centre: np.ndarray, radius: float) -> np.ndarray:
    shape, width = np.zeros((SIDE, SIDE), np.uint8), max(3, round(radius * rng.uniform(0.2, 0.6)))
    angle = rng.sometimes(0.6, 0, 360)
    if rng.chance(0.4):
        axes = np.multiply(radius, (1, rng.uniform(0.7, 1))).astype(int).tolist()
        span = 360 - rng.sometimes(0.5, 40, 180)
        cv2.ellipse(shape, centre.astype(int).tolist(), axes, angle, 0, span, 1, width)
        return shape
    low, high = (centre - radius * rng.uniform(0.5, 1, 2), centre + radius * rng.uniform(0.5, 1, 2))
    cv2.rectangle(shape, low.astype(int).tolist(), high.astype(int).tolist(), 1, -1)
    if rng.chance(0.7):  # hollow it, and open any sides
        low, high = low + width * rng.choice([1, 1, -1], 2), high - width * rng.choice([1, -1], 2)
        if (high > low).all():
            cv2.rectangle(shape, low.astype(int).tolist(), high.astype(int).tolist(), 0, -1)
    turn = cv2.getRotationMatrix2D(centre.tolist(), angle, 1)
    return cv2.warpAffine(shape, turn, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
