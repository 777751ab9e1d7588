"""The care service: alerts, their delivery, and what the care team sees."""
