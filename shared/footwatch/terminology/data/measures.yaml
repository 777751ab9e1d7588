# A number outside `range` (in the quantity's own unit) cannot be real, and is set aside.
# Of a measure's `answers`, the first that matches is taken; a valueBoolean reads as "yes" or "no".
measures:
  hba1c: {loinc: 4548-4 4549-2 17856-6 17855-8 59261-8, quantity: HbA1c unit, range: [3.5, 25]}
  creatinine: {loinc: 2160-0 38483-4 14682-9 59826-8, quantity: creatinine unit, range: [0.1, 30]}
  egfr:
    loinc: >-
      98979-8 98980-6 62238-1 88293-6 88294-4 94677-2 77147-7 48642-3 48643-1 50044-7 70969-1
      69405-9 50210-4 33914-3
    quantity: filtration rate
    range: [1, 250]
  albumin: {loinc: 1751-7 61151-7 61152-5, quantity: albumin unit, range: [0.8, 7]}
  white_cells: {loinc: 6690-2 26464-8 804-5, quantity: cell count, range: [0.05, 500]}
  crp: {loinc: 1988-5 30522-7, quantity: concentration, range: [0, 800]}
  esr: {loinc: 4537-7 30341-2, quantity: sedimentation rate, range: [0, 200]}
  haemoglobin: {loinc: 718-7 59260-0, quantity: haemoglobin unit, range: [2, 25]}
  uacr:
    loinc: 9318-7 14959-1 13705-9 14585-4 32294-1 30000-4
    quantity: albumin/creatinine ratio
    range: [0, 40000]
  urine_albumin: {loinc: 14957-5, quantity: concentration, range: [0, 40000]}
  glucose:
    loinc: 2345-7 2339-0 1558-6 41653-7 14749-6 15074-8
    quantity: glucose unit
    range: [10, 2700]
  hdl: {loinc: 2085-9 14646-4, quantity: cholesterol unit, range: [5, 200]}
  cholesterol: {loinc: 2093-3, quantity: cholesterol unit, range: [40, 1500]}
  ldl: {loinc: 13457-7 18262-6 2089-1, quantity: cholesterol unit, range: [5, 1000]}
  pco2: {loinc: 2019-8, quantity: pressure, range: [8, 200]}
  bmi: {loinc: 39156-5, quantity: body mass index, range: [9, 120]}
  weight: {loinc: 29463-7 3141-9, quantity: weight, range: [1, 500]}
  height: {loinc: 8302-2, quantity: length, range: [40, 250]}
  systolic: {loinc: 8480-6, quantity: pressure, range: [30, 320]}
  diastolic: {loinc: 8462-4, quantity: pressure, range: [10, 220]}
  temperature: {loinc: 8310-5 8331-1, quantity: temperature, range: [25, 45]}
  heart_rate: {loinc: 8867-4, quantity: rate, range: [15, 300]}
  respiratory_rate: {loinc: 9279-1, quantity: rate, range: [3, 90]}
  mean_pressure: {loinc: 8478-0, quantity: pressure, range: [15, 250]}
  news2: {snomed: "1104051000000101", quantity: count, range: [0, 20]}
  lactate: {loinc: 2524-7 32693-4 2518-9 2519-7, quantity: lactate unit, range: [0.1, 40]}
  consciousness:
    snomed: "1104441000000107"
    answers:
      not_alert: {words: '^([cvpu]|(new )?confus\w+|voice|pain|unresponsive)$'}
      alert: {words: '^(a|alert)$'}
  blood_culture:
    loinc: 600-7
    answers: &culture
      no_growth: {words: '^(no growth|negative)'}
      growth: {words: '^(growth|positive)'}
  wound_culture: {loinc: 6462-6, answers: *culture}
  # Read from Appointment resources, so it has no codes.
  appointment: {answers: {missed: {}, kept: {}}}
  smoking:
    loinc: 72166-2
    answers:
      unknown: {snomed: "266927001", words: '^unknown'}
      never: {snomed: "266919005", words: '\bnever\b'}
      former: {snomed: "8517006", words: '\b(former|ex|quit)\b'}
      not_now: {snomed: "405746006", words: '\b(non|not a)[- ]?smoker'}
      current:
        snomed: 449868002 428041000124106 77176002 65568007 428071000124103 428061000124105
        words: \b(current|daily|every day)\b|^smoker$

  skin_temperature: {loinc: 39106-0 60833-1, quantity: temperature, range: [10, 45]}
  abi: {loinc: 77194-9, snomed: "446841001", quantity: ratio, range: [0, 3]}
  tbi: {quantity: ratio, range: [0, 2]}
  ankle_pressure: {quantity: pressure, range: [0, 320]}
  toe_pressure: {quantity: pressure, range: [0, 250]}
  tcpo2: {quantity: pressure, range: [0, 150]}
  monofilament:
    snomed: "134388005"
    answers:
      felt: {snomed: "17621005", words: '^(normal|intact|felt|present|sensate|no loss\b.*|(protective )?sensation (normal|intact|present))$'}
      not_felt: {snomed: 390932001 263654008 2667000, words: '^(abnormal|absent|not felt|insensate|reduced|diminished|decreased|impaired|loss of\b.*|(protective )?sensation (absent|reduced|lost))$'}
  pedal_pulse:
    loinc: 74782-4 8902-9
    snomed: "91161007"
    answers:
      present: {snomed: 52101004 17621005, words: '^(pulses? )?(present|palpable|normal|weak|diminished|bounding|[1-4]\+|\+[1-4])$'}
      absent: {snomed: 301161008 2667000, words: '^(pulses? )?(absent|(not |non-?|im)palpable|0)$'}
  probe_to_bone:
    answers:
      positive: {snomed: "10828004", words: '^(yes|positive)$'}
      negative: {snomed: "260385009", words: '^(no|negative)$'}
  # A clinician's own IWGDF/IDSA grade, 1 to 4.
  infection_grade: {quantity: count, range: [1, 4]}
  erythema_width: {quantity: length, range: [0, 60]}
  foot_warmth: &yes_or_no
    answers:
      "yes": {loinc: LA33-6, snomed: 373066001 52101004, words: '^(yes|present)$'}
      "no": {loinc: LA32-8, snomed: 373067005 2667000, words: '^(no|absent|none)$'}
  foot_swelling: *yes_or_no
  foot_numbness: *yes_or_no
  foot_pain: *yes_or_no
  # Needs a stick, frame or wheelchair.
  reduced_mobility: *yes_or_no

  red_cell_width: {loinc: 788-0 30385-9, quantity: percentage, range: [8, 40]}
  urea_nitrogen: {loinc: 3094-0 6299-2 14937-7, quantity: urea nitrogen unit, range: [1, 300]}
  lymphocyte_share: {loinc: 736-9 737-7 26478-8, quantity: percentage, range: [0, 100]}
  alkaline_phosphatase: {loinc: 6768-6, quantity: enzyme activity, range: [5, 5000]}
  bands: {loinc: 764-1 26508-2 35332-6, quantity: percentage, range: [0, 100]}

  # Read only by models that a site fits itself.
  plantar_pressure: {quantity: plantar pressure, range: [0, 3000]}
  skin_humidity: {quantity: percentage, range: [0, 100]}
  skin_resistance: {quantity: resistance, range: [0, 100000]}
  self_care_score: {quantity: count, range: [0, 200]}
