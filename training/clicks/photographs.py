"""Drawn stand-ins for photographs: figures of many parts, in front of a cluttered ground."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from skimage import data

from napari_hws.contours import cell_targets
from training.cells import layouts
from training.cells.fields import Labels, Plane, Random, blur, clouds, noise, texture, warp

SIDE = 256
#: Parts are numbered in one byte.
MAX_PARTS = 255
#: This share of the main figures is made of several, as a rider and a bicycle are.
COMPOUND_SHARE = 0.5
#: scikit-image's photographs that lend texture. All are CC0 or in the public domain.
REAL = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "gravel", "rocket")


class LabelledPhotograph(NamedTuple):
    """RGB from about 0 to 1, the figures, and the patches of one colour and texture."""

    image: Plane
    labels: Labels
    parts: Labels


def _blob(rng: Random, centre: np.ndarray, radius: float, angle: float, long: float) -> np.ndarray:
    """An outline of any family of shapes."""
    family = (layouts.ovals, layouts.crystals, layouts.spread_cells)[
        rng.choice(3, p=(0.5, 0.3, 0.2))
    ]
    cos, sin = math.cos(angle), math.sin(angle)
    points = family(rng)() * (radius * long, radius / long)
    return centre + points @ np.array([[cos, sin], [-sin, cos]])


def _limb(rng: Random, start: np.ndarray, angle: float, length: float, width: float) -> list:
    """The outlines of one or two tapering segments."""
    outlines = []
    for _ in range(rng.integers(1, 3)):
        along = np.array([math.cos(angle), math.sin(angle)])
        end, narrower = start + along * length * rng.uniform(0.6, 1.2), width * rng.uniform(0.55, 1)
        ends = np.vstack(
            [start + width * layouts.CIRCLE[::6], end + narrower * layouts.CIRCLE[::6]]
        )
        outlines.append(cv2.convexHull(ends.astype(np.float32))[:, 0])
        start, width, angle = end, narrower, angle + rng.normal(0, 0.6)
    return outlines


def _figure(rng: Random, centre: np.ndarray, radius: float) -> list[np.ndarray]:
    """The outlines of a body, and of the heads, wheels and limbs that hang on it."""
    bodies = [_blob(rng, centre, radius, rng.uniform(0, math.pi), rng.uniform(0.9, 1.3))]
    for _ in range(rng.integers(0, 4)):
        joint = bodies[rng.integers(len(bodies))][rng.integers(len(layouts.CIRCLE))]
        bodies.append(_blob(rng, joint, radius * rng.uniform(0.3, 0.8), rng.uniform(0, math.pi), 1))
    limbs = []
    for _ in range(rng.integers(1, 8) if rng.chance(0.7) else 0):
        body = bodies[rng.integers(len(bodies))]
        arm = body[rng.integers(len(body))] - body.mean(axis=0)
        angle = math.atan2(arm[1], arm[0]) + rng.normal(0, 0.4)
        length, width = radius * rng.uniform(0.5, 1.5), radius * rng.scale(0.06, 0.3)
        limbs += _limb(rng, body.mean(axis=0) + 0.7 * arm, angle, length, max(width, 1))
    return limbs + bodies


class Collage:
    """Parts that are laid over each other, each with a colour and an owner."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.parts = np.zeros((SIDE, SIDE), np.uint8)
        self.saturation = rng.scale(0.03, 0.2)
        self.colours, self.owners = [self.any_colour()], [0]

    def any_colour(self) -> np.ndarray:
        """A colour as strong as others in this picture, or at times much stronger."""
        strength = self.saturation * (2.5 if self.rng.chance(0.15) else 0.7)
        return self.rng.uniform(0.05, 0.9) + self.rng.normal(0, strength, 3)

    def like(self, colour: np.ndarray) -> np.ndarray:
        """A shade of a colour."""
        return colour * math.exp(self.rng.normal(0, 0.25)) + self.rng.normal(0, 0.015, 3)

    def add(
        self, outline: np.ndarray, colour: np.ndarray, owner: int, clipped: bool = False
    ) -> None:
        """Lay a part on top. A clipped one is a marking, which stays within its owner."""
        if len(self.owners) == MAX_PARTS:
            return
        target = np.zeros_like(self.parts) if clipped else self.parts
        cv2.fillPoly(target, [np.int32(16 * outline)], len(self.owners), cv2.LINE_8, 4)
        if clipped:
            where = np.nonzero(target)
            own = np.array(self.owners)[self.parts[where]] == owner
            self.parts[where[0][own], where[1][own]] = len(self.owners)
        self.colours.append(colour)
        self.owners.append(owner)

    def add_clutter(self, count: int, radii: tuple[float, float], palette: list) -> None:
        """Blobs, boards and poles that belong to no figure."""
        rng = self.rng
        slant = rng.uniform(0, math.pi)
        for _ in range(count):
            long = rng.scale(1.5, 7) if rng.chance(0.4) else 1
            angle = slant + rng.integers(2) * math.pi / 2 + rng.normal(0, 0.15)
            outline = _blob(rng, rng.uniform(0, SIDE, 2), rng.scale(*radii), angle, long)
            colour = palette[rng.integers(len(palette))] if rng.chance(0.75) else self.any_colour()
            self.add(outline, self.like(colour), 0)

    def add_figure(self, owner: int, centre: np.ndarray, radius: float, ground: list) -> None:
        """A figure in a few colours, some of which may be the ground's, with markings."""
        rng = self.rng
        palette = [
            self.like(ground[rng.integers(len(ground))]) if rng.chance(0.15) else self.any_colour()
            for _ in range(rng.integers(1, 5))
        ]
        outlines = _figure(rng, centre, radius)
        if rng.chance(0.25):  # its shadow
            below = centre + radius * rng.normal(0, 0.9, 2)
            self.add(_blob(rng, below, radius, rng.uniform(0, math.pi), 1.4), 0.4 * ground[0], 0)
        for outline in outlines:
            self.add(outline, self.like(palette[rng.integers(len(palette))]), owner)
        for _ in range(int(rng.scale(1, 16)) - 1):
            place, size = centre + radius * rng.normal(0, 0.7, 2), radius * rng.scale(0.08, 0.6)
            colour = palette[rng.integers(len(palette))] if rng.chance(0.6) else self.any_colour()
            outline = _blob(rng, place, size, rng.uniform(0, math.pi), rng.scale(1, 2.5))
            self.add(outline, self.like(colour), owner, clipped=True)


def draw_photograph(rng: Random) -> LabelledPhotograph:
    """A new picture with one to four figures, of which the last is large and in front."""
    collage = Collage(rng)
    ground = [collage.any_colour() for _ in range(rng.integers(2, 6))]
    collage.add_clutter(rng.integers(1, 7), (50, 160), ground)
    collage.add_clutter(int(rng.scale(1, 90)), (3, rng.uniform(10, 35)), ground)
    for owner in range(rng.choice([1, 1, 1, 2, 2, 3, 4]), 0, -1):
        reach = 0.13 if owner == 1 else 0.42
        centre = SIDE * (0.5 + rng.uniform(-reach, reach, 2))
        count = rng.integers(2, 6) if owner == 1 and rng.chance(COMPOUND_SHARE) else 1
        radius = rng.scale(18, 58 if owner == 1 else 35) / count**0.4
        for _ in range(count):
            collage.add_figure(owner, centre, radius * rng.scale(0.7, 1.3), ground)
            angle = rng.uniform(0, 2 * math.pi)
            centre = centre + radius * rng.uniform(1, 2) * np.array([np.cos(angle), np.sin(angle)])
    collage.add_clutter(rng.integers(1, 4) if rng.chance(0.25) else 0, (4, 16), ground)
    parts = warp(rng, collage.parts, rng.scale(6, 40), rng.scale(0.2, 1.8)).astype(np.int32)
    labels = np.array(collage.owners, np.int32)[parts]
    return LabelledPhotograph(_render(rng, parts, labels, np.array(collage.colours)), labels, parts)


@cache
def _real_photographs() -> list[Plane]:
    images = (getattr(data, name)() for name in REAL)
    return [(np.dstack([one] * 3) if one.ndim == 2 else one) / np.float32(255) for one in images]


def _real_crop(rng: Random) -> Plane:
    """A part of a real photograph, at any zoom and angle, and with other colours."""
    image = _real_photographs()[rng.integers(len(REAL))]
    centre = (rng.uniform(0.3, 0.7, 2) * image.shape[1::-1]).tolist()
    turn = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), rng.scale(0.5, 1.6))
    turn[:, 2] += SIDE / 2 - np.array(centre)
    crop = cv2.warpAffine(image, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    return crop[..., rng.permutation(3)] * np.exp(rng.normal(0, 0.15, 3)).astype(np.float32)


def _real_grain(rng: Random) -> Plane:
    """The detail of a real photograph, of deviation about 1."""
    grey = np.log(_real_crop(rng)[..., 0] + 0.15)
    detail = grey - blur(grey, rng.scale(3, 25))
    return (detail / (detail.std() + 0.02)).clip(-3, 3)


def _render(rng: Random, parts: Labels, labels: Labels, colours: np.ndarray) -> Plane:
    """The parts with texture, shading and the faults of a camera."""
    count, places = len(colours), np.arange(SIDE**2).reshape(SIDE, SIDE)

    def cut_up(planes: Plane) -> Plane:
        return planes.take(places + rng.integers(0, planes.size, count)[parts], mode="wrap")

    def each(low: float, high: float) -> Plane:
        return np.exp(rng.uniform(math.log(low), math.log(high), count)).astype(np.float32)[parts]

    grains = [texture(rng, SIDE, rng.scale(12, 70)), *(_real_grain(rng) for _ in range(2))]
    grain = cut_up(np.stack(grains))
    grain *= each(0.15, 1) * rng.scale(0.06, 0.45)
    shade = cut_up(noise(rng, SIDE, rng.scale(15, 70))) * rng.uniform(0.05, 0.3)
    shade += rng.uniform(0, 0.25) * clouds(rng, SIDE, 12, 150)
    shade -= rng.sometimes(0.5, -0.4, 1) * blur(cell_targets.outlines(labels).astype(np.float32), 3)
    image = colours.astype(np.float32).clip(0.03, 1)[parts] * np.exp(grain + shade)[..., None]
    image += grain[..., None] * rng.normal(0, 0.07, (count, 3)).astype(np.float32)[parts]
    if rng.chance(0.3):  # the ground is a real photograph
        share = np.where(labels > 0, 0, rng.uniform(0.5, 1)).astype(np.float32)[..., None]
        image += share * (_real_crop(rng) - image)
    if rng.chance(0.3):  # the ground is out of focus
        image = np.where(labels[..., None] > 0, image, blur(image, rng.uniform(1, 2.5)))
    image = blur(image.clip(0, 1), rng.uniform(0.4, 1))
    return image + rng.scale(0.002, 0.03) * noise(rng, SIDE, 1)[..., None]
