"""Builds the text that panes and readers show."""
