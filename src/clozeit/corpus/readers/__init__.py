"""Readers for each input file format."""
