"""Screens and widgets: the only layer that imports Textual."""

import os

# Textual reads this as it is imported. A repaint waits for the next frame, and nothing is drawn while idle.
os.environ.setdefault("TEXTUAL_FPS", "200")
