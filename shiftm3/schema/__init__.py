"""Record fields, value normalization and table definitions. Imports neither pyspark nor numba."""
