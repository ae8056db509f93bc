"""Objects from markers by Algorithm 1, and the image's border as a background marker."""
