# Read from a resource's bodySite, and from its code where that names a place.
sites:
  left:
    snomed: 7771000 31156008 22335008 860978005 10660471000119109 721060009 721056006
    icd10: >-
      L97.?2 I70.24 I70.2[126]2 L03.116 L03.032 L02.612 M86.??2 M14.672 L89.62 Z89.??2
      0Y6[38DGJNQSUWY]
    loinc: 8902-9
    words: \b(left|lt|l(?=\.? (foot|heel|hallux|toe|great|big|\d)))\b
  right:
    snomed: 24028007 85421007 7769000 860977000 10661671000119102 721061008 721059004
    icd10: >-
      L97.?1 I70.23 I70.2[126]1 L03.115 L03.031 L02.611 M86.??1 M14.671 L89.61 Z89.??1
      0Y6[27CFHMPRTVX]
    loinc: 74782-4
    words: \b(right|rt|r(?=\.? (foot|heel|hallux|toe|great|big|\d)))\b
  foot:
    snomed: >-
      56459004 60496002 22335008 7769000 86547008 371087003 95345008 28769004 128276007 200687002
    icd10: E1x.621 M86.[0-6]7 M86.8X7 L02.61 M14.67
    icd9: 730.?7 682.7
    words: \b(foot|feet|pedal|plantar|sole|stump)\b
  # Anywhere else. A foot named beside it wins, as in "ankle and foot".
  elsewhere:
    icd10: L97.[123] L89.[0-5] M86.[0-6][1-68] M86.8X[1-68]
    icd9: 707.0[1-6] 730.?[1-68]
    words: >-
      \b(sacr\w+|coccy\w+|buttocks?|ischi\w+|trochanter\w*|hip|thigh|knee|calf|shin|ankle|malleol\w+|abdom\w+|chest|stern\w+|back(?! of)|spine|vertebra\w*|shoulder|arm|elbow|hand|fingers?|thumb|scalp|face|neck|groin|scrot\w+|perine\w+|fournier\w*|bowel|gallbladder)\b
  leg: {words: '\b(calf|shin|ankle|malleol\w+)\b'}
  toe:
    snomed: 29707007 52034004 140391000119101 301021005 70637004 371186005 405443002 265739006 239592001
    icd10: L97.5 L03.03 0Y6[P-Y]
    icd9: 707.15 681.1 84.11
    cpt: 28805 28810 28820 28825
    words: \b(toes?|trans-?metatarsal)\b
  forefoot:
    snomed: 280711000 265739006 239592001
    icd10: L97.5
    icd9: "707.15"
    cpt: "28805"
    words: \b(forefoot|(trans-?)?metatars\w+|mth|ball of)\b
  midfoot:
    snomed: "789568002"
    icd10: L97.4
    icd9: "707.14"
    words: \b(mid-?foot|arch)\b
  heel:
    snomed: 76853006 84607009 789562001 301022003
    icd10: L97.4 L89.6
    icd9: 707.14 707.07
    words: \b(heel|hindfoot|calcane\w+)\b
  toe_1: {snomed: "78883009", icd10: "0Y6[PQ]", words: '\bhallux\b|\b(great|big|first|1st) toe'}
  toe_2: {snomed: "55078004", icd10: "0Y6[RS]", words: '\b(second|2nd) toe'}
  toe_3: {snomed: "78132007", icd10: "0Y6[TU]", words: '\b(third|3rd) toe'}
  toe_4: {snomed: "80349001", icd10: "0Y6[VW]", words: '\b(fourth|4th) toe'}
  toe_5: {snomed: "39915008", icd10: "0Y6[XY]", words: '\b(fifth|5th|little) toe'}
  point_metatarsal_1: {words: '\b(first|1st) (metatars|mth)|\b(mth|metatarsal( head)?) ?1\b'}
  point_metatarsal_2: {words: '\b(second|2nd) (metatars|mth)|\b(mth|metatarsal( head)?) ?2\b'}
  point_metatarsal_3: {words: '\b(third|3rd) (metatars|mth)|\b(mth|metatarsal( head)?) ?3\b'}
  point_metatarsal_4: {words: '\b(fourth|4th) (metatars|mth)|\b(mth|metatarsal( head)?) ?4\b'}
  point_metatarsal_5: {words: '\b(fifth|5th) (metatars|mth)|\b(mth|metatarsal( head)?) ?5\b'}
  point_medial: {words: '\bmedial\b'}
  point_lateral: {words: '\blateral\b'}
