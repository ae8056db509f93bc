"""Which series a TIFF file holds, where tifffile's own list needs mending."""

import re
import struct
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_hws.io.stored import Pixels

#: What scanners and Bio-Formats call the pictures that come with a slide.
_EXTRAS = re.compile(r"(label|macro|thumbnail)( image)?", re.IGNORECASE)


def without_extras(every: list[Any]) -> list[int]:
    """The numbers of the series, without a slide's extra pictures.

    A series that is named like such a picture stays if it has the size of an image.
    """
    planes = [(one.keyframe.imagelength, one.keyframe.imagewidth) for one in every]
    kept = {planes[n] for n, one in enumerate(every) if not _EXTRAS.fullmatch(one.name or "")}
    return [n for n, plane in enumerate(planes) if plane in kept or not kept]


def all_series(tiff: tifffile.TiffFile) -> list[Any]:
    """The file's series. Planes of one shape form one stack, even if each was written alone."""
    series = list(tiff.series)
    if len(series) < 2 or not all(one.kind in ("generic", "shaped") for one in series):
        return series
    first = max(series, key=lambda one: one.keyframe.size).keyframe
    planes = [one for one in series if 2 * one.keyframe.size > first.size]
    is_stack = len(planes) > 1 and all(
        (one.keyframe.shape, one.dtype) == (first.shape, first.dtype)
        and (one.kind == "generic" or len(one) == 1)
        for one in planes
    )
    if not is_stack:
        return series
    return [
        PageStack(sorted((page for one in planes for page in one), key=lambda page: page.offset))
    ]


class PageStack:
    """Pages that tifffile counts as several series, with the attributes of one that we use."""

    name, kind, dataoffset, is_multifile = "", "stack", None, False

    def __init__(self, pages: list[Any]) -> None:
        self.pages, self.keyframe, self.levels = pages, pages[0].keyframe, [self]
        self.shape, self.axes = (len(pages), *self.keyframe.shape), "Q" + self.keyframe.axes
        self.dtype, self.size = self.keyframe.dtype, prod(self.shape)

    def asarray(self) -> Pixels:
        return np.stack([page.asarray() for page in self.pages])


def files_of(series: Any) -> frozenset[Path]:
    """The files that a series is spread over. It is empty for a series in one file."""
    names = {page.parent.filehandle.path for page in series if page and series.is_multifile}
    return frozenset(Path(name).resolve() for name in names)


def check_whole(tiff: tifffile.TiffFile) -> None:
    """Raise an error if the file was cut short. tifffile would read what is there."""
    file, last = tiff.filehandle, tiff.pages[len(tiff.pages) - 1]
    file.seek(tiff.pages.next_page_offset or 0)
    following = struct.unpack(tiff.tiff.offsetformat, file.read(tiff.tiff.offsetsize))[0]
    ends = np.add(last.dataoffsets, last.databytecounts).tolist()
    if last.is_contiguous:  # some writers state too many bytes for the last strip
        ends = [last.dataoffsets[0] + last.nbytes]
    n_stated = (tiff.imagej_metadata or {}).get("images", 1)
    n_found = sum(one.size // prod(one.keyframe.shaped[2:]) for one in tiff.series)
    if max(ends, default=0) > file.size or (following and not tiff.is_lsm) or n_found < n_stated:
        raise ValueError("it is cut short")
    for page in (one.keyframe for one in tiff.series):
        if not page.is_contiguous and len(page.dataoffsets) < prod(page.chunked):
            raise ValueError("it has fewer strips or tiles than its size needs")
