"""Loading, normalization, validation and pairing of sentences from all input formats."""
