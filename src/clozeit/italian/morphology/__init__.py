"""Italian inflection and derivation, and the lexicon of analyses."""
