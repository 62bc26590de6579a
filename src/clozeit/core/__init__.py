"""Errors, messages, limits, files and downloads. This package is independent of any study."""
