"""The `ingest` pipeline: parse files, stage the results and merge them into `records`."""
