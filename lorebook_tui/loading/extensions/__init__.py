"""What particular SillyTavern extensions do to a scan. `models/extension.py` has the hooks that they share."""
