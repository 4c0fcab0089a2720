"""Findings about a chat and its books, each with evidence and what to do."""
