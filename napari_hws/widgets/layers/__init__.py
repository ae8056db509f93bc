"""The layers that show an annotation's markers, result, objects and cut."""
