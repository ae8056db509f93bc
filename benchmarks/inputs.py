"""Large inputs for the benchmarks, tiled from real images, and the classic traps."""

from pathlib import Path

import numpy as np

import napari_hws as hws

TILE = (321, 481)


def mosaic(data: Path, side: int) -> np.ndarray:
    """A square of BSDS500's training and validation photographs, side by side."""
    rows, columns = (-(-side // length) for length in TILE)
    paths = sorted((data / "BSDS500/data/images").glob("[tv][ra]*/*.jpg"))[: rows * columns]
    tiles = [hws.read_image(path).data for path in paths]
    tiles = [tile if tile.shape[:2] == TILE else np.rot90(tile) for tile in tiles]
    strips = [np.hstack(tiles[row * columns :][:columns]) for row in range(rows)]
    return np.ascontiguousarray(np.vstack(strips)[:side, :side])


def lab_weights(image: np.ndarray) -> hws.EdgeWeights:
    """The Lab weights of a photograph."""
    return hws.edge_weights(image, "lab", channel_axis=-1)


def volume(data: Path, side: int) -> np.ndarray:
    """A cube of electron microscopy, mirrored outwards from the real stack."""
    stack = hws.read_image(data / "microscopy/em/image.tif").data[:side, :side, :side]
    return np.pad(stack, [(0, side - length) for length in stack.shape], mode="symmetric")


def traps(photograph: np.ndarray) -> dict[str, hws.EdgeWeights]:
    """Inputs that are slow in other tools, of the photograph's size."""
    side = len(photograph)
    y, x = np.indices((side, side), np.float32)
    radius, turn = np.hypot(y - side / 2, x - side / 2), np.arctan2(y - side / 2, x - side / 2)
    wall = (radius + turn * 4 / (2 * np.pi)) % 4 < 2
    maps = {
        "flat": 0 * x,
        "ramp": y * side + x,
        "reversed ramp": -y * side - x,
        "spiral": np.where(wall, 2 * side, radius),
        "noise": np.random.default_rng(0).random(x.shape),
    }
    return {name: hws.edge_weights(image, "boundary") for name, image in maps.items()} | {
        "checkerboard": hws.edge_weights((x + y) % 2, "rgb"),
        "checkerboard of 2x2": hws.edge_weights((x // 2 + y // 2) % 2, "rgb"),
        "8-bit ties": hws.edge_weights(photograph[..., 1], "rgb"),
    }
