"""Segment touching nuclei in a calibrated volume from one seed each, and export them."""

import numpy as np

import napari_hws as hws

SPACING = (2.0, 0.5, 0.5)  # micrometres between slices, rows and columns
CENTRES = [(8, 30, 30), (8, 36, 58), (9, 70, 44)]
RADIUS = 8.0

# A drawn stand-in for `hws.read_image("nuclei.tif")`, which has .data and .spacing.
coordinates = np.moveaxis(np.indices((18, 96, 96)), 0, -1)
distances = [np.linalg.norm((coordinates - centre) * SPACING, axis=-1) for centre in CENTRES]
volume = np.random.default_rng(0).poisson(np.where(np.min(distances, axis=0) < RADIUS, 90, 15))

markers = np.zeros(volume.shape, np.uint8)
markers[8, 88:92, 5:90] = 1  # a stroke on the background
for number, centre in enumerate(CENTRES, start=2):
    markers[centre] = number

labels = hws.segment(volume, markers, spacing=SPACING, gradient="blobs")
sphere = 4 / 3 * np.pi * RADIUS**3
for number in range(2, 2 + len(CENTRES)):
    size = np.sum(labels == number) * np.prod(SPACING)
    print(f"Nucleus {number}: {size:.0f} cubic micrometres, {size / sphere:.0%} of a whole sphere")

hws.write_labels("nuclei.tif", labels, spacing=SPACING, unit="um")
print("Wrote nuclei.tif.")
