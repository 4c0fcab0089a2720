"""A chat as SillyTavern's page shows it, with the words that fired entries, and the search in it."""
