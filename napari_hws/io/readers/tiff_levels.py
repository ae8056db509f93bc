"""A TIFF's series as lazy arrays, which decode only the tiles or strips that are asked for."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zarr
from zarr.storage import WrapperStore

from napari_hws.core.grid import Box
from napari_hws.io.readers.lazy import lazy_array, mapped_array
from napari_hws.io.readers.tiff_listing import PageStack, all_series
from napari_hws.io.stored import Pixels


class _Tiles(WrapperStore[Any]):
    """A store that cuts byte ranges for zarr out of the whole tiles that tifffile gives."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        tile = await self._store.get(key, prototype)
        if tile is None or byte_range is None:
            return tile
        return tile[byte_range.start : byte_range.end]


def lazy_levels(path: Path, number: int) -> list[Any]:
    """Each level of a series, with the axes that it is stored with."""

    def read_pages(offsets: list[int], box: Box) -> Pixels:
        with tifffile.TiffFile(path) as file:  # its list of pages would take long to read again
            planes = []
            for offset in offsets[box[0]]:
                file.filehandle.seek(offset)
                planes.append(tifffile.TiffPage(file, 0).asarray()[box[1:]])
            return np.stack(planes)

    with tifffile.TiffFile(path) as tiff:
        series, arrays = all_series(tiff)[number], []
        if isinstance(series, PageStack):
            read = partial(read_pages, [page.offset for page in series.pages])
            return [lazy_array(path, read, series.shape, series.dtype, (1, *series.shape[1:]))]
        for level, one in enumerate(series.levels):
            if one.dataoffset is not None and not one.is_multifile:  # it has no strips to decode
                dtype = one.dtype.newbyteorder(tiff.byteorder)
                arrays.append(mapped_array(path, dtype, one.dataoffset, one.shape, one.axes))
            else:
                tiles: Any = zarr.open_array(_Tiles(series.aszarr(level=level)), mode="r")
                arrays.append(
                    lazy_array(path, tiles.__getitem__, one.shape, one.dtype, tiles.chunks)
                )
    return arrays
