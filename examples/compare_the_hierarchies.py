"""Draw the saliency maps of the five hierarchies of one photograph, side by side."""

from matplotlib.figure import Figure
from scipy.ndimage import maximum_filter

import napari_hws as hws
from napari_hws.io import samples

REGIONS = 60

photograph = samples.photograph()
weights = hws.edge_weights(photograph, channel_axis=-1)
trees = hws.build_hierarchies(weights, min_area=0.0008 * photograph[..., 0].size)

figure = Figure(figsize=(12, 6), layout="constrained")
panels = figure.subplots(2, 3, subplot_kw={"xticks": [], "yticks": []}).ravel()
panels[0].imshow(photograph)
for panel, (name, tree) in zip(panels[1:], trees.items(), strict=True):
    # Levels have different units, so every panel shows the contours of as many regions.
    level = tree.level_for(REGIONS)
    contours = tree.saliency().to_image() > level
    panel.imshow(maximum_filter(contours, 3), cmap="gray_r")
    panel.set_title(name)
    print(f"{name}: {tree.cut(level=level).max()} regions at level {level:.3g}")

figure.savefig("hierarchies.png")
print("Wrote hierarchies.png.")
