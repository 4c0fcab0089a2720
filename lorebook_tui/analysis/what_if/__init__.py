"""Changes made in memory, and what they do."""
