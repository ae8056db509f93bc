"""How objects look in colour, and in several stains. Each function draws channels, last."""

import numpy as np

from training.cells import layouts, looks
from training.cells.fields import Plane, Random, blur, clouds, noise, spots, step, texture
from training.cells.scene import Scene

#: How much red, green and blue each dye absorbs (Ruifrok and Johnston 2001).
HAEMATOXYLIN, EOSIN, DAB = (0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)


def absorbed(rng: Random, density: Plane, dye: tuple[float, ...] | np.ndarray) -> Plane:
    """The optical density in each colour. No two laboratories get quite the same hue."""
    hue = np.abs(dye + rng.normal(0, 0.08, 3) + rng.uniform(0, 0.15))
    return density[..., None] * (hue / np.linalg.norm(hue)).astype(np.float32)


def histology(rng: Random, scene: Scene, size: float, nuclei: Plane | None = None) -> Plane:
    """Nuclei in haematoxylin with eosin, with DAB, or with any dyes. `nuclei` may be real ones."""
    side = scene.side
    tissue, drawn, inside = looks.section(rng, scene, size)
    nuclei = drawn if nuclei is None else nuclei
    nuclei = nuclei * np.exp(rng.uniform(0, 0.25) * clouds(rng, side, size / 6, size))
    tissue = tissue + rng.uniform(0.5, 1) * inside * (rng.uniform(0.5, 1) * tissue.mean() - tissue)
    crowded = np.tanh(rng.uniform(1, 4) * blur(scene.inside, size * rng.uniform(0.3, 1)))
    blue = rng.scale(0.15, 1) * tissue * (1 + rng.uniform(0, 1) * crowded)
    if rng.chance(0.6):
        pink = rng.scale(0.5, 2) * tissue * (1 - rng.uniform(0, 0.6) * crowded)
        if rng.chance(0.4):  # red blood cells are dark and round, but have no nucleus
            blood = spots(rng, side, size * rng.uniform(0.2, 0.4), rng.scale(0.05, 0.6))
            blood *= step(4 * noise(rng, side, 2.5 * size) - 3) * (1 - inside)
            pink, blue = pink + rng.uniform(0.5, 1.5) * blood, blue * (1 - 0.7 * blood)
        pink += rng.uniform(0, 0.4) * nuclei
        dyes = rng.random((2, 3)) if rng.chance(0.12) else (HAEMATOXYLIN, EOSIN)
        density = absorbed(rng, blue + nuclei, dyes[0]) + absorbed(rng, pink, dyes[1])
    else:
        positive = step(rng.uniform(1, 5) * (scene.each(rng) + rng.normal(-0.3, 1)))
        positive = blur(positive * scene.inside, 1) * (rng.random() < 0.75)
        brown = positive * (0.4 * inside + nuclei) * rng.scale(0.7, 2.5)
        brown += rng.sometimes(0.5, 0, 0.3) * blur(brown, size / 4)
        patches = step(2 * noise(rng, side, 4 * size) + rng.normal())
        if rng.chance(0.35):  # the antigen is in the cytoplasm, or on the membranes
            cells = Scene(layouts.grown(rng, scene.labels, size * rng.uniform(0.2, 0.8)))
            stain = cells.rim(size / 12) if rng.chance(0.5) else cells.inside * (0.3 + tissue)
            brown += rng.scale(0.3, 1.5) * stain * patches * (1 - inside)
        brown += rng.scale(0.03, 0.6) * tissue * patches
        counter = rng.scale(0.3, 1) * (0.7 * blue + nuclei * (1 - 0.6 * positive))
        density = absorbed(rng, counter, HAEMATOXYLIN) + absorbed(rng, brown, DAB)
    return np.exp(-rng.uniform(0.9, 2.6) * density)


def nuclear_stain(rng: Random, scene: Scene, size: float) -> Plane:
    """A nucleus in each cell."""
    level = blur(scene.depth, size / 8) + rng.uniform(0, 0.08) * noise(rng, scene.side, size / 2)
    nuclei = step((level - rng.uniform(0.25, 0.55)) * rng.uniform(15, 50)) * scene.inside
    grain = rng.uniform(0.03, 0.25) * noise(rng, scene.side, max(1.2, size / 14))
    return nuclei * np.exp(0.3 * scene.each(rng) + grain)


def other_stain(rng: Random, side: int, size: float) -> Plane:
    """A channel that says nothing about the objects: spots, fibres, haze, or only noise."""
    match rng.integers(4):
        case 0:
            return noise(rng, side, rng.scale(0.7, 2))
        case 1:
            return np.exp(texture(rng, side, size).clip(-3, 3) / 2 + noise(rng, side, 2 * size))
        case _:
            dots = spots(rng, side, size * rng.scale(0.02, 0.08), rng.scale(0.003, 0.08))
            return dots + rng.scale(0.01, 0.1) * clouds(rng, side, 2, 2 * size)


def _marker(rng: Random, scene: Scene, size: float, nuclei: Plane, share: float) -> Plane:
    """A stain of the cytoplasm or the membranes, in about this share of the cells."""
    side = scene.side
    kind = blur(scene.per_object(noise(rng, side, 3 * size)), 1) + 0.6 * scene.each(rng)
    has_it = (kind >= np.quantile(kind[::4, ::4], 1 - share)) * scene.inside
    amount = has_it * np.exp(rng.uniform(0.1, 0.5) * scene.each(rng))
    grain = np.exp(rng.uniform(0.1, 0.5) * texture(rng, side, size).clip(-3, 3))
    if rng.chance(0.4):
        rim = scene.rim(max(1, size * rng.uniform(0.03, 0.14)))
        return blur(amount, size / 20) * (rim + rng.uniform(0, 0.3)) * grain
    return amount * grain * (1 - rng.uniform(0.2, 1) * np.minimum(nuclei, 1))


def whole_cells(rng: Random, scene: Scene, size: float) -> Plane:
    """Cells in a stain or in transmitted light, beside a stain of their nuclei."""
    nuclei = nuclear_stain(rng, scene, size)
    look = (looks.phase, looks.relief, looks.fluorescent, looks.walls, None, None)[rng.integers(6)]
    channels = [nuclei, look(rng, scene, size) if look else _marker(rng, scene, size, nuclei, 1)]
    for _ in range(rng.choice(3, p=(0.55, 0.35, 0.1))):
        is_marker = rng.chance(0.6)
        share = rng.uniform(0.2, 1)
        channels.append(
            _marker(rng, scene, size, nuclei, share)
            if is_marker
            else other_stain(rng, scene.side, size)
        )
    return np.dstack([channels[index] for index in rng.permutation(len(channels))])


def only_nuclei(rng: Random, scene: Scene, size: float, nuclei: Plane | None = None) -> Plane:
    """Nuclei, beside channels that show some of them again, or nothing of use."""
    nuclei = looks.fluorescent(rng, scene, size) if nuclei is None else nuclei
    channels = [nuclei]
    for _ in range(rng.integers(1, 3)):
        some = blur(np.exp(1.2 * scene.each(rng)) * scene.inside, 1)
        again = some * (nuclei if rng.chance(0.5) else np.abs(other_stain(rng, scene.side, size)))
        channels.append(again if rng.chance(0.5) else other_stain(rng, scene.side, size))
    return np.dstack([channels[index] for index in rng.permutation(len(channels))])


def cytometry(rng: Random, scene: Scene, size: float) -> Plane:
    """A tissue in mass cytometry: large nuclei, and markers that each show a few of the cells."""
    side, level = scene.side, blur(scene.depth, size / 9)
    cores = step(20 * (level + 0.05 * noise(rng, side, size / 2) - rng.uniform(0.14, 0.3)))
    nuclei = cores * np.exp(rng.uniform(0.1, 0.4) * scene.each(rng))
    nuclei *= 1 + rng.sometimes(0.4, 0, 4) * (scene.each(rng) > 1.8)  # dying cells are far brighter
    nuclei *= np.exp(rng.uniform(0.05, 0.3) * noise(rng, side, size / 5))
    cells = Scene(layouts.grown(rng, scene.labels, size * rng.uniform(0.15, 0.6)))
    shares = rng.uniform(0.5, 1), *(rng.scale(0.1, 0.9) for _ in range(rng.integers(0, 5)))
    outside = 1 - rng.uniform(0.5, 0.95) * blur(cores, size / 14)
    markers = [
        blur(_marker(rng, cells, size, cores, share) * outside, size * rng.uniform(0.02, 0.06))
        * np.exp(rng.uniform(0.1, 0.6) * noise(rng, side, size / 2))
        for share in shares
    ]
    markers += [other_stain(rng, side, size) for _ in range(rng.chance(0.4))]
    haze = [one + rng.uniform(0, 0.5) * blur(one, size / 4) for one in (nuclei, *markers)]
    order = rng.permutation(len(haze))
    if rng.chance(0.7):  # most files begin with the nuclei
        order = order[np.argsort(order > 0, kind="stable")]
    return np.dstack([haze[index] for index in order])
