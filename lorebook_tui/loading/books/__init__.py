"""Lorebooks, and the cards that hold them."""
