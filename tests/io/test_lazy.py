"""Lazy images beside a script's own use of dask."""

import dask
import numpy as np
import pytest
import tifffile
from distributed import Client, get_task_stream

import napari_hws as hws


@pytest.mark.parametrize("name", ["tiled.tif", "labels.zarr"])
def test_a_lazy_image_is_read_here_whatever_the_default_scheduler(name, tmp_path, rng):
    pixels, path = rng.integers(0, 255, (5, 70, 90), np.uint8), tmp_path / name
    if path.suffix == ".zarr":
        hws.write_labels(path, pixels)
    else:
        tifffile.imwrite(path, pixels, tile=(32, 32), compression="zlib")
    options = {"processes": False, "protocol": "inproc://", "dashboard_address": None}
    with Client(n_workers=1, **options) as client, get_task_stream(client) as stream:
        lazy = hws.read_image(path, lazy=True).data
        assert dask.is_dask_collection(lazy)
        np.testing.assert_array_equal(np.moveaxis(lazy, 0, -1)[9:, :, 2], pixels[2, 9:])
        np.testing.assert_array_equal(hws.read_image(path).data, pixels)
    assert not stream.data
