"""The paper's experiments and those on the default recipe, run on in-memory records."""
