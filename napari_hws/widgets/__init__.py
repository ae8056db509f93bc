"""The window: one workspace for each viewer, and docks that are thin views of its annotation."""
