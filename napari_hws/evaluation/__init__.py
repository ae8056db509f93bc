"""Region measures, optimal cuts, boundary matching and object detection."""
