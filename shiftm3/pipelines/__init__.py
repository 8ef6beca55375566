"""DataFrame transformations and their orchestration, one package per job."""
