"""The pipeline stages, the tables joined from their outputs, and an in-memory run of all stages."""
