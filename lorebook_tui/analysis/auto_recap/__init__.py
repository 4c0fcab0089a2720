"""Auto-Recap keeps its own list of entries, by a countdown that differs from SillyTavern's timers."""
