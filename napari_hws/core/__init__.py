"""The weighted grid, hierarchies, saliency, cuts and markers: arrays in, arrays out."""
