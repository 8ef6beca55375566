"""Command handlers, which pass arguments to a pipeline and print its results."""
