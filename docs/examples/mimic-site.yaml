# A site file for the MIMIC-IV demo on FHIR. Footwatch knows its code systems already.
timezone: America/New_York
