"""Files in, models out. Every format quirk ends here."""
