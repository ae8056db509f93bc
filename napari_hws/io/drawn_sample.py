"""A sample that we draw ourselves, so that its ground truth is exact."""

import numpy as np

from napari_hws.io.stored import Pixels

SHAPE = (320, 480)
#: Each pebble's centre and two radii as (y, x), its tilt in degrees, and its colour. Later ones
#: lie on top. Some differ little from a neighbour, and some are small, so hierarchies disagree.
PEBBLES = (
    ((105, 110), (70, 88), 20, (196, 88, 60)),
    ((215, 175), (62, 80), -30, (176, 112, 72)),
    ((95, 300), (58, 72), -10, (92, 128, 168)),
    ((160, 385), (74, 52), 25, (112, 126, 150)),
    ((255, 320), (34, 56), 10, (122, 148, 104)),
    ((262, 58), (30, 36), 0, (226, 204, 120)),
    ((45, 425), (17, 22), 40, (70, 62, 78)),
    ((280, 430), (13, 16), 0, (232, 228, 220)),
    ((165, 248), (28, 36), 50, (150, 96, 150)),
)
SAND = (150, 144, 124)


def pebbles() -> tuple[Pixels, Pixels]:
    """Shaded pebbles on speckled sand as RGB, and labels: 0 for the sand, then one per pebble."""
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(0)
    rows, columns = np.indices(SHAPE)
    truth = np.zeros(SHAPE, np.uint8)
    image = np.multiply.outer(1.08 - 0.2 * columns / SHAPE[1], SAND)
    image[gaussian_filter(rng.normal(size=SHAPE), 1.5) > 0.55] *= 0.55
    for label, (centre, radii, tilt, colour) in enumerate(PEBBLES, start=1):
        offset = (columns - centre[1]) + 1j * (rows - centre[0])
        turned = offset * np.exp(-1j * np.radians(tilt))
        unit = turned.real / radii[1] + 1j * turned.imag / radii[0]
        inside = np.abs(unit) < 1 + 0.06 * np.sin(3 * np.angle(unit) + label)
        light = 1.05 - 0.15 * (offset.real + offset.imag) / sum(radii) - 0.15 * np.abs(unit) ** 2
        image[inside], truth[inside] = np.multiply.outer(light[inside], colour), label
    image *= 1 + 0.35 * gaussian_filter(rng.normal(size=SHAPE), 3)[..., None]
    image = gaussian_filter(image, (0.6, 0.6, 0)) + rng.normal(0, 1.2, image.shape)
    return image.round().clip(0, 255).astype(np.uint8), truth
