"""Loaders of the third-party Italian resources: dictionaries, WordNet, vectors and spaCy's model."""
