"""HL7 v2: messages become the same FHIR entries as every other way in."""
