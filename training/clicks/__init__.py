"""Training of the network by which a stroke edits a mask."""
