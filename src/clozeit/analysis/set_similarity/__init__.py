"""Similarity measures for sets of word vectors, with their applications and their evaluation."""
