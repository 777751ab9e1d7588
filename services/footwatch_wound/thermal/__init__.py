"""Thermograms of the soles: temperatures by angiosome, and left against right."""
