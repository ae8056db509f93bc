"""The calibration and the channel names of a TIFF file, wherever its writer has put them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from napari_hws.io import units
from napari_hws.io.calibration import Calibration, Sizes, directions_in

#: The keys under which our files hold `Calibration.directions`, and say that they are labels.
DIRECTIONS, LABELS = "directions", "labelimage"
#: Bare resolution tags that give larger pixels than this, in µm, are a size for printing.
_LARGEST_PIXEL = 10.0


class TiffMetadata:
    """The metadata of an open file."""

    def __init__(self, tiff: tifffile.TiffFile) -> None:
        self.tiff = tiff
        self.general: Mapping[str, Any] = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
        is_ome = tiff.is_ome and tiff.series[0].kind == "ome"
        images = (
            ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")
            if is_ome
            else []
        )
        # tifffile makes no series of an image whose files are all missing.
        if len(images) > len(tiff.series):
            images = [one for one in images if self._has_a_file(one)]
        self._ome = dict(zip(map(id, tiff.series), images, strict=False))

    def calibration(self, series: Any, axes: str) -> Calibration:
        """The calibration of one series. `axes` are its letters without those of channels."""
        tiff, metadata, page = self.tiff, self.general, series.keyframe
        if id(series) in self._ome:
            sizes = _ome_sizes(self._ome[id(series)].attrib)
        elif tiff.is_imagej or "unit" in metadata or "spacing" in metadata:
            sizes = _imagej_sizes(page, metadata)
        else:
            sizes = _vendor_sizes(tiff, page) or _tag_sizes(page)
        offsets = {axis: -float(metadata.get(f"{axis.lower()}origin", 0)) for axis in "ZYX"}
        if metadata.get("inverty"):  # ImageJ then counts y upward from the origin
            offsets["Y"] = -offsets["Y"]
        directions = directions_in(metadata.get(DIRECTIONS), sum(axis in "ZYX" for axis in axes))
        return replace(Calibration.of(axes, sizes, offsets), directions=directions)

    def channel_names(self, series: Any) -> list[Any]:
        if id(series) in self._ome:
            return [one.get("Name") for one in self._ome[id(series)].findall("{*}Channel")]
        if lsm := self.tiff.lsm_metadata:
            return list(lsm.get("ChannelColors", {}).get("ColorNames", ()))
        # ImageJ has a title for each plane. Those of channels come again in every slice.
        titles, count = self.general.get("Labels"), self.general.get("channels", 1)
        if isinstance(count, list):  # a script may put anything there
            return count
        if not (isinstance(titles, list) and isinstance(count, int) and count > 0):
            return []
        names = [str(title).partition("\n")[0] for title in titles]
        are_stains = names == names[:count] * (len(names) // count)
        return names[:count] if are_stains and not "".join(names).startswith("c:") else []

    def _has_a_file(self, pixels: ElementTree.Element) -> bool:
        names = [one.get("FileName", "") for one in pixels.findall("{*}TiffData/{*}UUID")]
        folder = Path(self.tiff.filehandle.dirname)
        is_here = self.tiff.filename in names or any((folder / name).exists() for name in names)
        return is_here or (not names and pixels.find("{*}TiffData") is not None)


def _ome_sizes(given: Mapping[str, str]) -> Sizes:
    names = {axis: (f"PhysicalSize{axis}", "µm") for axis in "ZYX"} | {"T": ("TimeIncrement", "s")}
    return {
        axis: (float(given[name]), given.get(f"{name}Unit", unit))
        for axis, (name, unit) in names.items()
        if name in given
    }


def _imagej_sizes(page: tifffile.TiffPage, metadata: Mapping[str, Any]) -> Sizes:
    """ImageJ's resolution is in pixels per its own unit, whatever unit the tags name."""
    width, height = (1 / count if count else 1 for count in page.resolution)
    unit = str(metadata.get("unit", ""))
    if units.symbol(unit) == "µm" and page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        width, height = 1e4 * width, 1e4 * height  # but it counts pixels per cm here
    time = {"T": (metadata.get("finterval"), str(metadata.get("tunit", "s")))}
    depth = metadata.get("spacing", 1)  # ImageJ writes no spacing where it is 1
    if isinstance(depth, list):  # a script has saved a size for each axis
        return {axis: (size, unit) for axis, size in zip("XYZ", depth[::-1], strict=False)} | time
    if not unit and page.resolutionunit != tifffile.RESUNIT.NONE:  # so they count in the tags' unit
        if sizes := _tag_sizes(page):
            return {**sizes, **time}
        width = height = 1
    return time | {
        "X": (width, unit),
        "Y": (height, str(metadata.get("yunit", unit))),
        "Z": (depth, str(metadata.get("zunit", unit))),
    }


def _vendor_sizes(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> Sizes:
    if lsm := tiff.lsm_metadata:
        sizes = {axis: (1e6 * lsm[f"VoxelSize{axis}"], "µm") for axis in "ZYX"}
        return sizes | {"T": (lsm.get("TimeIntervall"), "s")}
    if scan := (tiff.fei_metadata or {}).get("Scan"):
        sides = {"X": "PixelWidth", "Y": "PixelHeight"}
        return {axis: (1e6 * scan.get(name, 0), "µm") for axis, name in sides.items()}
    # Zeiss's "pixel size" is that of its screen, which a stored image may exceed, so it comes last.
    for name, count in ("image_pixel_size", 1), ("width", page.imagewidth), ("pixel_size", 1):
        if zeiss := (tiff.sem_metadata or {}).get(f"ap_{name}"):
            return {"X": (zeiss[1] / count, zeiss[-1])}
    if page.is_svs and (found := re.search(r"\|MPP = (\d*\.?\d+)", page.description)):
        return {"X": (float(found[1]), "µm")}
    return {}


def _tag_sizes(page: tifffile.TiffPage) -> Sizes:
    if page.resolutionunit == tifffile.RESUNIT.NONE:
        return {}
    across, down = page.get_resolution(tifffile.RESUNIT.MICROMETER)
    if min(across, down) * _LARGEST_PIXEL < 1:
        return {}
    return {"X": (1 / across, "µm"), "Y": (1 / down, "µm")}
