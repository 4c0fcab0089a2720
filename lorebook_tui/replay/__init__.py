"""The replay engine. It reads no files and prints nothing."""
