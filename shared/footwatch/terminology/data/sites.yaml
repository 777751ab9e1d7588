# Read from a resource's bodySite, and from its code where that names a place.
# A bypass (041) has the side of the artery that it feeds, which its last character names.
sites:
  left:
    snomed: 7771000 31156008 22335008 860978005 10660471000119109 721060009 721056006
    icd10: >-
      L97.?2 I70.24 I70.2[01269]2 L03.116 L03.032 L02.612 M86.[0-6]?2 M00.[0-28]72 M14.672
      L89.[0-356]2 L89.14 Z89.??2 M20.[1-46]2 M20.5X2 M21.42 M21.532 M21.6[1X]2 0Y6[38DGJNQSUWY]
      04[7C][DJLNQSUW] 041[DJL]??[LMNPQR] 041[NQSUW] 041[CDHJKL]??[7FJ]
    cpt: LT TA T[1-4]
    loinc: 8902-9
  right:
    snomed: 24028007 85421007 7769000 860977000 10661671000119102 721061008 721059004
    icd10: >-
      L97.?1 I70.23 I70.2[01269]1 L03.115 L03.031 L02.611 M86.[0-6]?1 M00.[0-28]71 M14.671
      L89.[0-356]1 L89.13 Z89.??1 M20.[1-46]1 M20.5X1 M21.41 M21.531 M21.6[1X]1 0Y6[27CFHMPRTVX]
      04[7C][CHKMPRTV] 041[CHK]??[LMNPQR] 041[MPRTV] 041[CDHJKL]??[6DH]
    cpt: RT T[5-9]
    loinc: 74782-4
  both:
    snomed: "51440002"
    icd10: I70.2[01269]3 0Y64 041[CDHJKL]??[8GK]
    cpt: "50"
  foot:
    snomed: >-
      56459004 60496002 22335008 7769000 86547008 371087003 95345008 28769004 128276007 200687002
    icd10: E1x.621 M86.[0-6]7 M86.8X7 L02.61 M14.67
    icd9: 730.?7 682.7
  # Anywhere else. A foot named beside it wins, as in "ankle and foot".
  elsewhere:
    icd10: L97.[123] L89.[0-5] M86.[0-6][1-68] M86.8X[1-68]
    icd9: 707.0[1-6] 730.?[1-68]
  # An operation here is not on a leg, whatever its code.
  not_leg: {}
  leg: {}
  toe:
    snomed: 29707007 52034004 140391000119101 301021005 70637004 371186005 405443002 265739006 239592001 239591008 180030006 275095009 397218006
    icd10: L97.5 L03.03 0Y6[MNP-Y]
    icd9: 707.15 681.1 84.1[1-4]
    cpt: 28800 28805 28810 28820 28825 27888 27889
  forefoot:
    snomed: 280711000 265739006 239592001 239591008 180030006 275095009 397218006
    icd10: L97.5 0Y6[MN]0Z0
    icd9: 707.15 84.1[2-4]
    cpt: 28800 28805 27888 27889
  midfoot:
    snomed: 789568002 239591008 275095009 397218006
    icd10: L97.4 0Y6[MN]0Z0
    icd9: 707.14 84.1[34]
    cpt: 28800 27888 27889
  heel:
    snomed: 76853006 84607009 789562001 301022003 275095009 397218006
    icd10: L97.4 L89.6 0Y6[MN]0Z0
    icd9: 707.14 707.07 84.1[34]
    cpt: 27888 27889
  ray: {icd10: "0Y6[MN]0Z[4-9B-F]"}
  toe_1:
    snomed: "78883009"
    icd10: 0Y6[PQ] 0Y6[MN]0Z[49]
    cpt: TA T5
  toe_2:
    snomed: "55078004"
    icd10: 0Y6[RS] 0Y6[MN]0Z[5B]
    cpt: T1 T6
  toe_3:
    snomed: "78132007"
    icd10: 0Y6[TU] 0Y6[MN]0Z[6C]
    cpt: T2 T7
  toe_4:
    snomed: "80349001"
    icd10: 0Y6[VW] 0Y6[MN]0Z[7D]
    cpt: T3 T8
  toe_5:
    snomed: "39915008"
    icd10: 0Y6[XY] 0Y6[MN]0Z[8F]
    cpt: T4 T9
  point_metatarsal_1: {}
  point_metatarsal_2: {}
  point_metatarsal_3: {}
  point_metatarsal_4: {}
  point_metatarsal_5: {}
  point_medial: {}
  point_lateral: {}
