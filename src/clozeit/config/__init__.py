"""The schema of a study's settings, and their loader from YAML."""
