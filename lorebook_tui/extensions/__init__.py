"""What particular SillyTavern extensions store and do. `models/extension.py` is the interface that they implement."""
