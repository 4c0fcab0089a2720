"""A replay, arranged for showing."""
