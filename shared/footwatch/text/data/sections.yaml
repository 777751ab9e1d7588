# Headings, by what their sections hold. vocabulary.py says how phrases are written. A heading is
# followed by a colon or stands on a line of its own, unless it is `bare`.

past: >-
  (past|previous|prior) [medical|surgical|medical and surgical|medical / surgical|foot|podiatric|ulcer|vascular] (history|hx),
  (medical|surgical|relevant|other) (history|hx), background [history], bg, b/g, comorbidities, co morbidities,
  [patient] [active] problem list, (resolved|inactive|past|chronic|previous) (problems|conditions|diagnoses|admissions|procedures|surgery),
  past illnesses
past bare: pmh, pmhx, psh, pshx, phx
aside: >-
  key, legend, definitions, reference[s] [range[s]|values], normal values, (interpretation|diagnostic) (criteria|guide), scoring,
  [patient|discharge|home care|aftercare|care|foot care] (instructions|education|information leaflet|advice), patient information,
  return precautions, precautions, safety (net|netting) [advice], warning signs, red flags, when to (call|seek help|seek medical care|return|get help),
  risks [discussed|and benefits|explained], [informed] consent, possible complications, goal[s], prevention, leaflet, handout, disclaimer
family: family (history|hx|medical history)
family bare: fh, fhx
# These hold one sentence, and nothing of the patient's present state.
remark: comparison[s], technique, allergies
question: >-
  [clinical] (indication[s]|history|hx|details|information|question|data), clinical notes, reason for (exam|examination|study|request|test|scan),
  question, indication[s] for (procedure|surgery|operation|exam|study)
# What an operation or a stay was for, and what the surgeon found.
diagnosis: >-
  (preoperative|postoperative|pre op|post op|preop|postop|pre operative|post operative|admission|admitting|discharge|principal|primary|final) (diagnosis|diagnoses|dx),
  reason for admission, (operative|intraoperative) findings, specimen[s] removed,
  (description|details) of [the] (procedure|operation), procedure (in detail|details)
procedure: >-
  (procedure[s]|operation[s]|surgery) [performed|done], (name|title) of (operation|procedure), operative procedure[s]
findings: findings
conclusion: impression[s], conclusion[s], opinion, report, result[s], interpretation
current: >-
  imp, summary, comment[s], addendum,
  (chief|presenting) complaint[s], cc, pc, history of [the] (present|presenting) (illness|complaint), interval history, reason for (visit|referral|consult|consultation),
  subjective, objective, assessment, plan, assessment (and|&|/) plan, a/p, s, o, a, p, diagnosis, diagnoses, dx, recommendation[s],
  [physical|foot|clinical] (exam|examination), pe, review of systems, ros, vitals, vital signs, obs, observations, labs, investigations, imaging,
  [current|active|hospital] (problems|issues), [brief] hospital course, progress, today, currently, situation,
  social (history|hx), sh, shx, [current|home|discharge] (medications|meds), drug history, dh, follow up, disposition,
  (planned|proposed) (procedure|operation|surgery), anesthesia,
  skin, extremities, general, wound assessment
current bare: o/e, oe, hpi, hpc, on (exam|examination)
