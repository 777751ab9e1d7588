"""FHIR in: references, codes, units and dates become facts."""
