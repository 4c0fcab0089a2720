"""One scan: which entries a history activates."""
