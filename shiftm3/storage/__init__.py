"""Delta table access, format migrations and the model registry."""
