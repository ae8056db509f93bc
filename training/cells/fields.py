"""Random numbers, and the random fields from which images are drawn."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Labels = NDArray[np.int32]


class Random(np.random.Generator):
    """A generator with short names for the draws that are used most."""

    def __init__(self, seed: int) -> None:
        super().__init__(np.random.PCG64(seed))

    def chance(self, probability: float) -> bool:
        """True with this probability."""
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """A uniform number with this probability, or else 0."""
        return self.uniform(low, high) if self.chance(probability) else 0.0

    def sign(self) -> int:
        """1 or -1."""
        return 1 if self.chance(0.5) else -1


def blur(plane: Plane, sigma: float) -> Plane:
    """A Gaussian blur. A wide one is computed at a smaller size."""
    if sigma < 0.25:
        return plane
    if sigma < 5:
        return cv2.GaussianBlur(plane, (0, 0), sigma)
    size = [max(2, round(side * 2.5 / sigma)) for side in plane.shape[::-1]]
    small = cv2.GaussianBlur(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), (0, 0), 2.5)
    return cv2.resize(small, plane.shape[::-1], interpolation=cv2.INTER_CUBIC)


def step(plane: Plane) -> Plane:
    """A smooth step from 0 to 1, about one unit wide, at 0."""
    return 0.5 + 0.5 * np.tanh(plane)


def noise(rng: Random, side: int, grain: float, stretch: float = 1.0) -> Plane:
    """Smooth noise of deviation 1, with features `grain` pixels wide and `stretch` times longer."""
    count = int(1.5 * side / grain) + 4
    if stretch == 1 and grain <= 1:
        return rng.standard_normal((side, side), np.float32)
    coarse = rng.standard_normal((count, count), np.float32)
    angle = rng.uniform(0, math.pi)
    cos, sin = math.cos(angle) / grain, math.sin(angle) / grain
    turn = np.array([[cos / stretch, sin / stretch, 0], [-sin, cos, 0]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return 1.15 * cv2.warpAffine(coarse, turn, (side, side), None, flags, cv2.BORDER_WRAP)


def clouds(rng: Random, side: int, finest: float, coarsest: float) -> Plane:
    """Noise of deviation 1 with features of all sizes in a range."""
    grains = np.geomspace(finest, max(coarsest, 1.5 * finest), 3).tolist()
    slope = rng.uniform(-0.3, 0.7)
    shares = [grain**slope for grain in grains]
    total = sum(share * noise(rng, side, g) for share, g in zip(shares, grains, strict=True))
    return total / math.hypot(*shares)


def warp(rng: Random, plane: NDArray, grain: float, reach: float) -> NDArray:
    """An image or labels, with each pixel moved by about `reach` along a smooth field."""
    side = len(plane)
    y, x = np.indices(plane.shape, np.float32)
    x, y = (axis + reach * noise(rng, side, grain) for axis in (x, y))
    kernel = cv2.INTER_LINEAR if plane.dtype.kind == "f" else cv2.INTER_NEAREST
    moved = cv2.remap(plane.astype(np.float32), x, y, kernel, borderMode=cv2.BORDER_REFLECT)
    return moved.astype(plane.dtype)


def spots(rng: Random, side: int, radius: float, cover: float, rings: bool = False) -> Plane:
    """Discs or rings of up to 1, which cover about this share of the image."""
    plane = np.zeros((side, side), np.uint8)
    count = min(rng.poisson(cover * side**2 / (math.pi * max(radius, 1) ** 2)), 2500)
    rows = rng.uniform(
        (0, 0, 9 * radius, 110), (16 * side, 16 * side, 21 * radius, 255), (count, 4)
    )
    for x, y, size, value in rows.astype(int).tolist():  # in sixteenths of a pixel
        cv2.circle(plane, (x, y), size, value, 1 if rings else -1, cv2.LINE_AA, 4)
    return blur(plane.astype(np.float32) / 255, max(0.5, radius * rng.uniform(0.1, 0.3)))


def fibres(rng: Random, side: int, width: float) -> Plane:
    """Wavy strands, of deviation about 1."""
    strands = noise(rng, side, width, rng.uniform(3, 10))
    return warp(rng, strands, rng.uniform(30, 90), rng.uniform(3, 16))


def texture(rng: Random, side: int, size: float) -> Plane:
    """Any texture, of deviation about 1, with features smaller than `size`."""
    grain = rng.scale(1.2, max(2, size / 5))
    match rng.integers(6):
        case 0:
            return noise(rng, side, grain)
        case 1:
            return fibres(rng, side, grain)
        case 2:
            dots = spots(rng, side, grain / 2, rng.uniform(0.05, 0.5))
            return rng.sign() * (dots - dots.mean()) / (dots.std() + 0.05)
        case 3:
            return rng.sign() * (2 * np.abs(clouds(rng, side, grain, 3 * grain)) - 1.6)
        case _:
            return clouds(rng, side, 1.2, size / 2)


def slope(plane: Plane, angle: float) -> Plane:
    """The derivative in one direction."""
    down, right = np.gradient(plane)
    return math.cos(angle) * right + math.sin(angle) * down
