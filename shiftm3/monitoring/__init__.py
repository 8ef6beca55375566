"""Site statistics, drift checks and alerts."""
