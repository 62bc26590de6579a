"""Estimates, intervals, tests and regression, independent of Italian and of the claims."""
