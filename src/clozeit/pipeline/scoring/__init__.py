"""Scores of each candidate against its target: embedding cosine and linguistic similarity."""
