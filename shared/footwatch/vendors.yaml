# For each `vendor`, the defaults of a source's `fhir` section. docs/vendors.md gives their sources.

epic:
  per_patient: true
  subscriptions: false
  scope: system/{type}.read system/Binary.read system/Medication.read system/Group.read system/List.read
  types: [Patient, Condition, Observation, Encounter, DiagnosticReport, Procedure, MedicationRequest,
    QuestionnaireResponse, Coverage, Media, DocumentReference, Appointment, ServiceRequest]
  export_types: &us_core
    [Patient, Condition, Observation, Encounter, DiagnosticReport, Procedure, MedicationRequest, DocumentReference]
  write_by: post
  # It creates no Flag, Task or RiskAssessment.
  write_types: &charted [Observation, Condition]
  # Its resources have no lastUpdated. The bulky types are searched by date, and the rest read whole.
  searches:
    Patient: &whole {changed: none}
    Condition: *whole
    Observation:
      each: [category=vital-signs, category=laboratory, category=exam, category=survey,
        category=social-history, category=imaging]
      changed: date
    Encounter: *whole
    DiagnosticReport: {changed: date}
    Procedure: *whole
    MedicationRequest: *whole
    QuestionnaireResponse: *whole
    Coverage: *whole
    Media: *whole
    DocumentReference: {changed: date}
    Appointment: *whole
    ServiceRequest: *whole

oracle:
  per_patient: true
  subscriptions: false
  # It takes no wildcard, and its drug orders contain their Medication.
  scope: system/{type}.read system/Binary.read
  # It has no List, and a Group can only be exported.
  roster_by: export
  types: [Patient, Condition, Observation, Encounter, DiagnosticReport, Procedure, MedicationRequest,
    QuestionnaireResponse, Coverage, DocumentReference, Appointment, ServiceRequest]
  export_types: *us_core
  write_by: post
  write_types: *charted
  searches:
    Patient: *whole
    Coverage: *whole
    QuestionnaireResponse: *whole
    Appointment: {each: ["date=ge2000-01-01T00:00:00.000Z"], changed: none}

hapi: &open_server
  scope: system/*.read system/Subscription.write

medplum: *open_server
