"""Finding keys in text: macros, regex scripts and the key index."""
