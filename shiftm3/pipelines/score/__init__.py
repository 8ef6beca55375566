"""The `score` pipeline: detect changes, score records and write flags."""
