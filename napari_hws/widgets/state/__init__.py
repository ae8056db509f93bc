"""The model behind the docks, free of Qt: the chosen image, its hierarchy, strokes and cut."""
