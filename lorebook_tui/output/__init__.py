"""Answers as JSON, as exports and in words."""
