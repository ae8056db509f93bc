"""Read images, markers and masks as people save them."""
