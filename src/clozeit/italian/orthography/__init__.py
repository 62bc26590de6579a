"""Italian spelling: word boundaries, accents, apostrophes and capitals."""
