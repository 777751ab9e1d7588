"""Calls to the EHR's FHIR server: reads, searches, exports and subscriptions."""
