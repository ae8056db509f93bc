"""All that the docks of one viewer share."""
