"""Validation of the measures against behavioral data, gold annotation and simulation."""
