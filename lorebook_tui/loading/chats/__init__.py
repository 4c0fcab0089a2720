"""Chat files and their messages."""
