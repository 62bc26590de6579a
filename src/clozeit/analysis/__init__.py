"""Statistics, result tables, set similarity and validation."""
