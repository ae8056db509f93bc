"""Tune the network for microscopy on the objects that a user has labelled."""
