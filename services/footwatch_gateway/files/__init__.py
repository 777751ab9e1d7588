"""FHIR and HL7 v2 files: reading them with no server, and importing them into one."""
