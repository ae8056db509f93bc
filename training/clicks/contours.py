"""Contour maps for training, with the faults that detectors have on unfamiliar images."""

import math
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from napari_hws.contours.cell_targets import outlines
from napari_hws.contours.networks import run
from napari_hws.core.refinement.parameters import REFINED
from training.cells.fields import Labels, Plane, Random, blur, noise, step, warp
from training.clicks.photographs import LabelledPhotograph

#: The diameter at which the package shows objects to the network for microscopy.
DIAMETER = 34


class CellDetector:
    """The network for microscopy, often misled about the objects' size or the image's sign."""

    def __init__(self, model: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(model.read_bytes(), options)

    def __call__(self, rng: Random, image: Plane, diameter: float) -> Plane:
        """The contours of a square image, which has the network's planes last."""
        error = math.exp(rng.normal(0, 0.7 if rng.chance(0.4) else 0.2))
        zoom = min(DIAMETER / diameter * error, 2.5)
        side = int(np.clip(round(len(image) * zoom / 16), 3, 16)) * 16
        kernel = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        view = np.atleast_3d(cv2.resize(image, (side, side), interpolation=kernel)).transpose(
            2, 0, 1
        )
        if rng.chance(0.12):
            view[0] = 1 - view[0]
        if rng.chance(0.15):
            view[0] += rng.scale(0.03, 0.2) * noise(rng, side, rng.scale(1, 10))
        maps = run(self.session, view)[0]
        boundary, foreground, depth = maps
        relief = boundary + rng.sometimes(0.7, 0.15, 0.3) * foreground * (1 - depth)
        relief = cv2.resize(relief, image.shape[:2], interpolation=cv2.INTER_CUBIC)
        return np.maximum(relief - rng.uniform(0, 0.04), 0)


def gradient(image: Plane, sigma: float) -> Plane:
    """The plain gradient of a grey or colour image, from 0 to about 1."""
    smooth = blur(image, sigma)
    energy = cv2.Sobel(smooth, -1, 1, 0) ** 2 + cv2.Sobel(smooth, -1, 0, 1) ** 2
    size = np.sqrt(energy if energy.ndim == 2 else energy @ np.ones(3, np.float32))
    return size / (np.quantile(size[::3, ::3], 0.995) + 1e-6)


def colour_steps(image: Plane) -> Plane:
    """What the gradient `lab` shows of an RGB image: the mean step in Lab to the neighbours."""
    lab = np.pad(
        cv2.cvtColor(image.clip(0, 1), cv2.COLOR_RGB2Lab), [(1, 1), (1, 1), (0, 0)], "edge"
    )
    down, right = (
        np.sqrt(np.diff(lab, axis=axis) ** 2 @ np.ones(3, np.float32)) for axis in (0, 1)
    )
    mean = (down[1:, 1:-1] + down[:-1, 1:-1] + right[1:-1, 1:] + right[1:-1, :-1]) / 4
    return mean / (np.quantile(down[::3, ::3], REFINED.strong_contour) + 1e-6)


def _ridges(rng: Random, regions: Labels, low: float, high: float) -> Plane:
    """The outlines of regions, with a height of its own for each pair of them."""
    kernel = np.ones((3, 3), np.uint8)
    numbers = regions.astype(np.uint8)
    heights = rng.uniform(low, high, (256, 256)).astype(np.float32)
    return outlines(regions) * heights[cv2.dilate(numbers, kernel), cv2.erode(numbers, kernel)]


def imitated(rng: Random, photograph: LabelledPhotograph) -> Plane:
    """What a detector of people's contours would give: figures strong, and parts by contrast."""
    image, labels, parts = photograph
    side = len(labels)
    contrast = np.tanh(rng.uniform(2, 5) * gradient(image, rng.uniform(0.8, 1.5)))
    inner = _ridges(rng, parts, 0.1, 1) * contrast**1.5
    inner *= np.where(labels > 0, rng.uniform(0.3, 1.1), rng.scale(0.15, 1))
    outer = _ridges(rng, labels, 0.7, 1) * blur(contrast, 1.5) ** rng.scale(0.15, 1)
    ridges = np.maximum(inner, outer) * np.exp(0.25 * noise(rng, side, rng.uniform(10, 40)))
    width = rng.scale(0.5, 1.4)
    ridges = np.tanh(blur(ridges.astype(np.float32), width) * max(1.4 * width, 1.3))
    ridges = warp(rng, ridges, 10, rng.uniform(0, 0.6))
    wisps = np.exp(-5 * np.abs(noise(rng, side, rng.scale(5, 20), rng.scale(1.01, 4))))
    wisps *= rng.scale(0.03, 0.4) * step(noise(rng, side, 30) - (labels > 0))
    faint = rng.scale(0.04, 0.35) * gradient(image, rng.uniform(0.7, 1.6)) ** 1.5
    return ridges + (1 - ridges) * (faint + blur(wisps.astype(np.float32), 0.7))


def corrupted(rng: Random, contours: Plane, size: float) -> Plane:
    """At times, the map with gaps, false ridges, a shift or another contrast."""
    side = len(contours)
    if rng.chance(0.25):
        gaps = step(2 * (noise(rng, side, size * rng.uniform(0.3, 1)) - rng.uniform(0, 1)))
        contours = contours * (1 - rng.uniform(0.6, 1) * gaps)
    if rng.chance(0.2):
        patches = step(2 * noise(rng, side, size * rng.uniform(0.5, 2)))
        contours = np.maximum(contours, rng.uniform(0.3, 1.1) * patches * np.rot90(contours))
    if rng.chance(0.1):
        contours = warp(rng, contours, size / 2, size * rng.uniform(0.01, 0.05))
    return np.maximum(contours, 0) ** math.exp(rng.normal(0, 0.2)) * rng.uniform(0.6, 1.1)
