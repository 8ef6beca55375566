"""The checks that a model runs on each record, one module per check."""
