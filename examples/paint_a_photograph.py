"""Cut an object out of a photograph, one stroke at a time, by Algorithm 1."""

import numpy as np

import napari_hws as hws
from napari_hws.io import samples

photograph = samples.photograph()
strokes = samples.photograph_markers()  # 0 unmarked, 1 background, 2 object

# The hierarchy is built once. After that, a stroke costs only what it changes.
weights = hws.edge_weights(photograph, channel_axis=-1)
live = hws.LiveSegmentation(hws.build_hierarchy(weights))

markers = np.zeros_like(strokes)
for name, marker in ("object", 2), ("background", 1):
    markers[strokes == marker] = marker
    live.update(markers)
    print(f"With the {name} strokes, the object covers {np.mean(live.labels == 2):.0%}.")

hws.write_labels("cup.png", live.labels)
print("Wrote cup.png.")
