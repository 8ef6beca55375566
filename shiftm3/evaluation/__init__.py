"""The stress test, its metrics, and the checks that gate the promotion of a model."""
