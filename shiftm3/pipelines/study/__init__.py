"""The `study` pipeline, which connects the experiments in `shiftm3.study` to the warehouse."""
