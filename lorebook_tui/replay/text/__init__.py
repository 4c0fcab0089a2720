"""Finding keys in text: macros, JavaScript regular expressions and the key index."""
