"""The refined method: a seeded watershed and a graph cut on patches, then outlines by pixel."""
