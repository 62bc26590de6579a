"""Queries for the masked spans of a sentence, and measures from their predictions."""
