"""A file for each kind of language. `naming/language.py` is their interface, and `naming/reading.py` picks them."""
