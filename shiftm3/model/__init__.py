"""The trained model: checks, calibration, evidence and verdicts. Imports neither Spark nor torch."""
