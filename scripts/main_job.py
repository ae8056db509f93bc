"""Open the sample in a real window, paint one stroke, and check that the cup comes out."""

import napari
import numpy as np
import qtpy

import napari_hws as hws
from napari_hws.io import samples

viewer = napari.Viewer()
viewer.open_sample("napari-hws", "photograph")
_, dock = viewer.window.add_plugin_dock_widget("napari-hws", "Paint")
dock.workspace.jobs.wait()

strokes = np.nonzero(samples.photograph_markers() == 2)
viewer.layers["markers"].data_setitem(strokes, 2)
dock.workspace.jobs.wait()
result = viewer.layers["result"].data
expected = hws.segment(samples.photograph(), viewer.layers["markers"].data, channel_axis=-1)
np.testing.assert_array_equal(result, expected)
share = np.mean(result == 2)
assert 0.2 < share < 0.7, f"The object covers {share:.0%} of the sample."
print(f"{hws.__file__} under {qtpy.API_NAME}: the object covers {share:.0%} of the sample.")
viewer.close()
