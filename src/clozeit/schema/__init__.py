"""The single declaration of a study's records, keys, measures, contrasts and result tables."""
