"""The window: one Qt-free model per viewer, and the docks that are thin views of it."""
