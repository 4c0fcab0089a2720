"""Dialogs in which something leaves the program: changes, versions of books, and text to share."""
