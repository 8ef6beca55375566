"""The synthetic record generator."""
