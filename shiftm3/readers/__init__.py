"""Input file selection and one parser per file format. Imports neither pyspark nor numba."""
