"""Trains the network that tells micrographs, photographs and contour maps apart."""
