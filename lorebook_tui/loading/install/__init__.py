"""A SillyTavern install: its folders, settings, cards and tokenizers."""
