"""How objects look in each kind of microscope. Each function draws a grey image of a scene."""

import math

import cv2
import numpy as np

from training.cells import layouts
from training.cells.fields import (
    Plane,
    Random,
    blur,
    clouds,
    fibres,
    noise,
    slope,
    spots,
    step,
    texture,
)
from training.cells.scene import Scene


def _nuclei(rng: Random, scene: Scene, size: float) -> Plane:
    """About 1 in the middle of most cells."""
    level = blur(scene.depth, size / 10) + 0.07 * noise(rng, scene.side, size / 2)
    return step((level - rng.uniform(0.4, 0.62)) * rng.uniform(15, 50)) * (scene.each(rng) > -1.2)


def _organelles(rng: Random, scene: Scene, size: float) -> Plane:
    """Granules of both signs, in patches."""
    side = scene.side
    grains = spots(rng, side, size * rng.scale(0.012, 0.05), rng.scale(0.02, 0.3))
    drops = spots(rng, side, size * rng.scale(0.03, 0.09), rng.scale(0.005, 0.08))
    return grains * step(noise(rng, side, size / 2) + 0.3) + rng.sign() * drops


def _debris(rng: Random, side: int, size: float) -> Plane:
    return spots(rng, side, size * rng.scale(0.015, 0.06), rng.scale(0.0003, 0.01))


def fluorescent(rng: Random, scene: Scene, size: float) -> Plane:
    """Stained nuclei or cytoplasm, glowing on a dark ground."""
    side = scene.side
    body = scene.inside * np.exp(rng.uniform(0.05, 0.55) * scene.each(rng))
    body *= 1 - rng.uniform(0, 0.9) * (1 - blur(scene.dome, 1) ** rng.uniform(1, 2.5))
    body *= np.exp(rng.scale(0.04, 0.35) * scene.cut_up(rng, texture(rng, side, size)))
    nucleoli = spots(rng, side, size * rng.uniform(0.04, 0.13), rng.uniform(0.03, 0.18))
    body *= 1 + rng.sometimes(0.6, -0.9, 1.3) * nucleoli * step(8 * (scene.depth - 0.25))
    body *= 1 + rng.sometimes(0.35, -0.5, 0.9) * scene.rim(size * rng.uniform(0.03, 0.1))
    if rng.chance(0.2):
        body *= 1 + rng.uniform(-0.8, 1.2) * _nuclei(rng, scene, size)
    if rng.chance(0.25):  # some objects are out of focus
        soft = blur((scene.each(rng) > 0.5).astype(np.float32), size / 8)
        body += soft * (blur(body, size * rng.uniform(0.04, 0.1)) - body)
    haze = rng.sometimes(0.6, 0, 0.8) * blur(body, size * rng.uniform(0.15, 0.8))
    ground = rng.sometimes(0.5, 0, 0.3) * np.exp(0.5 * clouds(rng, side, size / 6, 3 * size))
    return body + haze + ground + rng.sometimes(0.3, 0, 1.5) * _debris(rng, side, size)


def walls(rng: Random, scene: Scene, size: float) -> Plane:
    """Stained membranes or cell walls, which fade in places, perhaps with nuclei between them."""
    side = scene.side
    width = max(0.7, size * rng.scale(0.015, 0.12))
    wall = scene.rim(width * np.exp(rng.uniform(0, 0.4) * noise(rng, side, size)))
    wall *= np.exp(rng.uniform(0.1, 0.6) * clouds(rng, side, size / 8, 1.5 * size))
    wall *= 1 - rng.sometimes(0.5, 0.4, 1) * step(3 * (noise(rng, side, size / 3) - 1))
    fill = rng.scale(0.02, 0.5) * scene.inside * np.exp(rng.uniform(0, 0.6) * scene.each(rng))
    fill *= np.exp(rng.uniform(0, 0.5) * texture(rng, side, size))
    fill += rng.sometimes(0.4, 0, 0.9) * np.abs(_organelles(rng, scene, size)) * scene.inside
    if rng.chance(0.35):
        nuclei = _nuclei(rng, scene, size) * np.exp(0.25 * scene.each(rng))
        fill += rng.uniform(0.2, 1.2) * nuclei * (1 + 0.15 * noise(rng, side, size / 12))
    return wall + fill + rng.sometimes(0.6, 0, 1) * blur(wall, size * rng.uniform(0.08, 0.4))


def thick_walls(rng: Random, scene: Scene, size: float) -> Plane:
    """Walls that are out of focus or cut at a slant, or the saturated map of another detector."""
    side = scene.side
    width = size * rng.uniform(0.04, 0.14) * np.exp(0.4 * noise(rng, side, size))
    wall = blur(scene.rim(np.maximum(width, 0.8)), size * rng.uniform(0.01, 0.06))
    wall *= np.exp(rng.uniform(0.1, 0.4) * noise(rng, side, size))
    grazed = np.maximum(scene.each(rng) - 0.3, 0) * np.exp(0.4 * noise(rng, side, size))
    wall += rng.uniform(0, 0.35) * blur(grazed, size / 10)  # a wall that lies in the section
    wall += rng.sometimes(0.5, 0, 0.7) * spots(rng, side, size * rng.uniform(0.03, 0.1), 0.03)
    if rng.chance(0.4):
        wall += rng.uniform(0.03, 0.18) * clouds(rng, side, 2, size / 3)
        return step((wall - rng.uniform(0.35, 0.6)) * rng.uniform(3, 12))
    return wall + rng.uniform(0.2, 1.5) * blur(wall, size * rng.uniform(0.1, 0.35))


def smooth_walls(rng: Random, scene: Scene, size: float) -> Plane:
    """Wide, saturated walls with no grain, as after denoising or in a map of boundaries."""
    side = scene.side
    width = size * rng.uniform(0.04, 0.14) * np.exp(0.45 * noise(rng, side, 1.3 * size))
    wall = blur(scene.rim(np.maximum(width, 0.8)), size * rng.uniform(0.02, 0.07))
    wall *= np.exp(rng.uniform(0.1, 0.4) * noise(rng, side, size))
    grazed = np.maximum(scene.each(rng) + rng.uniform(-0.8, 0.3), 0) ** 2
    grazed = blur(grazed, size / 10) * np.exp(0.6 * noise(rng, side, size / 1.5))
    wall += rng.uniform(0.02, 0.25) * grazed
    wall += rng.sometimes(0.5, 0, 0.3) * blur(spots(rng, side, size / 10, 0.03), size / 16)
    return np.tanh(rng.scale(1, 4) * wall.clip(0) ** rng.uniform(1, 1.6))


def bright_and_dim(rng: Random, scene: Scene, size: float) -> Plane:
    """Glowing objects, of which some are up to a hundred times brighter than others."""
    side = scene.side
    is_dim = step(rng.scale(0.7, 10) * (scene.each(rng) + rng.normal(0, 0.5)))
    body = scene.inside * rng.scale(0.01, 0.25) ** is_dim
    body *= 1 - rng.sometimes(0.7, 0, 0.7) * (1 - blur(scene.dome, 1))
    body *= np.exp(rng.sometimes(0.8, 0, 0.25) * texture(rng, side, size))
    return body + rng.sometimes(0.6, 0, 0.08) * blur(body, size * rng.uniform(0.1, 0.4))


def speckled(rng: Random, scene: Scene, size: float) -> Plane:
    """Glowing objects that are even, or that show only as a crowd of organelles."""
    grain = texture(rng, scene.side, size).clip(-3, 3)
    body = np.exp(rng.sometimes(0.6, 0.3, 1.2) * scene.cut_up(rng, grain))
    body = np.maximum(body - rng.sometimes(0.5, 0, 1) * (body.std() > 0.5), 0)
    return scene.inside * body * np.exp(0.2 * scene.each(rng))


def microbes(rng: Random, scene: Scene, size: float) -> Plane:
    """Small, even cells that touch: dark in phase contrast, or glowing."""
    width = float(np.median(scene.radius[scene.labels > 0])) if scene.labels.any() else size / 4
    body = scene.dome ** rng.uniform(0.5, 1.5) * np.exp(rng.uniform(0, 0.2) * scene.each(rng))
    body *= np.exp(rng.uniform(0, 0.15) * noise(rng, scene.side, width))
    body = blur(body, width * rng.uniform(0.1, 0.4))
    if rng.chance(0.25):
        return body + rng.uniform(0, 1) * blur(body, 2 * width)
    return rng.uniform(0.4, 1.1) * blur(body, width * rng.scale(1, 5)) - body


def section(rng: Random, scene: Scene, size: float) -> tuple[Plane, Plane, Plane]:
    """How densely a tissue and its nuclei take up dye, and where the nuclei are.

    They are solid, or pale with a dark rim, and lie among fibres and cytoplasm.
    """
    side = scene.side
    stroma = fibres(rng, side, rng.scale(1.5, max(2, size / 3)))
    mix = step(2 * noise(rng, side, 5 * size) + rng.normal())
    grain = mix * stroma + (1 - mix) * clouds(rng, side, 1.5, size)
    tissue = rng.uniform(0.15, 0.65) * np.exp(
        rng.uniform(0.1, 0.4) * grain + rng.uniform(0, 0.3) * noise(rng, side, 3 * size)
    )
    if rng.chance(0.4):
        cells = Scene(layouts.mosaic(rng, side, size * rng.uniform(1.5, 3)))
        tissue *= 1 + 0.12 * cells.each(rng) + rng.uniform(-0.6, 0.6) * cells.rim(size / 14)
    gaps = clouds(rng, side, size / 2, 4 * size) + 0.4 * stroma - rng.uniform(0.3, 2.2)
    tissue *= 1 - 0.92 * step(gaps * rng.uniform(3, 10))
    tissue *= 1 - rng.sometimes(0.3, 0.2, 0.8) * scene.rim(size * rng.uniform(0.1, 0.3))
    pale = step(2 * (scene.each(rng) + rng.uniform(-2, 1.5)))
    chromatin = clouds(rng, side, max(1.2, size / 16), size / 4)
    nucleus = np.exp(0.2 * scene.each(rng) + rng.uniform(0.05, 0.25) * (1 + pale) * chromatin)
    hollow = 1 - scene.rim(max(1, size * rng.uniform(0.05, 0.13)))
    nucleus *= 1 - rng.uniform(0.3, 0.8) * pale * hollow
    nucleus += pale * spots(rng, side, size * rng.uniform(0.05, 0.12), 0.08)
    inside = blur(scene.inside, size * rng.uniform(0.01, 0.05))
    debris = rng.sometimes(0.5, 0, 0.6) * _debris(rng, side, 2 * size)
    return tissue, rng.uniform(0.5, 1.3) * nucleus * inside + debris, inside


def _thickness(rng: Random, scene: Scene, size: float) -> Plane:
    """The optical path through unstained cells."""
    side = scene.side
    profile = blur(scene.dome, 1) ** rng.uniform(0.5, 2.5)
    edge = rng.scale(0.06, 0.7) * np.exp(rng.uniform(0.1, 0.7) * noise(rng, side, size / 2))
    body = edge * scene.inside * (1 - rng.uniform(0.2, 0.9) * scene.rim(max(1, size / 30)))
    body += rng.uniform(0.2, 1) * profile
    body *= np.exp(rng.uniform(0.05, 0.35) * scene.each(rng))
    inner = rng.scale(0.02, 0.2) * scene.cut_up(rng, clouds(rng, side, 1.5, size / 4))
    inner += rng.sometimes(0.8, 0.1, 0.7) * _organelles(rng, scene, size)
    if rng.chance(0.55):
        nuclei = _nuclei(rng, scene, size)
        nucleoli = spots(rng, side, size * rng.uniform(0.03, 0.06), 0.1)
        inner += nuclei * (rng.uniform(-0.25, 0.15) + 0.4 * nucleoli - 0.6 * inner)
    body += inner * scene.inside * (0.4 + scene.dome)
    return body + rng.sometimes(0.6, 0, 0.6) * _debris(rng, side, size)


def relief(rng: Random, scene: Scene, size: float) -> Plane:
    """Differential interference contrast: the slope of the cells' thickness in one direction."""
    thickness = blur(_thickness(rng, scene, size), rng.uniform(0.6, max(0.8, size / 50)))
    image = slope(thickness, rng.uniform(0, 2 * math.pi))
    image += rng.sometimes(0.5, -0.3, 0.3) * (thickness - blur(thickness, size / 10))
    return image + image.std() * rng.uniform(0, 0.8) * noise(rng, scene.side, 4 * size)


def phase(rng: Random, scene: Scene, size: float) -> Plane:
    """Phase contrast, dark with bright halos, or bright field a little out of focus."""
    thickness = _thickness(rng, scene, size)
    if rng.chance(0.25):
        fine = blur(thickness, rng.uniform(0.6, max(0.8, size / 30)))
        fringes = fine - blur(fine, max(1.2, size * rng.uniform(0.03, 0.08)))
        return rng.sign() * fringes - rng.sometimes(0.5, 0, 0.12) * fine
    image = rng.uniform(0.6, 1) * blur(thickness, size * rng.scale(0.06, 0.4)) - thickness
    halo = scene.rim(max(1, size * rng.uniform(0.03, 0.1))) * (1 - 0.7 * scene.inside)
    image += rng.sometimes(0.6, 0, 0.5) * halo * np.exp(0.6 * noise(rng, scene.side, size / 2))
    if rng.chance(0.35):  # thick cells turn bright
        image += rng.uniform(0.5, 1.5) * (scene.each(rng) > rng.uniform(0, 1.5)) * scene.dome
    return image


def flat(rng: Random, scene: Scene, size: float) -> Plane:
    """Flat cells that show mostly by their grain, beside a few that are round and far stronger."""
    side, light = scene.side, rng.uniform(0, 2 * math.pi)
    grain = scene.cut_up(rng, texture(rng, side, size / 2)) * (0.5 + scene.dome)
    grain *= np.exp(rng.uniform(0.1, 0.5) * noise(rng, side, size / 3))
    grain += rng.scale(2, 12) * _organelles(rng, scene, size)
    body = blur(grain * scene.inside, 0.7) + rng.sometimes(0.7, 0, 5) * _debris(rng, side, size)
    edge = rng.scale(0.7, 5) * np.exp(rng.uniform(0.3, 0.9) * noise(rng, side, size / 2))
    edge *= 1 + rng.scale(1, 8) * blur((scene.each(rng) > 1.2).astype(np.float32), 2)
    wall = blur(scene.inside * (1 - scene.rim(max(1, size / 40))), max(0.8, size / 70))
    nuclei = rng.sometimes(0.6, 0.2, 1) * _nuclei(rng, scene, size)
    thickness, tilt = body + edge * (wall + 0.4 * nuclei), rng.uniform(0, 1)
    fringes = rng.sign() * (thickness - blur(thickness, max(1.2, size / 40)))
    image = tilt * slope(thickness, light) + (1 - tilt) * fringes
    image += rng.sometimes(0.6, -0.3, 0.3) * blur(scene.inside, size / 20)
    return image + rng.uniform(0, 0.6) * noise(rng, side, 4 * size)


def electron(rng: Random, scene: Scene, size: float) -> Plane:
    """A section in the electron microscope: dark membranes, vesicles and mitochondria."""
    side = scene.side
    image = 1 + rng.uniform(0.02, 0.12) * scene.each(rng)
    image += rng.uniform(0.04, 0.14) * clouds(rng, side, 1.5, max(3, size / 5))
    radius = max(1.2, size * rng.uniform(0.03, 0.08))
    vesicles = spots(rng, side, radius, rng.uniform(0.2, 0.8), rings=radius > 2)
    clusters = step(3 * noise(rng, side, size)) * (scene.each(rng) > rng.uniform(-0.8, 0.8))
    image -= rng.uniform(0.3, 0.8) * vesicles * clusters
    image -= rng.uniform(0.1, 0.6) * spots(rng, side, 0.7 * radius, rng.uniform(0.01, 0.08))
    image -= rng.sometimes(0.6, 0.2, 0.6) * spots(rng, side, 2.2 * radius, 0.04, rings=True)
    strands = np.exp(-((6 * noise(rng, side, size / 3)) ** 2).clip(0, 30))
    image -= rng.sometimes(0.6, 0.1, 0.45) * strands * step(4 * noise(rng, side, size / 3) - 4)
    bodies = layouts.scatter(rng, side, size * rng.uniform(0.35, 0.8), layouts.ovals(rng), 0.5, 0)
    crossed = np.bincount(bodies.ravel(), ((scene.distance < 2) | (scene.labels == 0)).ravel())
    mitochondria = Scene(bodies * (crossed == 0)[bodies])
    cristae = mitochondria.cut_up(rng, noise(rng, side, max(1.5, size / 25), 4))
    dark = rng.uniform(0.25, 0.7) + 0.1 * cristae - rng.uniform(0, 0.3) * mitochondria.rim(1.5)
    image += mitochondria.inside * (dark - image)
    membrane = np.maximum(1 - scene.inside, 0.8 * scene.rim(0.8))
    smeared = step(3 * noise(rng, side, size * 0.7) - rng.uniform(1.5, 4))  # cut at a slant
    membrane += smeared * (0.9 * blur(membrane, size * rng.uniform(0.04, 0.09)) - membrane)
    ink = rng.uniform(0.1, 0.5) + 0.12 * clouds(rng, side, 2, size)
    if rng.chance(0.4):  # wide gaps are pale between their two membranes
        ink += rng.uniform(0.2, 0.6) * step(scene.distance - max(2, size / 18)) * (1 - scene.inside)
    return image + membrane * (ink - image)


def particles(rng: Random, scene: Scene, size: float) -> Plane:
    """Solid particles: lit from a side with bright edges, or seen through on a grainy film."""
    side = scene.side
    ground = rng.scale(0.01, 0.12) * texture(rng, side, size)
    ground += rng.uniform(0, 0.08) * clouds(rng, side, size / 2, 4 * size)
    flatness = rng.scale(1, 6) if rng.chance(0.5) else 1
    reach = np.minimum(blur(scene.depth, 1) * flatness, 1)
    height = np.sqrt(reach * (2 - reach)) * scene.inside
    surface = rng.scale(0.01, 0.2) * scene.cut_up(rng, texture(rng, side, size))
    tone = np.exp(rng.uniform(0.03, 0.35) * scene.each(rng))
    if rng.chance(0.45):
        density = tone * (1 - rng.uniform(0, 0.9) * (1 - height) + surface)
        if rng.chance(0.25):  # a core in a shell, or a hollow
            density *= 1 + rng.uniform(-0.6, 1) * step(25 * (scene.depth - rng.uniform(0.2, 0.5)))
        density = scene.inside * density * rng.scale(0.3, 2)
        fringe = rng.sometimes(0.5, 0, 0.6) * (blur(density, 2) - density)
        return np.exp(fringe - density) * (1 + ground)
    lit = slope(blur(height * scene.radius, 1) * scene.inside, rng.uniform(0, 2 * math.pi))
    body = 0.6 * tone + surface + rng.uniform(0, 0.3) * np.tanh(lit)
    body += rng.uniform(-0.5, 0.5) * (1 - height)
    body += rng.sometimes(0.5, 0, 0.4) * scene.rim(max(1, size * rng.uniform(0.02, 0.08)))
    rank = scene.inside * (1 - scene.labels.astype(np.float32) / max(scene.labels.max(), 1) / 1.3)
    shadow = np.maximum(blur(rank, size * rng.uniform(0.05, 0.2)) - rank, 0)
    image = scene.inside * body * (1 - rng.uniform(0, 0.6) * (1 - rank))
    image += (1 - scene.inside) * (rng.uniform(0.05, 0.45) + ground)
    return image * np.exp(-rng.uniform(0, 4) * shadow)


def textured(rng: Random, scene: Scene, size: float) -> Plane:
    """Shapes that differ from the ground, and from each other, in tone or texture."""
    side = scene.side
    ground = rng.scale(0.02, 0.4) * texture(rng, side, size)
    body = rng.scale(0.03, 0.4) * scene.cut_up(rng, texture(rng, side, size))
    body += rng.uniform(-1, 1) + rng.uniform(0.1, 0.5) * scene.each(rng)
    body += rng.uniform(0, 0.25) * scene.cut_up(rng, noise(rng, side, size))
    image = ground + scene.inside * (body - ground)
    return image + rng.sometimes(0.6, -0.8, 0.8) * scene.rim(max(1, size * rng.uniform(0.02, 0.08)))


def empty(rng: Random, scene: Scene, size: float) -> Plane:
    """A field with no objects: noise, uneven light and dust."""
    side = scene.side
    if rng.chance(0.3):  # a few stray photons, in pixels of any size
        count = round(side / rng.scale(1, 3))
        photons = rng.poisson(rng.scale(0.005, 1), (count, count)).astype(np.float32)
        return cv2.resize(photons, (side, side), interpolation=cv2.INTER_CUBIC)
    image = rng.scale(0.02, 1) * noise(rng, side, rng.scale(0.7, 2))
    image += rng.sometimes(0.6, 0, 1) * noise(rng, side, rng.uniform(100, 400))
    image += rng.sometimes(0.3, 0, 0.3) * clouds(rng, side, 2, 40)
    return image + rng.sometimes(0.3, -2, 2) * _debris(rng, side, 25)
