"""The backends: an optimized forward pass for BERT-like models, and that of transformers for the rest."""
