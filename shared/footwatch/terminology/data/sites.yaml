# Read from a resource's bodySite, and from its code where that names a place.
# `words` are read only in the name of an operation on the leg, and say all that it takes away.
# A bypass (041) has the side of the artery that it feeds, which its last character names.
sites:
  left:
    snomed: 7771000 31156008 22335008 860978005 10660471000119109 721060009 721056006
    icd10: >-
      L97.?2 I70.[2-7]4 I70.[2-7][01269]2 I75.022 I83.[02]2 I87.[03][13]2 L89.[0-356]2 L89.14
      L03.1[12]6 L02.416 L03.0[34]2 L02.6?2 M86.[0-6]?2 M00.[0-28]72 M01.X72 M60.07[147]
      M65.[01]72 M71.[01]72 M14.672 M20.[1-46]2 M20.5X2 M21.42 M21.532 M21.6[12X]2 R22.42 Z89.??2
      S91.[03]?2 S91.[12]?[25] S92.[0-39]?[25] S92.[45]?[25] S92.8?2 S93.3?[25] S98.??2 S99.[0-2]?2
      M84.[34]75 T25.??2 T34.8?2 T87.[45]4
      0Y6[38DGJNQSUWY] 04[7C][DJLNQSUW] 041[DJL]??[LMNPQR] 041[NQSUW] 041[0CDHJKL]??[7FJ]
      04F[DJLNQSU] 031[56]??[7B] 0H[BDR]N 0J[BD]R 0[KL][BD]W
    opcs4: Z94.3
    words: '\bl\.? (bka|aka|tma|fem)|\blle\b'
    cpt: LT TA T[1-4]
    loinc: 8902-9
  right:
    snomed: 24028007 85421007 7769000 860977000 10661671000119102 721061008 721059004
    icd10: >-
      L97.?1 I70.[2-7]3 I70.[2-7][01269]1 I75.021 I83.[02]1 I87.[03][13]1 L89.[0-356]1 L89.13
      L03.1[12]5 L02.415 L03.0[34]1 L02.6?1 M86.[0-6]?1 M00.[0-28]71 M01.X71 M60.07[036]
      M65.[01]71 M71.[01]71 M14.671 M20.[1-46]1 M20.5X1 M21.41 M21.531 M21.6[12X]1 R22.41 Z89.??1
      S91.[03]?1 S91.[12]?[14] S92.[0-39]?[14] S92.[45]?[14] S92.8?1 S93.3?[14] S98.??1 S99.[0-2]?1
      M84.[34]74 T25.??1 T34.8?1 T87.[45]3
      0Y6[27CFHMPRTVX] 04[7C][CHKMPRTV] 041[CHK]??[LMNPQR] 041[MPRTV] 041[0CDHJKL]??[6DH]
      04F[CHKMPRT] 031[56]??[69] 0H[BDR]M 0J[BD]Q 0[KL][BD]V
    opcs4: Z94.2
    words: '\br\.? (bka|aka|tma|fem)|\brle\b'
    cpt: RT T[5-9]
    loinc: 74782-4
  both:
    snomed: "51440002"
    icd10: I70.[2-7][01269]3 I75.023 I87.[03][13]3 R22.43 Z89.7 0Y64 041[0CDHJKL]??[8GK] 031[56]??[8C]
    opcs4: Z94.1
    cpt: "50"
  foot:
    snomed: >-
      56459004 60496002 22335008 7769000 86547008 371087003 95345008 28769004 128276007 200687002
    icd10: >-
      E1x.621 M86.[0-689]7 M86.8X7 L02.6 M14.67 M00.[0-289]7 M01.X7 M60.07 M65.[01]7
      M71.[01]7 I83.[02]?[45] S91$ S91.[37] S92 S93.3 S98 S99.[0-2] M84.[34]7[4-6] T25.?$ T25.?[29]
      T34.8$ T34.82 T87.[45][34] L97.0$ M72.67 R02.07 0H[BDR][MN] 0J[BD][QR] 0[KL][BD][VW]
    opcs4: X10 Z50.5 Z79 Z80 Z90.5
    cpt: 28002 28003 28005
    icd9: 730.?7 682.7 711.07 892 896 945.?2 825 838 733.94
  # Anywhere else. A foot named beside it wins, as in "ankle and foot".
  elsewhere:
    icd10: >-
      L97.[1238] I70.[2-7][34][1238] I70.[2-7]5 I70.[2-7][01269]8 I83.[02]?[1238] L89.[0-5] L89.81
      M86.[0-689][1-68] M86.8X[1-68] S91.0 T25.?1 T34.81 T87.[45][12] M72.6[1-58] R02.0[0-5] L98.4[12]
    opcs4: Z4[7-9] Z50.[1-4]
    icd9: 707.0[1-6] 707.1[1-3] 730.?[1-68]
  # An operation here is not on a leg, whatever its code.
  not_leg: {icd10: "T87.[45][12]"}
  leg:
    icd10: L97.[238] I70.[2-7][34][238] I83.[02]?[238] L89.5 S91.0 T25.?1 T34.81
    icd9: 707.06 707.1[23]
  toe:
    snomed: 29707007 52034004 140391000119101 301021005 70637004 371186005 405443002 265739006 239592001 239591008 180030006 275095009 397218006
    icd10: >-
      L97.5 I70.[2-7][34]5 L03.0[34] M60.07[6-8] S91.[12] S92.[45] S98.[12] S99.2 T25.?3 T34.83 Z89.42
      0Y6[MNP-Y]
    icd9: 707.15 681.1 893 895 945.?1 84.1[1-4]
    cpt: 28800 28805 28810 28820 28825 27888 27889
    opcs4: X10.[1-4] X11 Z50.6 Z80.[34] Z90.6
    words:
      - '\b(?:ray\b|'
      - &forefoot
        - tma\b|trans-?metatarsal|through (the )?metatarsal|fore-?foot|
        - &midfoot
          - chopart|lisfranc|mid-?(foot|tarsal)|(trans)?tarsal|tarso-?metatarsal|
          - &heel syme|pirogoff|through.ankle|ankle disartic|(amputation|disarticulation) of (\w+ )?ankle|hind-?foot
      - )
  forefoot:
    snomed: 280711000 265739006 239592001 239591008 180030006 275095009 397218006
    icd10: L97.5 I70.[2-7][34]5 0Y6[MN]0Z0
    icd9: 707.15 84.1[2-4]
    cpt: 28800 28805 27888 27889
    opcs4: X10.[1-4]
    words: ['\b(?:ray\b|', *forefoot, ')']
  midfoot:
    snomed: 789568002 239591008 275095009 397218006
    icd10: L97.4 I70.[2-7][34]4 0Y6[MN]0Z0
    icd9: 707.14 84.1[34]
    cpt: 28800 27888 27889
    opcs4: X10.[12]
    words: ['\b(?:', *midfoot, ')']
  heel:
    snomed: 76853006 84607009 789562001 301022003 275095009 397218006
    icd10: L97.4 I70.[2-7][34]4 L89.6 0Y6[MN]0Z0
    icd9: 707.14 707.07 84.1[34]
    cpt: 27888 27889
    opcs4: X10.1
    words: ['\b(?:', *heel, ')']
  ray: {icd10: "0Y6[MN]0Z[4-9B-F]", words: '\bray\b'}
  toe_1:
    snomed: "78883009"
    icd10: S91.[12]?[1-3] S92.4 Z89.41 S98.1[12] 0Y6[PQ] 0Y6[MN]0Z[49]
    cpt: TA T5
    opcs4: X11.1 Z80.3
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
