"""Benchmarks that time each job and a straightforward baseline in the same run."""
