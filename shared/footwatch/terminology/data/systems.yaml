# Short names for code systems, with the URIs that senders use for each.
systems:
  loinc: [http://loinc.org, "urn:oid:2.16.840.1.113883.6.1"]
  snomed: [http://snomed.info/sct, "urn:oid:2.16.840.1.113883.6.96"]
  # On a Procedure, icd10 is read as ICD-10-PCS and icd9 as ICD-9 volume 3.
  icd10:
    - http://hl7.org/fhir/sid/icd-10-cm
    - http://hl7.org/fhir/sid/icd-10
    - http://www.cms.gov/Medicare/Coding/ICD10
    - urn:oid:2.16.840.1.113883.6.90
    - urn:oid:2.16.840.1.113883.6.4
  icd9:
    - http://hl7.org/fhir/sid/icd-9-cm
    - urn:oid:2.16.840.1.113883.6.103
    - urn:oid:2.16.840.1.113883.6.104
  cpt: [http://www.ama-assn.org/go/cpt, "urn:oid:2.16.840.1.113883.6.12"]
  rxnorm: [http://www.nlm.nih.gov/research/umls/rxnorm, "urn:oid:2.16.840.1.113883.6.88"]
  atc: [http://www.whocc.no/atc]
  # In this system a code is the name of a measure, concept or answer in these files.
  footwatch: ["urn:footwatch:code"]
