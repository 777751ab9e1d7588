# Short names for code systems, with the URIs that senders use for each.
systems:
  loinc: [http://loinc.org, "urn:oid:2.16.840.1.113883.6.1"]
  # The UK's dm+d numbers its drugs in SNOMED CT.
  snomed: [http://snomed.info/sct, "urn:oid:2.16.840.1.113883.6.96", "https://dmd.nhs.uk"]
  # On a Procedure, ICD-10-CM is read as ICD-10-PCS and icd9 as ICD-9 volume 3.
  icd10cm:
    - http://hl7.org/fhir/sid/icd-10-cm
    - http://hl7.org/fhir/sid/icd-10-pcs
    - http://www.cms.gov/Medicare/Coding/ICD10
    - urn:oid:2.16.840.1.113883.6.90
    - urn:oid:2.16.840.1.113883.6.4
    - http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-diagnosis-icd10
    - http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-procedure-icd10
  # WHO's by right, but sent with the codes of every edition.
  icd10any: [http://hl7.org/fhir/sid/icd-10, "urn:oid:2.16.840.1.113883.6.3"]
  icd10who:
    - http://hl7.org/fhir/sid/icd-10-uk
    - http://hl7.org/fhir/sid/icd-10-nl
    - http://id.who.int/icd/release/10
    - urn:oid:2.16.840.1.113883.6.3.2
  icd10am: [http://hl7.org/fhir/sid/icd-10-am, "urn:oid:2.16.840.1.113883.6.135"]
  icd10ca:
    - http://hl7.org/fhir/sid/icd-10-ca
    - https://fhir.infoway-inforoute.ca/CodeSystem/icd10ca
    - urn:oid:2.16.840.1.113883.6.94
  icd10gm:
    - http://fhir.de/CodeSystem/bfarm/icd-10-gm
    - http://fhir.de/CodeSystem/dimdi/icd-10-gm
    - http://hl7.org/fhir/sid/icd-10-de
    - http://hl7.org/fhir/sid/icd-10-gm
  icd9:
    - http://hl7.org/fhir/sid/icd-9-cm
    - urn:oid:2.16.840.1.113883.6.103
    - urn:oid:2.16.840.1.113883.6.104
    - http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-diagnosis-icd9
    - http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-procedure-icd9
  cpt: [http://www.ama-assn.org/go/cpt, "urn:oid:2.16.840.1.113883.6.12"]
  opcs4:
    - https://fhir.hl7.org.uk/CodeSystem/OPCS-4
    - https://fhir.hl7.org.uk/Id/opcs-4
    - https://fhir.nhs.uk/Id/opcs-4
    - http://fhir.nhs.uk/CodeSystem/opcs-4
    - urn:oid:2.16.840.1.113883.2.1.3.2.4.16
  rxnorm: [http://www.nlm.nih.gov/research/umls/rxnorm, "urn:oid:2.16.840.1.113883.6.88"]
  atc: [http://www.whocc.no/atc, "urn:oid:2.16.840.1.113883.6.73"]
  # In these systems a code is a name, and is read as one.
  name: [http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-medication-name]
  # In this system a code is the name of a measure, concept or answer in these files.
  footwatch: ["urn:footwatch:code"]
