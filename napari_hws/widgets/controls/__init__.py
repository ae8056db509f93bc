"""The base of all docks, and the controls that they share."""
