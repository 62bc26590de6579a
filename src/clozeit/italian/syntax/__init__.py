"""Italian word order."""
