"""The tiles or strips of a TIFF, as an array that decodes those that are asked for."""

from typing import Any

import zarr
from zarr.storage import WrapperStore


class _Tiles(WrapperStore[Any]):
    """New versions of zarr ask for a range of a tile's bytes, and tifffile gives only all."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        tile = await self._store.get(key, prototype)
        if tile is None or byte_range is None:
            return tile
        return tile[byte_range.start : byte_range.end]


def tiles_of(series: Any, level: int) -> Any:
    return zarr.open_array(_Tiles(series.aszarr(level=level)), mode="r")
