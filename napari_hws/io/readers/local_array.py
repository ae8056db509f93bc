"""A dask array that is read in this process, even if a script has made a cluster the default.

The cluster's workers may not see the file, and an open file cannot be sent to them.
"""

from collections.abc import Callable
from typing import Any

import dask.array
import dask.config


def local(array: Any) -> Any:
    """Turn a dask array into a `LocalArray`, and leave anything else as it is."""
    if not isinstance(array, dask.array.Array):
        return array
    return LocalArray(array.dask, array.name, array.chunks, meta=array)


def _staying_local(method: Any) -> Callable[..., Any]:
    return lambda *arguments, **named: local(method(*arguments, **named))


class LocalArray(dask.array.Array):
    """A dask array that ignores a default cluster, as do its slices and rearrangements.

    A `scheduler` that is given to `compute` still counts.
    """

    __slots__ = ()

    __getitem__ = _staying_local(dask.array.Array.__getitem__)
    __array_function__ = _staying_local(dask.array.Array.__array_function__)
    reshape = _staying_local(dask.array.Array.reshape)
    swapaxes = _staying_local(dask.array.Array.swapaxes)
    transpose = _staying_local(dask.array.Array.transpose)

    def compute(self, **options: Any) -> Any:
        is_serial = dask.config.get("scheduler", None) in ("sync", "synchronous", "single-threaded")
        return super().compute(**{"scheduler": "sync" if is_serial else "threads", **options})
