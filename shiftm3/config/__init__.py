"""Settings and training recipes."""
