"""Screens and widgets: the only layer that imports Textual."""
