"""Files: images, markers, labels, samples, data sets and saved work."""
