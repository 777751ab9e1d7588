left:
  words: \b(left|lt|l(?=\.? (foot|heel|hallux|toe|great|big|\d)))\b
right:
  words: \b(right|rt|r(?=\.? (foot|heel|hallux|toe|great|big|\d)))\b
both:
  words: \b(bilateral\w*|both (feet|legs|heels)|left and right|right and left)\b
foot:
  words: \b(foot|feet|pedal|plantar|sole|stump)\b
elsewhere:
  words: \b(sacr\w+|coccy\w+|buttocks?|ischi\w+|trochanter\w*|hip|thigh|knee|calf|shin|ankle|malleol\w+|abdom\w+|chest|stern\w+|back(?! of)|spine|vertebra\w*|shoulder|arm|elbow|hand|fingers?|thumb|scalp|face|neck|groin|scrot\w+|perine\w+|fournier\w*|bowel|gallbladder)\b
not_leg:
  words: \b(arm|forearm|hand|fingers?|thumb|upper (limb|extremity)|brachial|radial|ulnar|subclavian|carotid|coronary|renal|mesenteric)\b
leg:
  words: \b(calf|shin|ankle|malleol\w+)\b
toe:
  words: \b(toes?|trans-?metatarsal)\b
forefoot:
  words: \b(forefoot|(trans-?)?metatars\w+|mth|ball of)\b
midfoot:
  words: \b(mid-?foot|arch)\b
heel:
  words: \b(heel|hindfoot|calcane\w+)\b
toe_1:
  words: \bhallux\b|\b(great|big|first|1st)( and \w+)? toe
toe_2:
  words: \b(second|2nd)( and \w+)? toe
toe_3:
  words: \b(third|3rd)( and \w+)? toe
toe_4:
  words: \b(fourth|4th)( and \w+)? toe
toe_5:
  words: \b(fifth|5th|little) toe
point_metatarsal_1:
  words: \b(first|1st) (metatars|mth)|\b(mth|metatarsal( head)?) ?1\b
point_metatarsal_2:
  words: \b(second|2nd) (metatars|mth)|\b(mth|metatarsal( head)?) ?2\b
point_metatarsal_3:
  words: \b(third|3rd) (metatars|mth)|\b(mth|metatarsal( head)?) ?3\b
point_metatarsal_4:
  words: \b(fourth|4th) (metatars|mth)|\b(mth|metatarsal( head)?) ?4\b
point_metatarsal_5:
  words: \b(fifth|5th) (metatars|mth)|\b(mth|metatarsal( head)?) ?5\b
point_medial:
  words: \bmedial\b
point_lateral:
  words: \blateral\b
