# Illness of the whole body, and what else may explain it.
# The sources and the way that codes are written are given at the top of diagnoses.yaml.
diagnoses:
  sepsis:
    snomed: 91302008 76571007
    icd10: A40 A41 A02.1 A22.7 A26.7 A32.7 A42.7 A54.86 B37.7 R65.0 R65.2 R57.2 T81.44~ T81.12~
    icd9: 038 995.9[12] 785.52
  severe_sepsis: {icd10: R65.2, icd9: "995.92"}
  septic_shock: {snomed: "76571007", icd10: R65.21 R57.2 T81.12~, icd9: "785.52"}
  # Of any cause, or of none that is stated.
  shock: {snomed: 27942005 76571007, icd10: R57 R65.21 A48.3 T81.1~, icd9: "785.5"}
  bacteraemia: {snomed: "5758002", icd10: R78.81, icd9: "790.7"}
  fever: {snomed: "386661006", icd10: R50, icd9: "780.6$ 780.6[0-3]"}
  # The common causes of fever that are not a foot.
  infection_elsewhere:
    icd10: >-
      J09 J1[0-8] J2[0-2] J06 J0[23] J44.0 J69.0 J85 J86 U07.[12] N10 N12 N13.6 N15.1 N30.0 N30.9
      N39.0 N41.0 N45 T83.51~ K35 K37 K57.[0248] K57.[1359][23] K61 K65 K75.0 K80.[0134] K81 K83.0
      A0[0-9] G0[0-3] I33.0 T80.21~
    icd9: >-
      48[0-8] 465 466 507.0 510 513 590.[128] 595.0 599.0 996.64 540 562.1[13] 566 567.[0-29] 572.0
      574.[03] 575.[01] 576.1 00[3-9] 320 421.0 999.3[12]
  palliative_care: {icd10: Z51.5, icd9: V66.7}
  # With gestational diabetes, which is treated with the same drugs and ends at the birth.
  pregnancy:
    snomed: 77386006 11687002
    icd10: O24 O09 O99.81 Z33$ Z33.[13] Z34 Z35 Z3A
    icd9: 648.8 V22 V23
  # Other reasons for a raised HbA1c or for metformin.
  not_diabetes: {snomed: "714628002", icd10: "R73.0$ R73.0[1-3] E28.2", icd9: "790.2[12] 256.4"}
