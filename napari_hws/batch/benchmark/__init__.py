"""Score hierarchies on a data set: plan the run, score each image, keep results, report."""
