"""One image, from its file to the pixels in use."""
