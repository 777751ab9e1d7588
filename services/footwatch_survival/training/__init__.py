"""Fitting and scoring. Nothing here is needed to serve."""
