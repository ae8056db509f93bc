"""Random crops of real and drawn images, and what the network should make of them."""

import math
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from napari_hws.contours.cell_targets import LabelGeometry
from training.cells.drawn import KINDS, draw
from training.cells.fields import Labels, Plane, Random, blur, noise
from training.cells.samples import Sample

#: The diameter at which the network works best. Most crops have objects of about this size.
DIAMETER = 28
#: The share of all crops that comes from each kind of real image. The rest are drawn.
REAL_SHARES = {
    "dsb2018": 0.15,
    "dsb2018-stained": 0.085,
    "bbbc039": 0.02,
    "usiigaci": 0.075,
    "axons": 0.015,
    "grains": 0.02,
    "volume": 0.015,
}
#: So many drawn images are kept, and each gives about so many crops before it is replaced.
POOL, USES = 1600, 28


class SampleSupply:
    """An endless supply of real and drawn samples."""

    def __init__(self, real: list[Sample], rng: Random) -> None:
        self.rng = rng
        self.real = defaultdict(list)
        for sample in real:
            self.real[sample.kind].append(sample)
        self.drawn = [draw(rng) for _ in range(POOL // 4)]

    def pick(self) -> Sample:
        """Any sample."""
        rng = self.rng
        lot = rng.random()
        for kind, share in REAL_SHARES.items():
            if (lot := lot - share) < 0:
                return self.real[kind][rng.integers(len(self.real[kind]))]
        if rng.chance(1 / USES):
            self.drawn = [*self.drawn[1 - POOL :], draw(rng)]
        return self.drawn[rng.integers(len(self.drawn))]


class Crop(NamedTuple):
    """Part of a sample, with the diameter that each pixel's whole object has at this zoom."""

    image: Plane
    labels: Labels
    diameters: Plane


def random_zoom(rng: Random, sample: Sample) -> float:
    """Mostly a zoom that brings the objects near DIAMETER, and else any, to learn their size."""
    usual = rng.chance(0.75)
    wanted = DIAMETER * math.exp(rng.normal(0, 0.33)) if usual else rng.scale(6, 170)
    most = 1.8 if sample.kind in KINDS else 3
    return min(wanted / sample.diameter, most * rng.uniform(0.8, 1))


def crop(rng: Random, sample: Sample, side: int, zoom: float) -> Crop:
    """A zoomed, turned and stretched square of a sample, mirrored where that ends."""
    shape = np.array(sample.labels.shape[::-1])
    reach = np.minimum(0.4 * side / zoom, shape / 2)
    for _ in range(3):  # few crops of a sparse image should be empty
        centre = rng.uniform(reach, shape - reach)
        x, y = np.maximum(centre - reach, 0).astype(int)
        if sample.labels[y : int(centre[1] + reach[1]), x : int(centre[0] + reach[0])].any():
            break
    angle = rng.uniform(0, 2 * math.pi) if rng.chance(0.6) else rng.integers(4) * math.pi / 2
    stretch = math.exp(rng.normal(0, 0.1))
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * (rng.sign() * stretch, 1 / stretch) / zoom
    matrix = np.column_stack([turn, centre - turn @ (side / 2, side / 2)])

    def take(plane: np.ndarray, matrix: np.ndarray, kernel: int) -> np.ndarray:
        flags = kernel | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, matrix, (side, side), None, flags, cv2.BORDER_REFLECT)

    labels = take(sample.labels, matrix, cv2.INTER_NEAREST)
    if zoom > 1.4:  # round off the steps of enlarged pixels
        labels = cv2.medianBlur(labels, 3 if zoom < 2.2 else 5)
    image = sample.image
    if zoom < 0.75:
        size = np.ceil(shape * zoom * 1.2).astype(int)
        image = cv2.resize(image, size.tolist(), interpolation=cv2.INTER_AREA)
        matrix[:, 2] += 0.5
        matrix *= (size / shape)[:, None]
        matrix[:, 2] -= 0.5
    image = take(image, matrix, cv2.INTER_CUBIC if rng.chance(0.7) else cv2.INTER_LINEAR)
    return Crop(image, labels.astype(np.int32), sample.diameters[labels] * zoom)


def relit(rng: Random, image: Plane, is_real: bool) -> Plane:
    """The image with other contrast, light and noise. Drawn images vary much already."""
    side = len(image)
    image = np.sign(image) * np.abs(image) ** math.exp(rng.normal(0, 0.25))
    if is_real:
        image = blur(image, rng.sometimes(0.25, 0.4, 1.6))
        image = image + rng.sometimes(0.25, 0, 0.15) * noise(rng, side, rng.uniform(25, 200))
        if rng.chance(0.25):
            image = 1 - image
    if rng.chance(0.4 if is_real else 0.25):
        image = image + rng.scale(0.01, 0.14) * noise(rng, side, rng.scale(0.6, 2))
    if rng.chance(0.1):  # a saturated camera
        image = np.minimum(image, rng.uniform(0.6, 1))
    gain = rng.scale(0.2, 1) if rng.chance(0.2) else rng.scale(0.75, 1.3)
    return (image * gain + (1 - gain) * rng.random() + rng.normal(0, 0.04)).clip(-1, 3)


def random_batch(source: SampleSupply, count: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Images, and their targets: boundary, foreground, depth and diameter."""
    rng, images, targets = source.rng, [], []
    for _ in range(count):
        sample = source.pick()
        image, labels, diameters = crop(rng, sample, side, random_zoom(rng, sample))
        images.append(relit(rng, image, sample.kind not in KINDS)[None])
        targets.append([*LabelGeometry(labels).targets(), diameters])
    return np.array(images, np.float32), np.array(targets, np.float32)
