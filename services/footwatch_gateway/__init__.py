"""The gateway: takes FHIR from the EHR, archives it, and publishes it."""
