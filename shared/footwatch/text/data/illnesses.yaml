# The words for illnesses, signs and operations. vocabulary.py says how phrases are written.
# A key names a concept or a sign. These tags qualify it:
#   told     it describes something ("infected"), so it is seldom an item in a list of what is denied
#   vague    it has common uses away from the feet, so it borrows a place only from close by
#   placed   it counts only where its own sentence, or a heading, names the place
#   footed   it counts only where the place is known to be a foot
#   of_leg   it is of a leg unless the text names another place
#   hedged   it suggests the illness and does not prove it

wound: >-
  ulcer[s], ulceration[s], dfu[s], (mal|malum) perforans, decubitus, decub, bedsore[s], bed sore[s],
  pressure (sore[s]|injury|injuries|damage|wound[s]|ulcer[s]), non pressure [chronic] ulcer,
  (open|chronic|non healing|nonhealing|deep|puncture|penetrating|traumatic|neuropathic) wound[s],
  open (sore[s]|area[s]|lesion[s]|bite|blister[s]), (non healing|nonhealing|weeping) (sore[s]|lesion|area),
  ulcn, ulc, diabetic (foot|toe|heel) sore[s], laceration[s], puncture[s], penetrating injury, degloving, skin (tear|breakdown|break|loss|defect),
  break[s] in [the] skin, breakdown of skin, broken skin, tissue loss, soft tissue (defect|ulcer|ulceration),
  (broken|burst|ruptured|popped|deroofed|de roofed|weeping) (blister[s]|bulla[e]), dehiscence,
  (wound|stump) (breakdown|dehiscence), (unstageable|(stage|category|cat|grade) (#|ii|iii|iv)) (pi|pu), sinus tract, (discharging|draining) sinus, eschar
wound told: >-
  ulcerated, ulcerating, reulcerated, dehisced, lacerated, punctured,
  blister[s] [has|have|that|which] [has] (burst|popped|broken|opened|ruptured|deroofed), skin [is] (broken|not intact),
  (stepped|stood|trod|trodden|stepping|standing) on [a|an|some] [rusty|broken|piece of] (nail|glass|tack|screw|needle|pin|drawing pin|thumbtack)
wound vague: wound[s]
wound foot_infection: wound (infection[s]|sepsis), septic (ulcer|wound)
wound placed: >-
  open fracture[s], burn[s], scald[s], lac, abrasion[s], graze, gash, (a|small|deep|open) (cut|hole), (small|deep) sore, cut[s] (on|to|under),
  sore[s] (on|under|between), hole (in|on|under), (dog|cat|animal|rat) bite, (foot|toe|heel) (sores|cut),
  (deep|bleeding|open) [heel] (fissure[s]|crack[s]), dti, sdti, hapi, hapu,
  pu (to|on),
  (foot|toe|heel) sore (that|draining|not healing|won't heal), deep tissue injury, gsw,
  maggots, (underlying|superficial|tissue) breakdown, cut (l|r|lt|rt|left|right),
  (nail|glass|tack|screw|needle|pin|splinter|foreign body) [was|is] [found] (embedded|lodged|stuck)
wound placed told: >-
  (nail|glass|screw|needle) (through|into|went through|went into),
  burnt, burned, scalded, (broken|broke|breaking) down, (reopened|re opened|opened up|has opened|split open|gaping|come apart),
  cut (his|her|their|my)
wound placed vague: >-
  wound (care|check|review|dressing[s]|swab[s]|culture[s]|cx|vac|debridement), npwt
wound_bed: >-
  slough, sloughy, granulating, granulation, exudate, exuding, redressed, re dressed, strike through, strikethrough,
  draining, drainage, oozing, weeping, raw, serous (fluid|discharge), skin [has] split,
  (leaking|soaking|soaked|oozing|weeping) through
wound ischemic: (ischemic|arterial) [foot|toe|heel] (ulcer[s]|ulceration|wound[s])

foot_infection: >-
  dfi, cellulitis, pus, purulence, suppuration, erysipelas, lymphangitis, paronychia,
  (purulent|seropurulent|mucopurulent) (discharge|drainage|exudate|fluid|material),
  (soft tissue|skin|stump|site|foot|toe) (infection[s]|sepsis), ssti, ssi, local infection,
  (spreading|tracking|ascending|streaking) (erythema|redness), red streak[s|ing],
  (erythema|redness) [is] (spreading|tracking|streaking)
foot_infection told: infected, superinfected, purulent, seropurulent, cellulitic, suppurating, festering
foot_infection vague: infection[s], superinfection, infective (process|change[s])
foot_infection placed: puss, other infective, infective bursitis, septic (foot|toe|heel|stump)
foot_infection hedged footed: >-
  (foul|offensive|malodorous|smelly) [smelling] (discharge|drainage|exudate),
  (green|yellow green) (discharge|drainage|exudate)
foot_abscess: >-
  abscess, abscesses, phlegmon, collection of pus, (pus|purulent|infected) collection,
  (rim|peripherally) enhancing [fluid] collection
foot_abscess hedged footed: >-
  fluctuance, fluctuant, (drainable|loculated|deep) [fluid] collection,
  (needs|requires|for) [urgent|emergent|emergency] (i & d|i and d|incision (and|&) drainage)
deep_infection: >-
  (septic|pyogenic|infective|infectious|purulent|suppurative|bacterial) [flexor] (arthritis|joint|tenosynovitis|myositis),
  (staphylococcal|streptococcal|pneumococcal) arthritis, pyomyositis, pyarthrosis, joint infection,
  deep [plantar] [space|tissue|soft tissue|seated|foot] infection, plantar space infection,
  tendon sheath infection, (infection|abscess) of [the] tendon sheath, infected (joint|tendon [sheath])
# An infection is deep if it has reached one of these.
deep_tissue: tendon[s], tendon sheath[s], joint capsule, (plantar|deep) [plantar] (space[s]|compartment[s]), fascial plane[s]
necrotising_infection: >-
  necrotising [soft tissue|skin and soft tissue|foot|diabetic foot] (fasciitis|infection[s]|cellulitis|myositis|process),
  nec (fasc|fash|fac|fas|fasciitis), necfasc, nsti, [clostridial] myonecrosis, gas gangrene,
  gas (forming|producing) (infection|organism[s]), flesh eating
# Beside an infection or a wound, these suggest that it is necrotising.
ominous: dishwater, (hemorrhagic|purple|violaceous) (bulla[e]|blood blisters), pain out of proportion
gas: >-
  gas gangrene, (soft tissue[s]|subcutaneous|subcut|subq|sq|intraosseous|tissue) (gas|air|emphysema),
  (gas|air) [is|was] [seen|present|noted] (in|within|throughout) [the] [plantar|dorsal|deep|adjacent|surrounding] (soft tissue[s]|tissues|subcutaneous)
gas footed: >-
  gas, (locule[s]|foci|focus|pocket[s]|bubbles) of (gas|air), (gas|air) (locule[s]|bubbles|tracking|pocket[s]),
  surgical emphysema
osteomyelitis: >-
  osteomyelitis, dfo, osteitis, (bone|bony|osseous) infection, infected bone, brodie's abscess,
  (intraosseous|bone|subperiosteal) abscess, infection (of|in|into|to) [the] bone, sequestrum, involucrum,
  bone [is] infected, infection (has spread|spreading|extending|extends) (to|into) [the] bone
osteomyelitis footed: om, osteo
exposed_bone: >-
  (probe|probing) to bone, exposed [necrotic] (bone|metatarsal|phalanx|calcaneus), (visible|palpable) bone,
  bone (exposure|involvement), necrosis of bone, (exposed|open) joint [capsule], synovial fluid (draining|leaking),
  (exposed|visible) (structure[s]|tissue[s]) : [tendon|muscle] [;|/|and] (bone|joint), bone fragment[s] (coming|extruding|in the wound)
exposed_bone told: >-
  (probes|probed|probing|tracks|tracking|extends|extending) [deep|deeply|down|directly] to [the] (bone|periosteum),
  probe[s|d] # (cm|mm) to bone, down to [the] bone, bone [is|was] [now|clearly] (exposed|visible|palpable|showing|probed|felt),
  bone (at|in) [the] [wound|ulcer] (base|bed), (can|could) see [the] bone, bone on probing,
  (hits|hit|touch|touches|touching|reaches|reached|strikes) [the] bone, joint [capsule] [is] (open|exposed),
  (metatarsal [head]|mt head|mth|phalanx|calcaneus) [is] (visible|exposed|palpable) (in|at|through)
exposed_bone footed: ptb, p2b
gangrene: gangrene, gas gangrene, mummification
gangrene told: >-
  gangrenous, mummified, mummifying, autoamputating, auto amputating,
  (foot|toe[s]|forefoot|hallux|leg|limb) [is|are|looks|look|appears] (dead|non viable|nonviable|unsalvageable),
  (dead|non viable|nonviable|unsalvageable) [left|right|l|r] (foot|toe[s]|forefoot|hallux|limb)
acute_limb_ischaemia of_leg: >-
  acute [on chronic] [left|right] [lower] (limb|leg|extremity) ischemia, acutely threatened (limb|leg|foot),
  rutherford [class|grade|category] (iia|iib|2 a|2 b)
acute_limb_ischaemia placed: ali, trash foot, blue toe syndrome
critical_ischaemia of_leg: >-
  clti, cli, (critical|severe) [left|right] [lower] (limb|leg|extremity) ischemia, critical ischemia,
  [chronic] limb threatening ischemia
critical_ischaemia of_leg hedged: >-
  sunset foot, dependent rubor, buerger's [test|sign] (positive|+ve),
  (needs|requires|for) (urgent|emergency|emergent) revascularisation, trickle flow,
  toe pressure[s] [is|was|are|were] (unobtainable|unrecordable|undetectable), (ppg|waveform[s]) [is|are] (flatline|flat), flatline (ppg|waveform[s])
rest_pain of_leg: rest pain, ischemic [rest] pain at (rest|night), ischemic rest pain
charcot: >-
  charcot, neuroarthropathy, neuroosteoarthropathy, neuro (arthropathy|osteoarthropathy),
  neuropathic (arthropathy|osteoarthropathy|joint)

fever: fever[s], pyrexia, rigor[s], (high|raised|elevated|spiking) (temperature[s]|temp[s]), shaking chills
fever told: febrile, pyrexial, feverish, rigoring, spiked a (temperature|temp)
sepsis: sepsis, septicemia, urosepsis
sepsis told: septic
sepsis told hedged: >-
  systemically (unwell|ill|toxic), systemic toxicity, bacteremia, bacteremic, positive blood culture[s], blood culture[s] (growing|grew|positive)
septic_shock: septic shock, sepsis with shock
palliative_care: >-
  palliative (care|management|approach|pathway|treatment|intent|wound care), palliation, palliated, hospice,
  end of life [care], eol, eolc, comfort (care|measures|focused care), cmo, last days of life,
  best supportive care, managed palliatively, (is|now|for) palliative, terminal care, actively dying
missed_visit: (did not|failed to) attend, dna'd, no show[ed], was not brought, missed (his|her|their|today's|an|another) appointment
diabetes: diabetes, diabetic, dm, dfu[s], dfi, dfo, iddm, niddm, dka, lada, mody
diabetes type_1_diabetes: >-
  t 1 (dm|d), dm (1|i), type [-] (1|i|one) (diabetes|diabetic|dm), (diabetes [mellitus]|dm) [-] type (1|i)
diabetes type_2_diabetes: >-
  t 2 (dm|d), dm (2|ii), dmii, niddm, type [-] (2|ii|two) (diabetes|diabetic|dm),
  (diabetes [mellitus]|dm) [-] type (2|ii)

# Signs, which signs.py puts together.
hot told: hot, warm, warmer, hotter
hot: >-
  warmth, heat, calor, increased (temperature|temp|warmth),
  (3|4|5|6|7|8) (degree[s]|°) [c] (temperature|temp) difference
red told: red, reddened, erythematous, inflamed
red: redness, erythema
swollen told: swollen, edematous, puffy
swollen: swelling, edema
black told: black, blackened, blackish, blackening, necrotic, necrosed
black: necrosis
cold told: cold, colder, ice cold, freezing, like ice, icy
cool told: cool, cooler, coldness, coolness
pale told: white, pale, dusky, blue, bluish, purple, cyanotic, cyanosed, waxy
pale: pallor, cyanosis
mottled told: mottled, marbled, blotchy
mottled: mottling
painful told: painful, pain, agony
numb told: numb, numbness, paresthesia, paralysis, paralysed, (cannot|unable to) (move|wiggle|lift)
pulseless told: pulseless, pulselessness
pulse: pulse[s], pulsation, (doppler|arterial) signal[s]
pulse of_foot: >-
  (pedal|foot|dp|pt) (pulse[s]|signal[s]), dp, dp (/|and|&|or|+) pt [pulse[s]], pt (/|and|&|or) dp,
  (dorsalis pedis|posterior tibial) [artery] [pulse[s]]
ischemic: ischemia, ischemic, dysvascular
occluded: occlusion, occluded, blocked, (no|absent) flow
occluded clotted: thrombosis, thrombosed, embolus, embolism, thromboembolism, thrombus, clotted
graft: graft, bypass graft, stent
# A colour that is not the flesh's own.
stain: dye, (wipes|washes|rubs) [straight] off
margin: margin[s]
collapse: fragmentation, collapse, collapsed, disorganisation, subluxation, dislocation
artery: artery, arteries, arterial, sfa, cfa
night_pain: pain (at rest|at night|in bed), (night|nocturnal) pain, (hang|hangs|hanging|dangle|dangles|dangling)
crepitus: crepitus, crepitation[s], crepitance, (skin|tissue[s]) (crackles|crackling)
bone_loss: >-
  (cortical|bone|bony|osseous) (destruction|erosion[s]|lysis), osteolysis, cortical (breach|loss), (destructive|erosive|lytic|osteolytic) [bone|bony|osseous] change[s],
  (destruction|erosion|loss) of [the] (cortex|cortical|bone), (destruction|erosion) of, loss of cortical definition,
  (low|decreased|hypointense) t 1 [marrow] signal, t 1 (hypointensity|hypointense|marrow replacement), marrow replacement
bone_loss hedged: periosteal reaction, periostitis, cortical (irregularity|indistinctness|disruption), sausage toe
# Measurements, which numbers.py reads.
abi: abi, abis, abpi, ankle (brachial|/ brachial) [pressure] (index|indices|ratio)
tbi: tbi, tbis, tbpi, toe (brachial|/ brachial) [pressure] (index|indices|ratio)
toe_pressure: >-
  [great] (toe|hallux|digital) [systolic] pressure[s], tcpo 2, tcom, transcutaneous (oxygen|oximetry) [pressure|tension]
ankle_pressure: ankle [systolic] pressure[s]
qsofa: qsofa, q sofa, qsofa score
early_warning: news, news 2, news 2 score, news score
burst: burst, deroofed, de roofed, broken, popped, ruptured, oozing, weeping, bleeding
bone_sample: >-
  bone (culture[s]|biopsy|specimen|sample|chip[s]|fragment[s]|tissue), (specimen|source|site|sample) [type] : bone
growth: growth, grew, growing, grown, isolated, positive, staphylococcus, staph, streptococcus, mrsa, mssa, pseudomonas
blister: blister[s], bulla, bullae
healed: healed, [re] epithelialised, reepithelialised
no_fever: (now|since) (afebrile|apyrexial), (afebrile|apyrexial) (now|since|for|x|at discharge|on discharge), defervesced

# What else could explain a sign.
other_cause: >-
  gout, gouty, tophus, tophi, tophaceous, rheumatoid, psoriatic, osteoarthritis, degenerative, tumor, tumour, carcinoma, lymphoma,
  metastasis, metastases, sarcoma, fracture[s], sprain, bruise[d], bruising, hematoma, ecchymosis,
  postsurgical, post surgical, osteotomy, prosthesis, implant, vein, venous, dvt, melanoma, nevus, raynaud's
surgery: >-
  incision, incisions, (incision|debridement) (and|&) drainage, dissection, blade, prepped, draped, excised, lavaged, sutured, sutures, suture line, staples, bunionectomy, arthroplasty, arthrodesis,
  orif, tourniquet, anesthesia, surgical (wound[s]|site), (postoperative|post op|operative) wound[s],
  laparotomy, sternotomy, thoracotomy, craniotomy, mastectomy, appendectomy, appendicectomy,
  cholecystectomy, hysterectomy, colectomy, laminectomy, cabg, cesarean, (hip|knee) replacement, hernia repair
amputation: >-
  amputation[s], amp, amputated, amputee, tma, ltma, rtma, disarticulation, ray resection, acquired absence,
  (digit|toe) removed
amputation major: >-
  bka, aka, lbka, rbka, laka, raka, (below|above|through) [the] knee (amputation[s]|amputee),
  (transtibial|transfemoral|major) amputation
stump: >-
  stump, (amputation|amp|tma) (site|stump|bed), residual limb
stump major: (bka|aka) (stump|site)
revascularisation: >-
  revascularisation, revascularised, revasc, angioplasty, bypass, embolectomy, thrombectomy,
  thromboembolectomy, endarterectomy, thrombolysis, stenting, stented, atherectomy, pta

# Read in names, and in notes only as the setting of other words.
neuropathy: >-
  (peripheral|diabetic|sensory|sensorimotor|distal) [sensory|sensorimotor|peripheral] (neuropathy|polyneuropathy),
  polyneuropathy, loss of protective sensation, lops, dpn, neuropathic (foot|feet)
neuropathy vague: neuropathy
peripheral_artery_disease: >-
  peripheral (arterial|artery|vascular) [occlusive] (disease|insufficiency), peripheral angiopathy, pad, pvd, paod,
  [intermittent] claudication
atherosclerosis: atherosclerosis, arteriosclerosis, atherosclerotic

ignore: >-
  wound (clinic|center|centre|nurse|team|service|healing|ostomy|closure|assessment|chart|class|classification),
  wound care (clinic|center|centre|nurse|team|service|specialist|consult), ulcer (clinic|prevention|risk),
  pre (ulcer|ulcerative|ulceration), pressure (ulcer|injury|sore) (risk|prevention|assessment|screening|care bundle),
  wound (up|down), (lumbar|arterial|femoral|venous|needle|dural) puncture, puncture site[s], closed wound,
  (fungal|viral|yeast|tinea|tinea pedis|hepatitis|dermatophyte|candida|covid|hiv|nail fungal) [nail|skin|toenail|foot] infection[s],
  infection (control|prevention|markers|screen|precautions|team|specialist), pus cells,
  osteitis (deformans|pubis|condensans|fibrosa), mg om, (units|tablet|tab|mcg|g) om, om #, osteo arthritis,
  (blood|arterial|venous|bowel|cord) gas, gas (exchange|station|fire|stove|heater|pain|and air),
  charcot marie [tooth], crystals of charcot, charcot (triad|leyden|bouchard|restraint),
  (hay|rheumatic|scarlet|glandular|yellow|typhoid|dengue|q|valley|mediterranean) fever, fever blister[s], rigor mortis,
  febrile (seizure[s]|convulsion[s]), sepsis (screen|screening|score|tool|risk|markers|card|awareness),
  (lymph|lymphatic|venous) drainage, wound[s] [was|were] closed (primarily|with|in layers), septic (screen|tank|workup|work up|emboli),
  palliative (foot care|nail care|debridement|chemotherapy|chemo|radiotherapy|radiation),
  palliative care (team|consult|consultation|referral|review|nurse), (pre|gestational|borderline|non) (diabetes|diabetic|dm) [mellitus],
  diabetes insipidus, diabetes [mellitus] (in pregnancy|arising in pregnancy|screening), latent diabetes,
  warm (and|&|/) (well perfused|dry|pink|perfused), warm well perfused, warm to warm, pink (and|&) warm,
  (warm|hot|cold|cool) (water|compress|compresses|soak[s]|pack[s]|weather|bath|saline|drink[s]|sensation|intolerance),
  red (flag[s]|blood|cell[s]|granulation|granular|base|wound bed|tissue), (beefy|healthy) red, marrow edema, pitting edema,
  (got|gets|getting) cold feet, mottled (lucency|lucencies|pigmentation),
  (mild|slight|minimal|trace|reperfusion|dependent) (swelling|edema),
  black (male|female|man|woman|gentleman|lady|foam|sponge|sock[s]|shoe[s]|stool[s]|suture[s]|nylon|silk|ink|dot[s]|african|caribbean|british),
  (black|necrotic) [necrotic] (tissue|slough|base|bed|wound bed|edge[s]|margin[s]|border[s]|debris|material|center|centre|cap|scab|fat|bone|tendon),
  (avascular|fat|aseptic|tubular|muscle|edge|marginal) necrosis, necrosis of (muscle|fat), evidence of necrosis,
  white (cell[s]|blood|count|male|female|man|woman|british), methylene blue, pulse (rate|ox|oximetry|lavage|volume|#),
  neuro ischemic, ischemic (heart|stroke|cardiomyopathy|attack|colitis|time|changes), (tourniquet|warm|cold) ischemia,
  (skin|bone|split thickness skin) graft, (gastric|cardiopulmonary|coronary|heart|cardiac|coronary artery) bypass [graft],
  (heel|foam|abd|felt|gauze|metatarsal|fat|silicone) pad, burn (unit|center|clinic), (autonomic|optic|cranial|ulnar|median) neuropathy,
  decubitus (position|view|film), lateral decubitus, stab wound incision[s], into the wound, wound[s] (was|were) [then|again|copiously|thoroughly] (flushed|irrigated|closed|inspected|deepened),
  (incision|dissection|incised|dissected|carried|deepened) [was] [made|carried] down to [the] bone,
  traumatic subcutaneous emphysema, septic (arterial|pulmonary) embolism, ischemic (infarction|foot pain when walking)
