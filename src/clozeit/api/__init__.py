"""The public functions that analyze a few sentences in memory, without a study directory."""
