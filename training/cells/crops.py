"""Random crops of real and drawn images, and what the network should make of them."""

import math
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np

from napari_hws.contours.cell_input import LIMITS, N_PLANES
from napari_hws.contours.cell_targets import LabelGeometry
from training.cells import stains
from training.cells.drawn import KINDS, draw, finished
from training.cells.fields import Labels, Plane, Random, blur, noise
from training.cells.samples import Sample
from training.cells.scene import Scene

#: The diameter at which the network works best. Most crops have objects of about this size.
DIAMETER = 28
#: The share of all crops that comes from each kind of real image. The rest are drawn.
REAL_SHARES = {
    "dsb2018": 0.1,
    "dsb2018-stained": 0.075,
    "bbbc039": 0.015,
    "usiigaci": 0.07,
    "axons": 0.01,
    "axons-tem": 0.02,
    "grains": 0.015,
    "volume": 0.015,
    "neurites": 0.025,
}
#: The share of the drawn images that are real ones in other stains.
RESTAINED_SHARE = 0.08
#: So many drawn images are kept, and each gives about so many crops before it is replaced.
POOL, USES = 1600, 28


class SampleSupply:
    """An endless supply of real and drawn samples."""

    def __init__(self, real: list[Sample], rng: Random) -> None:
        self.rng = rng
        self.real = defaultdict(list)
        for sample in real:
            self.real[sample.kind].append(sample)
        self.drawn = [self._draw() for _ in range(POOL // 4)]

    def pick(self) -> Sample:
        """Any sample."""
        rng = self.rng
        lot = rng.random()
        for kind, share in REAL_SHARES.items():
            if (lot := lot - share) < 0:
                return self._any(kind)
        if rng.chance(1 / USES):
            self.drawn = [*self.drawn[1 - POOL :], self._draw()]
        return self.drawn[rng.integers(len(self.drawn))]

    def _draw(self) -> Sample:
        rng = self.rng
        if not rng.chance(RESTAINED_SHARE):
            return draw(rng)
        name = str(rng.choice(["histology", "whole-cells", "only-nuclei"], p=(0.55, 0.3, 0.15)))
        sample = self._any("usiigaci" if name == "whole-cells" else "dsb2018")
        zoom = min(rng.uniform(20, 36) / sample.diameter, 2.5)
        image, labels, _ = crop(rng, sample, 224, zoom)
        grey, scene, size = image[..., 0], Scene(labels), zoom * sample.diameter
        if name == "histology":
            dye = (0.3 * blur(scene.inside, 1) + grey.clip(0, 1.2)) * rng.uniform(0.5, 1)
            image = stains.histology(rng, scene, size, dye)
        elif name == "only-nuclei":
            image = stains.only_nuclei(rng, scene, size, grey)
        else:
            image = np.dstack([grey, stains.nuclear_stain(rng, scene, size)][:: rng.sign()])
        return finished(rng, name, image, labels, size)

    def _any(self, kind: str) -> Sample:
        return self.real[kind][self.rng.integers(len(self.real[kind]))]


class Crop(NamedTuple):
    """Part of a sample, with the diameter that each pixel's whole object has at this zoom."""

    image: Plane
    labels: Labels
    diameters: Plane


def random_zoom(rng: Random, sample: Sample) -> float:
    """Mostly a zoom that brings the objects near DIAMETER, and else any, to learn their size."""
    usual = rng.chance(0.75)
    largest = 16 if sample.kind == "cytometry" else 170  # its cells are a few pixels across
    wanted = DIAMETER * math.exp(rng.normal(0, 0.33)) if usual else rng.scale(6, largest)
    most = 2 if sample.kind in KINDS else 3.5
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
    return Crop(np.atleast_3d(image), labels.astype(np.int32), sample.diameters[labels] * zoom)


def relit(rng: Random, image: Plane, kind: str) -> Plane:
    """A crop with other contrast, light, hue and noise. Drawn images vary much already."""
    grey, colours = np.ascontiguousarray(image[..., 0]), image[..., 1:]
    side, is_real = len(grey), kind not in KINDS
    if kind == "bright-and-dim":
        return image * rng.scale(0.7, 2)
    grey = np.sign(grey) * np.abs(grey) ** math.exp(rng.normal(0, 0.25))
    if is_real:
        grey = blur(grey, rng.sometimes(0.25, 0.4, 1.6))
        grey = grey + rng.sometimes(0.25, 0, 0.15) * noise(rng, side, rng.uniform(25, 200))
        if rng.chance(0.08 if colours.size or kind in ("neurites", "axons-tem") else 0.2):
            grey, colours = 1 - grey, -colours
    if rng.chance(0.4 if is_real else 0.2):
        grey = grey + rng.scale(0.01, 0.14) * noise(rng, side, rng.scale(0.6, 2))
    if rng.chance(0.1):  # a saturated camera
        grey = np.minimum(grey, rng.uniform(0.6, 1))
    gain = rng.scale(0.2, 1) if rng.chance(0.2) else rng.scale(0.7, 1.3)
    ground = 0 if rng.chance(0.3) else (1 - gain) * rng.random() + rng.normal(0, 0.04)
    grey = (grey * gain + ground).clip(*LIMITS)
    if colours.size and (kind == "cytometry" or not rng.chance(0.12)):
        mixing = (np.eye(2) + rng.normal(0, 0.2, (2, 2))) * gain * rng.scale(0.7, 1.4)
        tint = (grey[..., None] - rng.random()) * rng.normal(0, 0.05, 2).astype(np.float32)
        return np.dstack([grey, colours @ mixing.astype(np.float32) + tint])
    if rng.chance(0.06):  # a colour camera, on a specimen that has no colour
        tints = [rng.scale(0.005, 0.1) * noise(rng, side, rng.scale(1, 200)) for _ in range(2)]
        return np.dstack([grey, *tints])
    return grey[..., None]


def random_batch(source: SampleSupply, count: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Images, and their targets: boundary, foreground, depth and diameter."""
    rng, images, targets = source.rng, [], []
    for _ in range(count):
        sample = source.pick()
        image, labels, diameters = crop(rng, sample, side, random_zoom(rng, sample))
        planes = np.moveaxis(relit(rng, image, sample.kind), -1, 0)
        images.append(np.pad(planes, [(0, N_PLANES - len(planes)), (0, 0), (0, 0)]))
        targets.append([*LabelGeometry(labels).targets(), diameters])
    return np.array(images, np.float32), np.array(targets, np.float32)
