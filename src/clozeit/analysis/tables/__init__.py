"""The result tables: ratios, claims, contrasts and controls."""
