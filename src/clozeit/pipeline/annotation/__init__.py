"""Morphosyntactic analysis, target selection and word frequency."""
