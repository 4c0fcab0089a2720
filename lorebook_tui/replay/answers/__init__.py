"""What the engine tells of a finished replay: causes, best guesses, and how far each answer can be trusted."""
