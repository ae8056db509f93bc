"""Training of the network for microscopy. The network for clicks uses its images too."""
