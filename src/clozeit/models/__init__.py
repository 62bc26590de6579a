"""Checkpoints, tokenizers, inference and its cache. Only this package imports torch and transformers."""
