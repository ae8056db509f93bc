"""Large inputs for the benchmarks, tiled from real images, and the classic traps."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.measure import label

import napari_hws as hws

TILE = (321, 481)


class Sample(NamedTuple):
    """An image with its true objects, numbered from 1."""

    image: np.ndarray
    truth: np.ndarray
    spacing: tuple[float, ...] | None = None

    @property
    def options(self) -> dict[str, Any]:
        """What the library must be told about the image."""
        is_colour = self.image.ndim > self.truth.ndim
        return {"channel_axis": -1 if is_colour else None, "spacing": self.spacing}

    def clicks(self) -> Iterator[tuple[int, ...]]:
        """The innermost pixel of one object after another: the larger half, from the middle out."""
        boxes, sizes = ndimage.find_objects(self.truth), np.bincount(self.truth.ravel())[1:]
        middles = np.array([[part.start + part.stop for part in box] for box in boxes])
        order = np.argsort(np.linalg.norm(middles - self.truth.shape, axis=1))
        for index in cycle(order[sizes[order] >= np.median(np.repeat(sizes, sizes > 100))]):
            depth = ndimage.distance_transform_edt(np.pad(self.truth[boxes[index]] == index + 1, 1))
            inner = np.unravel_index(depth.argmax(), depth.shape)
            yield tuple(int(s.start + at - 1) for s, at in zip(boxes[index], inner, strict=True))

    def markers(self) -> np.ndarray:
        """The first click, as object 2."""
        markers = np.zeros(self.truth.shape, np.uint8)
        markers[next(self.clicks())] = 2
        return markers

    def write(self, path: Path) -> Path:
        """Write the image, as the name's ending says."""
        is_volume = self.truth.ndim == 3
        if path.suffix == ".tif" and is_volume:
            z, y, x = self.spacing
            notes = {"axes": "ZYX", "spacing": z, "unit": "um"}
            options = {"imagej": True, "resolution": (1 / x, 1 / y), "metadata": notes}
            tifffile.imwrite(path, self.image, compression="zlib", **options)
        elif path.suffix == ".tif":
            tifffile.imwrite(path, self.image, compression="zlib")
        elif path.suffix == ".zarr":
            import zarr

            zarr.save_array(str(path), self.image)
        elif is_volume:
            raise hws.InputError(f"A {path.suffix} file holds no volume.")
        else:
            Image.fromarray(self.image).save(path, quality=90, compress_level=1)
        return path

    def write_dataset(self, folder: Path) -> Path:
        """Write a data set of this one image, for `evaluate`."""
        for name in ("images", "labels"):
            (folder / name).mkdir(parents=True)
        self.write(folder / "images/one.tif")
        hws.write_labels(folder / "labels/one.tif", self.truth)
        return folder


def mosaic(data: Path, side: int) -> np.ndarray:
    """A square of BSDS500's training and validation photographs, side by side."""
    paths = sorted((data / "BSDS500/data/images").glob("[tv][ra]*/*.jpg"))[: _tiles_in(side)]
    return _side_by_side([hws.read_image(path).data for path in paths], side)


def photographs(data: Path, pixels: float) -> Sample:
    """A square of BSDS500's test photographs, with the regions of each one's first annotator."""
    side, folder = round(pixels**0.5), data / "BSDS500/data"
    paths = sorted(folder.glob("images/test/*.jpg"))[: _tiles_in(side)]
    images = [hws.read_image(path).data for path in paths]
    truths = [hws.read_truths(folder / f"groundTruth/test/{path.stem}.mat")[0] for path in paths]
    apart = [truth + np.int32(1000 * number + 1) for number, truth in enumerate(truths)]
    return Sample(_side_by_side(images, side), label(_side_by_side(apart, side)))


def nuclei(data: Path, pixels: float) -> Sample:
    """A square of fluorescent nuclei, mirrored outwards from an image that trained no network."""
    folder = data / "cells/check/bbbc039"
    return _mirrored(folder / "images/D20_s9.png", folder / "labels/D20_s9.png", pixels)


def nuclei_volume(data: Path, pixels: float) -> Sample:
    """A cube of nuclei, likewise."""
    folder = data / "microscopy/nuclei-3d"
    return _mirrored(folder / "image.tif", folder / "labels.tif", pixels)


SAMPLES = {"photographs": photographs, "nuclei": nuclei, "volume": nuclei_volume}


def _tiles_in(side: int) -> int:
    return -(-side // TILE[0]) * -(-side // TILE[1])


def _side_by_side(tiles: Sequence[np.ndarray], side: int) -> np.ndarray:
    rows, columns = (-(-side // length) for length in TILE)
    tiles = [tile if tile.shape[:2] == TILE else np.rot90(tile) for tile in tiles]
    strips = [np.hstack(tiles[row * columns :][:columns]) for row in range(rows)]
    return np.ascontiguousarray(np.vstack(strips)[:side, :side])


def _mirrored(image: Path, labels: Path, pixels: float) -> Sample:
    file, truth = hws.read_image(image), hws.read_image(labels).data
    side, spacing = round(pixels ** (1 / truth.ndim)), file.spacing if truth.ndim == 3 else None
    return Sample(_grown(file.data, side), label(_grown(truth, side)), spacing)


def _grown(array: np.ndarray, side: int) -> np.ndarray:
    part = array[(slice(side),) * array.ndim]
    return np.pad(part, [(0, side - length) for length in part.shape], mode="symmetric")


def border(like: np.ndarray) -> np.ndarray:
    """The outermost pixels of an array."""
    return np.pad(np.zeros(np.subtract(like.shape, 2), bool), 1, constant_values=True)


def lab_weights(image: np.ndarray) -> hws.EdgeWeights:
    """The Lab weights of a photograph."""
    return hws.edge_weights(image, "lab", channel_axis=-1)


def volume(data: Path, side: int) -> np.ndarray:
    """A cube of electron microscopy, mirrored outwards from the real stack."""
    return _grown(hws.read_image(data / "microscopy/em/image.tif").data, side)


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
