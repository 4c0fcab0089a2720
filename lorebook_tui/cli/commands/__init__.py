"""Each command has a module with a function `run`. `cli/main.py` loads only the one that is asked for."""
