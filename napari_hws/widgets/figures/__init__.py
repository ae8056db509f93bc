"""Pictures with contours, for the canvas and for figures that are fit to publish."""
