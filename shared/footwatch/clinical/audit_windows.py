"""When the National Diabetes Foot Care Audit counts each outcome of an ulcer episode."""

from datetime import timedelta

TWELVE_WEEKS = timedelta(weeks=12)
SIX_MONTHS = timedelta(weeks=26)
