"""Fitting and scoring. Serving needs nothing here, and fitting needs the training extra."""
