"""Fitting and scoring models: cohorts, sheets, scores, cards and a site's own workflow."""
