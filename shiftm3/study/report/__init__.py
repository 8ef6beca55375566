"""The HTML reports of `study` and `evaluate`."""
