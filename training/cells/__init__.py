"""Training of the network for microscopy. `samples` and `drawn` serve any other network too."""
