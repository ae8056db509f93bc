"""From an image to the strength of its contours. Images have their channels last."""
