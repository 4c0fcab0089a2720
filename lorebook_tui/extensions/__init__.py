"""What particular SillyTavern extensions store and do. docs/architecture.md gives each module's layer."""
