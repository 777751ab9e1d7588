# What a grade says of a foot. These are read with illnesses.yaml, and have its tags.

$grade: "[classification|scale] [grade|stage|class|category|score] [:|-]"
$wagner: wagner [ulcer|wound] [classification|scale] [grade|stage|class] [:|-] [grade]
$texas: (texas|ut) [wound] [classification] [grade|class|score] [:|-]
$idsa: (idsa|pedis|iwgdf) [infection] [grade|severity] [:|-]

wound: >-
  $wagner (1|2|3|i|ii|iii), (grade|stage) (1|2|3|i|ii|iii) wagner, $texas (1|2|3|i|ii|iii) [-] (a|b|c|d),
  wifi wound $grade (1|2|3)
foot_infection: >-
  $texas (1|2|3|i|ii|iii) [-] (b|d), (idsa|pedis) [infection] grade [:|-] (2|3), wifi [foot] infection $grade (1|2)
deep_infection: >-
  $wagner (3|iii), (grade|stage) (3|iii) wagner, $idsa (4|severe), infection (severity|grade) : (4|severe),
  severe (dfi|diabetic foot infection), (limb|life) threatening [diabetic] [foot] infection,
  wifi [foot] infection $grade 3, fi 3
gangrene: $wagner (4|5|iv|v), (grade|stage) (4|5|iv|v) wagner
exposed_bone: $texas (3|iii) [-] (a|b|c|d)
critical_ischaemia of_leg: >-
  $texas (1|2|3|i|ii|iii) [-] (c|d), fontaine $grade (3|4|iii|iv), rutherford $grade (4|5|6),
  wifi ischemia $grade (2|3), w # i (2|3)
ignore: $idsa (1|uninfected), wifi ischemia $grade, wifi [foot] infection $grade, wifi wound $grade
