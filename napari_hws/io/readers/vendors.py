"""The formats of microscope makers, each through its own library."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_hws.core.boxes import shape_of
from napari_hws.core.grid import Box
from napari_hws.io.calibration import Sizes
from napari_hws.io.readers.lazy import from_memmap, lazy_array
from napari_hws.io.stored import Pixels, Series, StoredImage, colour_of, positions_in

_CZI_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
_CZI_TYPES |= {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}
_CZI_TILE = 2048
#: Leica's letters for the wavelengths of a sweep, which are channels.
_LIF_LETTERS = {"λ": "C", "Λ": "C"}
#: IMOD's stamp in an MRC header. Its bytes are unsigned, unless the next word's lowest bit is set.
_IMOD = 1146047817
#: Time points count as evenly spaced if their steps differ by at most this share.
_EVEN = 0.1


def czi_series(path: Path) -> Iterator[Series]:
    """A series for each scene. The library joins the tiles of a mosaic."""
    from pylibCZIrw.czi import open_czi

    with open_czi(str(path)) as file:
        bounds, types = file.total_bounding_box, list(file.pixel_types.values())
        scenes = file.scenes_bounding_rectangle or {None: file.total_bounding_rectangle}
        metadata = file.metadata["ImageDocument"]["Metadata"]
    distances = _listed(_nested(metadata, "Scaling", "Items", "Distance"))
    sizes: dict[str, Any] = {one["@Id"]: (1e6 * float(one["Value"]), "µm") for one in distances}
    dimensions = _nested(metadata, "Information", "Image", "Dimensions")
    times = _nested(dimensions, "T", "Positions")
    steps = np.diff(np.array((_nested(times, "List", "Offsets") or "").split(), float))
    sizes["T"] = float(_nested(times, "Interval", "Increment") or _even_step(steps)), "s"
    channels = _listed(_nested(dimensions, "Channels", "Channel"))
    names = [one.get("@Name") for one in channels]
    colours = tuple(colour_of(one.get("Color")) for one in channels)
    titles = {
        one["@Index"]: one.get("@Name")
        for one in _listed(_nested(dimensions, "S", "Scenes", "Scene"))
    }
    # Views, phases and the like come first, and count as positions.
    planes = sorted(set(bounds) - set("YX"), key=lambda letter: ("TCZ".find(letter), letter))
    letters = "".join(one if one in "TCZ" else "P" for one in planes) + "YXS"
    dtype = np.result_type(*(_CZI_TYPES[name] for name in types))
    n_samples = 3 if types[0].startswith("Bgr") else 1

    def read(scene: int | None, box: Box) -> Pixels:
        *outer, rows, columns, _ = box
        left, top = scenes[scene].x + columns.start, scenes[scene].y + rows.start
        region = (left, top, *shape_of((columns, rows)))
        at = {one: bounds[one][0] + part.start for one, part in zip(planes, outer, strict=True)}
        with open_czi(str(path)) as file:
            pixels = file.read(region, at, scene)
        return pixels[..., ::-1].astype(dtype).reshape(shape_of(box))

    for number, (scene, area) in enumerate(scenes.items()):
        shape = (*(bounds[one][1] - bounds[one][0] for one in planes), area.h, area.w, n_samples)
        tile = (*(1,) * len(planes), _CZI_TILE, _CZI_TILE, n_samples)
        array = lazy_array(path, partial(read, scene), shape, dtype, tile)
        title = titles.get(str(scene)) or f"Scene {number + 1}"
        yield from _positions(title, array, letters, "P", sizes, names, channel_colours=colours)


def nd2_series(path: Path) -> Iterator[Series]:
    from nd2 import ND2File

    with ND2File(path) as file:
        letters = "".join(name if len(name) == 1 else "Q" for name in file.sizes)
        voxel = file.voxel_size()
        frames: Any = file.to_dask(wrapper=False)
        channels = file.metadata.channels or ()
        loops: Any = {loop.type: loop.parameters for loop in file.experiment}
    sizes: dict[str, Any] = {}
    if all(one.volume.axesCalibrated[0] for one in channels):
        sizes = {axis: (getattr(voxel, axis.lower()), "µm") for axis in "ZYX"}
    if loop := loops.get("TimeLoop"):  # the period is 0 if the camera ran as fast as it could
        sizes["T"] = (loop.periodMs or _even_step(astuple(loop.periodDiff))) / 1000, "s"
    colours = tuple(tuple(one.channel.color[:3]) for one in channels)
    names = [one.channel.name for one in channels]
    array = lazy_array(path, frames.__getitem__, frames.shape, frames.dtype, frames.chunksize)
    return _positions("", array, letters, "P", sizes, names, channel_colours=colours)


def lif_series(path: Path) -> Iterator[Series]:
    """A series for each image and for each tile of a mosaic."""
    from liffile import LifFile

    def read(number: int, box: Box) -> Pixels:
        with LifFile(path) as file:
            return np.array(file.images[number].asarray(out="memmap")[box])

    with LifFile(path) as file:
        # Sections along Z come last, so that the others keep the numbers that saved work knows.
        for number, image in sorted(enumerate(file.images), key=lambda one: "Y" not in one[1].dims):
            is_section = "Y" not in image.dims
            own = _LIF_LETTERS | ({"Z": "Y"} if is_section else {})
            letters = "".join(own.get(a, a) if len(a) == 1 else "Q" for a in image.dims)
            if image.is_flim or not {"Y", "X"} <= set(letters):
                continue
            places = image.coords.items()
            steps = {own.get(a, a): at[1] - at[0] for a, at in places if a in "TZYX"}
            sizes = {
                a: (step, "s") if a == "T" else (1e6 * step, "µm") for a, step in steps.items()
            }
            tile = [n if one in "YXS" else 1 for one, n in zip(letters, image.shape, strict=True)]
            array = lazy_array(path, partial(read, number), image.shape, image.dtype, tile)
            yield from _positions(
                image.name, array, letters, "M", sizes, (), space_axes="ZX" * is_section
            )


def mrc_series(path: Path) -> Iterator[Series]:
    import mrcfile

    # Older programs leave out the word "MAP", of which the library warns.
    with warnings.catch_warnings(action="ignore"), mrcfile.mmap(path, permissive=True) as file:
        voxel, header = file.voxel_size, file.header
        if file.data is None:
            raise ValueError("its header does not describe its pixels")
        # A stack of images is a tilt series or a movie, unless it states a size along Z.
        letters = {2: "YX", 3: "ZYX" if file.is_volume() or voxel.z else "TYX", 4: "TZYX"}
        axes = letters[file.data.ndim]
        array = from_memmap(path, file.data, axes)
        stamp, flags = np.frombuffer(header.tobytes(), header.mode.dtype, 2, 152)
        if array.dtype == np.int8 and stamp == _IMOD and not flags & 1:
            array = from_memmap(path, file.data.view(np.uint8), axes)
        order = [int(header[name]) - 1 for name in ("maps", "mapr", "mapc")]
    steps = [float(voxel[axis]) / 10 for axis in "xyz"]  # they are in ångströms
    order = order if sorted(order) == [0, 1, 2] else [2, 1, 0]
    sizes = {axis: (steps[at], "nm") for axis, at in zip("ZYX", order, strict=True)}
    return _positions("", array, axes, "", sizes, ())


#: The function for each format, by its name in `VENDORS`.
READERS = {
    "Zeiss CZI": czi_series,
    "Nikon ND2": nd2_series,
    "Leica LIF": lif_series,
    "MRC": mrc_series,
}


def _positions(
    title: str,
    array: Any,
    letters: str,
    apart: str,
    sizes: Sizes,
    names: Sequence[object],
    **more: Any,
) -> Iterator[Series]:
    """A series for each position along the axes whose letter is `apart`.

    `more` are further fields of each `StoredImage`.
    """
    positions = list(positions_in(letters, array.shape, apart))

    def open_at(position: tuple[Any, ...]) -> StoredImage:
        part, own = array[position], letters.replace(apart, "")
        if "C" in own and "S" in own and part.shape[-1] > 1:  # several channels, each in colour
            part = np.moveaxis(part, own.index("C"), -2)
            part, own = part.reshape(*part.shape[:-2], -1), own.replace("C", "").replace("S", "C")
        return StoredImage.of_levels([part], own, sizes, names=names, **more)

    for number, position in enumerate(positions, 1):
        name = f"Position {number}" if len(positions) > 1 else ""
        yield Series(", ".join(filter(None, (title, name))), partial(open_at, position))


def _even_step(steps: Any) -> float:
    """The usual one of the steps between time points, or 0 if no one interval describes them."""
    usual = float(np.median(steps)) if len(steps) else 0.0
    return usual if usual and np.ptp(steps) <= _EVEN * usual else 0.0


def _nested(metadata: Any, *keys: str) -> Any:
    for key in keys:
        metadata = (metadata or {}).get(key)
    return metadata


def _listed(entries: Any) -> list[Any]:
    """A value from XML as a list. The parser gives a list only for several elements."""
    return entries if isinstance(entries, list) else [entries] if entries else []
