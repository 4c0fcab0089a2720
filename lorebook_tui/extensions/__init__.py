"""What particular SillyTavern extensions store and do. docs/architecture.md gives each module's layer."""

# Their keys in `extension_settings`. What other extensions keep there is let go as the file is read.
SETTINGS_KEYS = ("auto_recap_memory", "zTracker")
