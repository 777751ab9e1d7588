"""Fitting and scoring the healing models. Nothing here is imported to serve."""
