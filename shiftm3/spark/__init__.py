"""Spark session creation, launch, data transfer and error redaction."""
