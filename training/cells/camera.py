"""What a camera and a file make of a drawn image."""

import string
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from training.cells.fields import Labels, Plane, Random, blur, noise


def photograph(
    rng: Random, image: Plane, size: float, *, is_colour: bool, noisiest: float, counts: float
) -> Plane:
    """An image with channels last, after blur, coarse pixels, uneven light and noise.

    The result is from about 0 to 1. Colours keep their balance, and stains each get a range of
    their own. `counts` is the chance that single photons or ions show, in few pixels to an object.
    """
    side, is_counted = len(image), rng.chance(counts)
    image = _each(blur, image, rng.scale(0.5, max(0.9, size / 22)))
    if rng.chance(0.08):  # a volume, seen from the side
        image = _each(cv2.GaussianBlur, image, (1, 0), 0.1, None, size * rng.uniform(0.03, 0.09))
    across = rng.uniform(7, 16) if rng.chance(0.7 if is_counted else 0.15) else size
    n = min(side, round(side * across / size))
    image = _resized(image, n, cv2.INTER_AREA)
    if not is_colour:
        low, high = np.quantile(image[::3, ::3], [0.005, 0.995], axis=(0, 1)).astype(np.float32)
        image = (image - low) / np.maximum(high - low, 1e-6)
    light = rng.sometimes(0.5, 0, 0.08 if is_colour else 0.35) * _waves(rng, n)
    image = image * np.exp(light) + noisiest * rng.sometimes(0.4, 0, 1) * _waves(rng, n)
    for index in range(image.shape[2]):
        image[..., index] = _noisy(rng, image[..., index], noisiest, is_counted, side / n)
    if rng.chance(0.35 if is_colour else 0.06) and (is_colour or image.shape[2] == 1):
        image = jpeg(rng, image)
    return _resized(image, side, cv2.INTER_CUBIC)


def jpeg(rng: Random, image: Plane) -> Plane:
    """A grey or RGB image from 0 to 1, after it was saved as JPEG."""
    stored = (image[..., ::-1] * 230 + 12).clip(0, 255).round().astype(np.uint8)
    content = cv2.imencode(".jpg", stored, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 92))])[1]
    return (
        np.atleast_3d(cv2.imdecode(content, cv2.IMREAD_UNCHANGED))[..., ::-1] - np.float32(12)
    ) / 230


def end_specimen(rng: Random, image: Plane, labels: Labels, ground: float) -> None:
    """Put empty ground beyond a straight line, in place, as beside a tile or a cut section."""
    beyond = np.s_[int(len(image) * rng.uniform(0.4, 0.8)) :]
    labels[beyond] = 0
    image[beyond] = ground + rng.normal(0, rng.sometimes(0.7, 0, 0.02), image[beyond].shape)


def add_lettering(rng: Random, image: Plane, labels: Labels, size: float) -> None:
    """Print scale bars, captions and panel letters on the ground. They are no objects."""
    ink = np.zeros(image.shape[:2], np.uint8)
    for _ in range(rng.integers(2, 6)):
        height = max(8, round(size * rng.scale(0.15, 0.7)))
        x, y = rng.integers(-height // 2, len(image), 2).tolist()
        letters = "".join(rng.choice(list(string.ascii_letters + string.digits), 7))
        length = f"{rng.choice([1, 2, 5, 20, 50, 100, 200, 500])} nm"
        text = length if (has_bar := rng.chance(0.55)) else letters[: rng.choice([1, 2, 7])]
        font, weight = int(rng.choice([0, 2, 3, 4])), max(1, round(height * rng.uniform(0.05, 0.2)))
        cv2.putText(ink, text, (x, y), font, height / 22, 255, weight, cv2.LINE_AA)
        if has_bar:
            top = y + round(height * rng.choice([0.4, -1.6]))
            end = x + round(height * rng.uniform(2, 5)), top + round(height * rng.uniform(0.1, 0.4))
            cv2.rectangle(ink, (x, top), end, 255, -1)
    cover = (blur(ink / np.float32(255), 0.6) * (labels == 0))[..., None]
    image += cover * (rng.choice([-0.1, 1.2]) + rng.normal(0, 0.15) - image)


def _each(function: Callable[..., Plane], image: Plane, *arguments: Any) -> Plane:
    """Apply a function to each channel. OpenCV takes no more than four at once."""
    return np.dstack([function(one, *arguments) for one in np.moveaxis(image, -1, 0).copy()])


def _resized(image: Plane, side: int, kernel: int) -> Plane:
    if side == len(image):
        return image
    return _each(lambda one: cv2.resize(one, (side, side), interpolation=kernel), image)


def _waves(rng: Random, side: int) -> Plane:
    return noise(rng, side, side * rng.uniform(0.4, 1))[..., None]


def _noisy(rng: Random, plane: Plane, noisiest: float, is_counted: bool, pixel: float) -> Plane:
    if is_counted:
        photons = rng.scale(2, 30) * pixel  # a larger pixel gathers more
        return rng.poisson(photons * (plane.clip(0) + rng.scale(0.005, 0.2))) / photons
    grain = noise(rng, len(plane), rng.uniform(1, 2.2) if rng.chance(0.4) else 1)
    if rng.chance(0.5):
        grain *= np.sqrt(np.maximum(plane, 0) + rng.scale(0.02, 0.5))
    return plane + rng.scale(noisiest / 50, noisiest) * grain
