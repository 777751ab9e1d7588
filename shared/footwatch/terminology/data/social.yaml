# Social needs, from PRAPARE and AHC-HRSN answers, Coverage, and Z codes.
# In every question the answer `need` counts as one, and `declined` says nothing.
measures:
  education:
    loinc: 82589-3
    answers:
      need: {loinc: LA30191-3, words: '^(less than|below) high school'}
      no_need: {loinc: LA30192-1 LA30193-9, words: '^(more than |beyond )?high school'}
      declined: &declined {loinc: LA30122-8 LA15775-2, words: 'choose not|declin|refused|^unknown'}
  employment:
    loinc: 67875-5
    answers:
      no_need: {loinc: LA30138-4 LA30136-8 LA30137-6, words: '(part|full)[- ]time|not seeking|retired'}
      need: {loinc: LA17956-6, words: '^unemployed'}
      declined: *declined
  insurance:
    loinc: 76437-3
    answers:
      uninsured: {loinc: LA30194-7, words: '^(none|pay)$|uninsured|no.insurance|self.?pay'}
      medicaid: {loinc: LA17849-3 LA30195-4, words: 'medicaid|medi-cal\b|dual eligible'}
      insured:
        loinc: LA15652-3 LA30196-2 LA30197-0 LA6350-8
        words: medicare|private|commercial|other public|\b[hp][mp]o\b
      declined: *declined
  housing:
    loinc: 71802-3
    answers:
      homeless: {loinc: LA30190-5 LA31995-6, words: 'do not have (housing|a steady)|homeless'}
      need: {loinc: LA31994-9, words: 'worried about losing'}
      no_need: {loinc: LA30189-7 LA31993-1, words: '^i have (housing|a steady)'}
      declined: *declined
  housing_worry:
    loinc: 93033-9
    answers: &yes_is_need
      need: {loinc: LA33-6 LA32002-0 LA30133-5 LA30134-3, words: '^yes\b|already (shut|cut) off'}
      no_need: {loinc: LA32-8, words: '^no$'}
      declined: *declined
  transport: {loinc: 93030-5, answers: *yes_is_need}
  utilities: {loinc: 96779-4, answers: *yes_is_need}
  went_without:
    loinc: 93031-3
    answers:
      food: {loinc: LA30125-1, words: '^food$'}
      need:
        loinc: LA30124-4 LA30128-5 LA30126-9 LA30127-7 LA30129-3 LA46-8
        words: ^(utilities|medicine|clothing|child ?care|phone|other)
      no_need: {loinc: LA32-8 LA137-2, words: '^(no|none)$'}
      declined: *declined
  food_worry:
    loinc: 88122-7
    answers: &food
      no_need: {loinc: LA28398-8 LA19983-8, words: '^(never|no risk|not at risk)'}
      need: {loinc: LA28397-0 LA6729-3 LA19952-3, words: '^(often|sometimes|at risk)'}
      declined: *declined
  food_ran_out: {loinc: 88123-5, answers: *food}
  food_risk: {loinc: 88124-3, answers: *food}
  money_strain:
    loinc: 76513-1
    answers:
      need: {loinc: LA15832-1 LA22683-9, words: '^(very|somewhat) hard'}
      no_need: {loinc: LA31980-8, words: '^not (very )?hard'}
      declined: *declined
  social_contact:
    loinc: 93029-7
    answers:
      need: {loinc: LA27722-0, words: '^less than once'}
      no_need: {loinc: LA30130-1 LA30131-9 LA30132-7, words: 'times a week'}
      declined: *declined
  household_size: {loinc: 63512-8, quantity: count, range: [0, 40]}

diagnoses:
  homelessness: {snomed: "32911000", icd10: "Z59.[01]", icd9: "V60.[01]"}
  unstable_housing: {icd10: Z59.81}
  food_insecurity: {snomed: "733423003", icd10: Z59.4}
  no_transport: {snomed: "713458007", icd10: Z59.82}
  low_income: {snomed: "424860001", icd10: "Z59.[56] Z59.8[67] Z91.120", icd9: V60.2}
  under_insured: {icd10: Z59.7}
  lives_alone: {snomed: "105529008", icd10: Z60.2, icd9: V60.3}
  little_schooling: {icd10: "Z55.[0156]"}
  unemployed: {snomed: "73438004", icd10: Z56.0, icd9: V62.0}
  social_circumstance: {icd10: "Z5[5-9] Z6[0-5]"}
