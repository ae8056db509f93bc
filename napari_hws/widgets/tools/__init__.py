"""The tool in hand, and what a click or a drag does with it."""
