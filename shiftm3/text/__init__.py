"""Tokenization, term extraction and TF-IDF features, compiled to run on Arrow buffers."""
