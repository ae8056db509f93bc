"""The images in a viewer, the annotation of each, and the one that is in sight."""
