"""The results directory: writing its files, publishing them and reading them back."""
