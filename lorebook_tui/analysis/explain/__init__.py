"""Why an entry was in or out."""
