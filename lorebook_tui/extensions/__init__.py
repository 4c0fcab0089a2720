"""What particular SillyTavern extensions store and do. docs/architecture.md gives each module's layer."""

# Their keys in `extension_settings`. What other extensions keep there is let go as the file is read.
SETTINGS_KEYS = (
    "auto_recap_memory", "zTracker", "EjsTemplate", "mvu_settings", "tunnelvision", "Presence", "worldInfoPresets",
    "qvink_memory",
)  # fmt: skip
# The fields of a message, or of its `extra`, that show an extension of `unmodelled.py` to have been running.
TRACE_FIELDS = frozenset(("is_ejs_processed", "variables", "present", "qvink_memory", "WTracker", "tracker"))
