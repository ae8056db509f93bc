"""Write labels, tables and outlines for other programs."""
