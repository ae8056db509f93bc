"""A drawn image of two stains, with its true nuclei and cells."""

import numpy as np
from drawn_movie import draw_discs

CENTRES = {3: (30, 30), 5: (34, 66), 8: (70, 46), 9: (66, 100)}


def two_stains(shift=0):
    """The stain of the nuclei and that of the cells, in which nuclei are dimmer."""
    nuclei, cells = (
        draw_discs((96, 128), {n: (y + off, x + shift, radius) for n, (y, x) in CENTRES.items()})
        for off, radius in ((3, 8), (0, 20))
    )
    depths = np.array(
        [np.hypot(*(np.indices(cells.shape).T - (y, x + shift)).T) for y, x in CENTRES.values()]
    )
    glow = (cells > 0) * (200 - 0.3 * depths.min(axis=0) ** 2) * np.where(nuclei, 0.7, 1)
    noise = np.random.default_rng(0).normal(20, 3, (2, *cells.shape))
    return (np.stack([150 * (nuclei > 0), glow]) + noise).astype(np.uint8), nuclei, cells
