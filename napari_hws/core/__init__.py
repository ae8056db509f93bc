"""The weighted grid, hierarchies, and objects from markers: arrays in, arrays out."""
