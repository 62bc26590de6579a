"""The result files, the report and the archive for reviewers."""
