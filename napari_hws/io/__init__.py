"""Files: images, markers, labels, samples and data sets."""
