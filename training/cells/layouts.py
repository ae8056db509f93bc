"""Where the objects of a drawn image lie, and their shapes."""

import math
from collections.abc import Callable

import cv2
import numpy as np
from scipy import ndimage

from napari_hws.contours.cell_targets import outlines
from training.cells.fields import Labels, Plane, Random, blur, clouds, noise, warp

#: Gives an outline of area about pi around the origin, as rows of (x, y), long along x.
Shape = Callable[[], np.ndarray]

ANGLES = np.linspace(0, 2 * math.pi, 72, endpoint=False)
CIRCLE = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
MAX_TRIES = 900


def _stretched(points: np.ndarray, aspect: float) -> np.ndarray:
    return points * (math.sqrt(aspect), 1 / math.sqrt(aspect))


def _ripple(rng: Random, harmonics: int) -> np.ndarray:
    orders = np.arange(2, harmonics + 2)[:, None]
    phases = rng.uniform(0, 2 * math.pi, orders.shape)
    return (rng.normal(size=orders.shape) / orders * np.cos(orders * ANGLES + phases)).sum(0)


def ovals(rng: Random) -> Shape:
    """Nuclei and round cells."""
    longest, rough = rng.scale(1.15, 3.2), rng.scale(0.02, 0.22)

    def shape() -> np.ndarray:
        radii = np.exp(rough * _ripple(rng, 5))
        return _stretched(CIRCLE * radii[:, None], rng.scale(1, longest))

    return shape


def spread_cells(rng: Random) -> Shape:
    """Cells on a dish, with lobes and pointed arms."""
    longest, rough, reach = rng.scale(1.3, 4), rng.uniform(0.05, 0.35), rng.uniform(0, 1.3)

    def shape() -> np.ndarray:
        radii = 0.85 * np.exp(rough * _ripple(rng, 9))
        for angle in rng.uniform(0, 2 * math.pi, rng.integers(1, 5)):
            away = np.abs((ANGLES - angle + math.pi) % (2 * math.pi) - math.pi)
            radii += rng.uniform(0, reach) * np.exp(-away / rng.uniform(0.1, 0.35))
        return _stretched(CIRCLE * radii[:, None], rng.scale(1, longest))

    return shape


def rods(rng: Random) -> Shape:
    """Bacteria and nanorods."""
    typical, bend = rng.scale(1.8, 6), rng.sometimes(0.5, 0, 0.1)

    def shape() -> np.ndarray:
        half = max(typical * rng.uniform(0.6, 1.4) - 1, 0.1)
        points = CIRCLE.copy()
        points[:, 0] += half * np.clip(6 * points[:, 0], -1, 1)
        points[:, 1] += rng.normal(0, bend) * points[:, 0] ** 2 / math.sqrt(typical)
        return points / math.sqrt(1 + 4 * (typical - 1) / math.pi)

    return shape


def worms(rng: Random) -> Shape:
    """Worms and band-shaped nuclei, which may curl into a hook."""
    typical = rng.scale(3, 13)

    def shape() -> np.ndarray:
        half = typical * rng.uniform(0.7, 1.3)
        along, across = CIRCLE[:, 0] * half, np.tanh(5 * CIRCLE[:, 1])
        radius = max(half / rng.uniform(0.3, 2.8), 2)
        points = (radius + across) * np.exp(1j * along / radius)
        points = (points - points.mean()) * math.sqrt(math.pi / 4 / half)
        return np.stack([points.imag, points.real], axis=1)

    return shape


def crystals(rng: Random) -> Shape:
    """Cubes, plates and broken grains."""
    corners, longest = int(rng.choice([3, 4, 4, 4, 5, 6, 6, 8])), rng.scale(1, 2.5)
    uneven, rounding = rng.sometimes(0.6, 0, 0.25), rng.uniform(0.1, 2.5)

    def shape() -> np.ndarray:
        normals = (np.arange(corners) + rng.normal(0, uneven / 2, corners)) * 2 * math.pi / corners
        nearness = np.cos(ANGLES - normals[:, None]) * rng.lognormal(0, uneven, (corners, 1))
        radii = 0.9 / np.maximum(nearness.max(0), 0.4)
        radii = ndimage.gaussian_filter1d(radii, rounding, mode="wrap")
        return _stretched(CIRCLE * radii[:, None], rng.scale(1, longest))

    return shape


def scatter(
    rng: Random,
    side: int,
    diameter: float,
    shape: Shape,
    cover: float,
    overlap: float = 0.15,
    spread: float = 0.2,
    piled: bool = False,
) -> Labels:
    """Objects that cover up to a share of the image, alone or in clusters.

    `overlap` is the most of an object that may fall on earlier ones, and `spread` the deviation
    of the sizes' logarithm. Objects that overlap press against each other, unless they are
    `piled`: then the one with the lower number lies on top.
    """
    labels = np.zeros((side, side), np.int32)
    depths = np.zeros((side, side), np.float32)
    clustering, alignment = rng.sometimes(0.7, 0.4, 1), rng.scale(0.15, 4)
    placed: list[tuple[np.ndarray, float, np.ndarray]] = []
    covered = 0
    for _ in range(min(MAX_TRIES, int(12 * (side / diameter) ** 2))):
        points = shape() * diameter / 2 * math.exp(spread * np.clip(rng.normal(), -2.2, 2))
        centre, angle = rng.uniform(0, side, 2), rng.uniform(0, math.pi)
        parent = placed[rng.integers(len(placed))] if placed and rng.chance(clustering) else None
        if parent:
            angle = parent[1] + rng.normal(0, alignment)
        cos, sin = math.cos(angle), math.sin(angle)
        points = points @ np.array([[cos, sin], [-sin, cos]])
        if parent:  # touch it at a point of its outline
            arm = parent[2][rng.integers(len(ANGLES))]
            offset = arm - points[(points @ arm).argmin()]
            centre = parent[0] + offset * rng.uniform(1 - 1.3 * overlap, 1.03)
        if gained := _place(labels, depths, centre + points, len(placed) + 1, overlap, piled):
            placed.append((centre, angle, points))
            covered += gained
            if covered > cover * side**2:
                break
    return labels


def _place(
    labels: Labels, depths: Plane, outline: np.ndarray, number: int, overlap: float, piled: bool
) -> int:
    """Add an object unless it overlaps others too much. Returns the area newly covered."""
    low = np.clip(outline.min(0).astype(int) - 1, 0, len(labels))
    high = np.clip(outline.max(0).astype(int) + 3, 0, len(labels))
    if (high - low).min() < 3:
        return 0
    box = slice(low[1], high[1]), slice(low[0], high[0])
    inside = np.zeros(labels[box].shape, np.uint8)
    cv2.fillPoly(inside, [np.int32(16 * (outline - low))], 1, cv2.LINE_8, 4)
    area, taken = np.count_nonzero(inside), np.count_nonzero(labels[box] * inside)
    if area < 8 or taken > overlap * area or area == inside.size:
        return 0
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 5)
    won = (inside > 0) & (labels[box] == 0) if piled else depth > depths[box]
    labels[box][won], depths[box][won] = number, depth[won]
    return area - taken


def mosaic(rng: Random, side: int, diameter: float, irregular: bool = False) -> Labels:
    """Cells that fill the image: a warped Voronoi diagram of points, or of shapes of all sizes."""
    if irregular or rng.chance(0.35):
        shape = (spread_cells if rng.chance(0.4) else ovals)(rng)
        spread = rng.uniform(0.5, 0.9) if irregular else rng.uniform(0.1, 0.5)
        seeds = scatter(rng, side, 0.8 * diameter, shape, 0.8, 0.15, spread)
    else:
        seeds = _lattice(rng, side, diameter)
    stretch = rng.scale(1, 2) if rng.chance(0.4) else 1
    nearest = ndimage.distance_transform_edt(seeds == 0, (1, stretch), False, True)
    labels = warp(rng, seeds[tuple(nearest)], 1.5 * diameter, diameter * rng.uniform(0.02, 0.2))
    if irregular or rng.chance(0.3):
        labels = warp(rng, labels, diameter / 3, diameter * rng.uniform(0.01, 0.06))
    return labels


def _lattice(rng: Random, side: int, diameter: float) -> Labels:
    """Numbered points in shaken rows."""
    stretch = math.sqrt(rng.scale(1, 3)) if rng.chance(0.4) else 1
    steps = 0.9 * diameter * np.array([stretch, 1 / stretch])
    grid = np.indices((side / steps + 2).astype(int), float)
    grid[0] += rng.random(grid.shape[2])
    points = (grid.reshape(2, -1).T - 0.5) * steps
    points += rng.normal(0, rng.uniform(0.08, 0.4), points.shape) * steps
    points = points[((points >= 0) & (points < side)).all(1)].astype(int)
    seeds = np.zeros((side, side), np.int32)
    seeds[tuple(points.T)] = np.arange(1, len(points) + 1)
    return seeds


def with_holes(rng: Random, labels: Labels, diameter: float) -> Labels:
    """A mosaic less the cells of some areas, as at the edge of a tissue or a colony."""
    field = noise(rng, len(labels), diameter * rng.uniform(1, 6))
    means = np.bincount(labels.ravel(), field.ravel()) / np.maximum(np.bincount(labels.ravel()), 1)
    return labels * (means > np.quantile(means, rng.uniform(0.1, 0.6)))[labels]


def rounded(rng: Random, labels: Labels, radius: float, gap: float = 0.0) -> Labels:
    """The objects with corners of about this radius, and gaps of varying width between them."""
    seam = outlines(labels)
    crowding = blur(seam.astype(np.float32), radius) * radius
    depth = cv2.distanceTransform((~seam).astype(np.uint8), cv2.DIST_L2, 5)
    width = gap * np.exp(0.35 * clouds(rng, len(labels), 8, 60))
    return labels * (depth + 0.5 > width + 3 * radius * np.maximum(crowding - 0.95, 0))


def grown(rng: Random, labels: Labels, reach: float) -> Labels:
    """Each object with the ground that is nearest to it, up to about this far."""
    away, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    limit = reach * np.exp(0.3 * noise(rng, len(labels), 4 * reach + 4))
    return labels[tuple(nearest)] * (away <= limit)


def colony(rng: Random, side: int, diameter: float) -> Labels:
    """Rods that lie side by side and end to end in bent rows, as bacteria grow."""
    aspect = rng.uniform(2.2, 6)
    width = max(3, round(diameter * math.sqrt(math.pi / 4 / aspect)))
    labels, number = np.zeros((side, side), np.int32), 0
    pitch = width * rng.uniform(0.92, 1.15)
    for y in np.arange(0, side + pitch, pitch):
        x = -rng.uniform(0, aspect * width)
        while x < side:
            length, number = max(aspect * rng.uniform(0.65, 1.4) - 1, 0.3) * width, number + 1
            tilt = rng.normal(0, 0.13) * width
            ends = (round(x), round(y - tilt)), (round(x + length), round(y + tilt))
            cv2.line(labels, *ends, number, width)
            x += length + width * (rng.uniform(0.7, 1.1) + rng.sometimes(0.1, 0, 2))
    labels = warp(rng, labels, diameter * rng.uniform(4, 8), diameter * rng.uniform(0.1, 0.7))
    return with_holes(rng, labels, diameter) if rng.chance(0.8) else labels
