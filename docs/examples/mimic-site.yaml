# A site file for the MIMIC-IV demo on FHIR, which has its own URIs for ICD-9 and ICD-10.
timezone: America/New_York
code_systems:
  http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-diagnosis-icd9: icd9
  http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-diagnosis-icd10: icd10
  http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-procedure-icd9: icd9
  http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-procedure-icd10: icd10
