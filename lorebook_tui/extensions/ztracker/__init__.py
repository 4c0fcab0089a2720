"""zTracker: the scene states that it adds to the history."""
