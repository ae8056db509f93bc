"""Hierarchies of partitions: how they are built, cut and drawn."""
