# ICD and ATC entries are prefixes, compared without the dot: ? is any one character, [12] is
# one of those, and E1x is any diabetes block. Other systems match whole codes.
diagnoses:
  diabetes:
    snomed: >-
      73211009 46635009 44054006 8801005 371087003 1521000119100 164881000119109 860978005
      10660471000119109 860977000 10661671000119102 789562001 789568002 140391000119101 201251005
      201250006 201252003 230572002 424736006 368581000119106 713706002 713705003 127014009
      314902007 421895002 422275004 200687002 201724008 781000119106 71771000119100 4855003
      422034002 390834004 59276001 1551000119108 1501000119109 97331000119101 127013003
      90781000119102
    icd10: E1x E12 E14
    icd9: 250 249
  type_1_diabetes:
    snomed: 46635009 164881000119109 713705003 71771000119100
    icd10: E10
    icd9: 250.?[13]
  type_2_diabetes:
    snomed: 44054006 1521000119100 368581000119106 713706002 781000119106 422034002
    icd10: E11
    icd9: 250.?[02]
  foot_ulcer:
    snomed: >-
      371087003 1521000119100 164881000119109 860978005 10660471000119109 860977000
      10661671000119102 789562001 789568002 140391000119101 201251005 201250006 201252003 95345008
      301021005 301022003
    icd10: E1x.621 L97.4 L97.5 I70.2[34][45]
    icd9: 707.14 707.15
  # A foot wound only where its site is a foot.
  wound:
    snomed: 403601003 13954005 371032004 399912005 416462003
    icd10: L97 L89 E1x.622
    icd9: 707.0 707.10 707.19
  neuropathic_ulcer: {snomed: 201251005 201252003 403601003}
  ischaemic_ulcer: {snomed: 201250006 201252003 13954005, icd10: "I70.2[34]", icd9: "440.23"}
  past_foot_ulcer: {icd10: Z86.31}
  # The last digit of an L97 code, which is not in order of severity.
  ulcer_to_skin: {icd10: "L97.[45]?1"}
  ulcer_to_fat: {icd10: "L97.[45]?2"}
  ulcer_to_muscle: {icd10: "L97.[45]?[35]"}
  ulcer_to_bone: {icd10: "L97.[45]?[46]"}
  neuropathy:
    snomed: 230572002 424736006 368581000119106 713706002 713705003
    icd10: E1x.40 E1x.42 G62.9 G63
    icd9: 250.6 357.2
  lost_sensation: {snomed: "390932001"}
  absent_pulse: {snomed: "301161008"}
  peripheral_artery_disease:
    snomed: 399957001 400047006 127014009 314902007 421895002 63491006 233962007
    icd10: E1x.51 E1x.52 I73.9 I70.2
    icd9: 440.2 443.9 443.81 250.7
  claudication: {snomed: "63491006", icd10: I70.21, icd9: "440.21"}
  rest_pain: {icd10: I70.22, icd9: "440.22"}
  critical_ischaemia: {snomed: "233962007"}
  acute_limb_ischaemia: {icd10: I74.3, icd9: "444.22"}
  gangrene:
    snomed: 372070002 195303005 422275004
    icd10: I96 E1x.52 I70.26 A48.0
    icd9: 785.4 440.24 040.0
  osteomyelitis:
    snomed: 60168000 28769004 409780002 40970001
    icd10: M86
    icd9: 730.[012]
  foot_infection:
    snomed: 128276007 70637004 200687002
    icd10: L03.03 L02.61
    icd9: 682.7 681.10
  foot_abscess: {icd10: L02.61}
  lower_limb_cellulitis: {snomed: "449710006", icd10: "L03.11[56]", icd9: "682.6"}
  sepsis:
    snomed: 91302008 76571007
    icd10: A40 A41 R65.2 R57.2
    icd9: 038 995.9[12] 785.52
  severe_sepsis: {icd10: R65.2, icd9: "995.92"}
  septic_shock: {snomed: "76571007", icd10: R65.21 R57.2, icd9: "785.52"}
  charcot:
    snomed: 201724008 781000119106 71771000119100 309255002 359554008
    icd10: E1x.610 M14.67
    icd9: "713.5"
  deformity:
    snomed: 229844004 122480009 122481008 86380000
    icd10: M20.[1-6] M21.4 M21.53 M21.61 M21.6X
    icd9: 735.0 735.4 735.5 736.70
  callus: {snomed: "201040000", icd10: L84, icd9: "700"}
  # Z89.52 and Z89.62 are left out: they also stand for a removed knee or hip prosthesis.
  past_amputation:
    snomed: 428835005 427892008 429280009 429372004 299647001 161622006 816117000
    icd10: Z89.4 Z89.51 Z89.61
    icd9: V49.7
  past_major_amputation:
    snomed: 429372004 299647001
    icd10: Z89.51 Z89.61
    icd9: V49.7[567]
  past_revascularisation: {icd10: Z95.820 Z98.62}
  kidney_failure:
    snomed: 46177005 236435004 105502003
    icd10: N18.6 Z99.2 Z49
    icd9: 585.6 V45.11 V56.0
  kidney_transplant: {snomed: "161665007", icd10: Z94.0, icd9: V42.0}
  chronic_kidney_disease:
    snomed: 709044004 431855005 431856006 433144002 700378005 700379002 431857002 433146000
    icd10: N18 E1x.22
    icd9: "585"
  heart_failure: {snomed: 84114007 42343007 88805009, icd10: I50 I11.0 I13.0 I13.2, icd9: "428"}
  myocardial_infarction:
    snomed: 22298006 401303003 401314000 399211009
    icd10: I21 I22 I25.2
    icd9: 410 412
  ischaemic_heart_disease: {snomed: 414545008 53741008, icd10: I20 I25, icd9: "414"}
  stroke:
    snomed: 230690007 422504002 275526006
    icd10: I60 I61 I63 I69.3 Z86.73
    icd9: 430 431 433.?1 434.?1 436 V12.54
  atrial_fibrillation: {snomed: "49436004", icd10: I48, icd9: "427.31"}
  retinopathy:
    snomed: 4855003 422034002 390834004 59276001 1551000119108 1501000119109 97331000119101
    icd10: E1x.3[1-5]
    icd9: "362.0"
  insulin_use: {icd10: Z79.4 Z96.41, icd9: V58.67}
  # Diabetes itself. The onset of a complication's code is not the onset of the diabetes.
  diabetes_itself:
    snomed: 73211009 46635009 44054006 8801005
    icd10: E1x$ E1x.9 E1x.65
    icd9: 250$ 250.0
  gas_gangrene: {icd10: A48.0, icd9: "040.0"}
  limb_gangrene: {icd10: I70.26, icd9: "440.24"}
  # Necrotising fasciitis, and septic arthritis of the ankle or foot.
  deep_infection: {snomed: "52486002", icd10: "M72.6 M00.[0-28]7", icd9: 728.86 711.07}
  foot_joint_infection: {icd10: "M00.[0-28]7", icd9: "711.07"}
  swollen_foot: {snomed: "297142003"}
  hyperglycaemic_crisis:
    snomed: 420422005 310505005
    icd10: E1x.0 E1x.1
    icd9: 250.[12]
  hypertension: {snomed: 38341003 59621000, icd10: "I1[01235]", icd9: "40[1-5]"}
  copd: {snomed: 13645005 87433001 185086009, icd10: "J4[1-4]", icd9: 491 492 496}
  cancer:
    snomed: 363346000 254837009 363406005 399068003 254637007 93761005 109838007
    icd10: C
    icd9: 1[4-9] 20[0-8]
  past_cancer: {icd10: Z85, icd9: V10}
  mental_illness:
    snomed: 35489007 370143000 197480006 58214004 13746004 7200002
    icd10: F[1-3] F4[0-8]
    icd9: 29[125-8] 30[03-5] 311
  ischaemic_stroke_or_tia:
    snomed: 230690007 422504002 266257000
    icd10: I63$ I63.[0-589] I64 H34.1 G45$ G45.[1-9]
    icd9: 433.?1 434.?1 435 436
  reduced_mobility: {snomed: 105503008 8510008, icd10: Z99.3 Z74.0, icd9: V46.3 V49.84}
