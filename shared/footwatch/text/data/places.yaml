# The places on the body. vocabulary.py says how phrases are written.

left: left, lt, lle, lbka, laka, ltma
right: right, rt, rle, rbka, raka, rtma
# A letter is a side only next to a place, as in "L foot" and "heel (R)".
left letter: l
right letter: r
both: >-
  bilateral[ly], bilat, b/l, ble, l/r, r/l, left (and|&|/|or) right, right (and|&|/|or) left,
  l (and|&|+) r, r (and|&|+) l
left foot: l/f
right foot: r/f
both foot: (both|either) (foot|feet), neither foot
both heel: (both|either) heel[s]
both limb: ble, (both|either) (leg[s]|lower (limb[s]|extremity|extremities)|calves)

foot: >-
  foot, pedal, plantar, sole[s], dfu[s], dfi, dfo, podiatry, podiatric, podiatrist, chiropody, mdft,
  wagner, (stepped|trod|trodden) on, dorsalis pedis, dp, dpa, mal perforans, malum perforans, instep, bunion, foot and ankle,
  ankle (and|/) foot, subtalar, talus, talar, tarsal[s], tarsus
foot plural: feet
foot stump: >-
  residual limb, residuum, (bka|aka|tka|lbka|rbka|laka|raka) (stump|site|wound|incision),
  (below|above|through) [the] knee [amputation] (stump|site|wound|incision),
  (transtibial|transfemoral) [amputation] (stump|site|wound)
foot stump unsure: stump[s], (amputation|amp) (site|wound|stump|bed)
toe: toe[s], hallucal, interdigital, (inter|) web space[s], webspace[s], interspace[s]
toe nail: toenail[s], toe nail[s]
# These are on the hand as well.
toe unsure: digit[s], phalanx, phalanges, phalangeal, ipj, pipj, dipj, interphalangeal, tuft
left toe unsure: (l|lt|left) d (1|2|3|4|5)
right toe unsure: (r|rt|right) d (1|2|3|4|5)
toe toe_1: hallux, halluces, (great|big|large) toe[s], hallucis
toe toe_1 nail: (great|big) (toenail|toe nail), hallux nail
toe toe_5: (little|small|baby|pinky|pinkie) toe
toe forefoot unsure: tma
toe forefoot: ltma, rtma, trans metatarsal, transmetatarsal, transmet
toe forefoot ray: ray[s]
forefoot plural: forefeet
both forefoot: both forefeet
forefoot: forefoot, fore foot, ball of, ball of [the|his|her] foot, sesamoid[s]
forefoot metatarsal: >-
  metatarsal[s], metatarsus, metatarsophalangeal, mth[s], mtpj[s], mtp, mpj, met head[s], mt head[s],
  submet, sub met, submetatarsal
forefoot metatarsal numbered: mt, met
midfoot: >-
  midfoot, mid foot, cuboid, lisfranc, chopart, tarsometatarsal,
  tmt, tmtj, midtarsal
midfoot unsure: arch, navicular, cuneiform[s]
heel: heel[s], hindfoot, hind foot, rearfoot, calcaneus, calcaneal, calcanei, os calcis, retrocalcaneal
point_medial: medial
point_lateral: lateral

# The leg as a whole, which may or may not mean its foot.
limb: >-
  leg[s], below [the] groin, lower (limb[s]|extremity|extremities|ext), lle, rle, le,
  femoral, popliteal, fem (pop|distal|fem), fempop, femoropopliteal, femorodistal, femorotibial, sfa,
  cfa, tibial, peroneal, crural, infrainguinal, iliac, aortobifemoral
limb any_limb: limb[s], extremity, extremities
limb lost: bka, aka, lbka, rbka, laka, raka, transtibial, transfemoral
limb lost elsewhere: (below|above|through) [the] knee
limb leg elsewhere: >-
  calf, calves, shin[s], ankle[s], malleolus, malleoli, malleolar, lower leg[s], gaiter, pretibial,
  tibia, fibula, achilles, (except|excluding) [ankle and] foot, quadriceps
limb elsewhere: thigh[s], knee[s], femur, patella, prepatellar

elsewhere: >-
  sacrum, sacral, presacral, sacrococcygeal, coccyx, coccygeal, buttock[s], gluteal, ischium, ischial,
  trochanter, trochanteric, hip[s], pelvis, pelvic, pubis, pubic, abdomen, abdominal, abdo, abd, chest,
  thorax, thoracic, sternum, sternal, rib[s], back, flank, trunk, spine, spinal, vertebra[e|l|s],
  lumbar, lumbosacral, cervical, disc, shoulder[s], clavicle, scapula, axilla, axillary, elbow[s],
  scalp, face, facial, forehead, cheek, chin, occiput, occipital, skull, neck, groin, inguinal,
  scrotum, scrotal, perineum, perineal, perianal, natal cleft, fournier, bowel, gallbladder, breast[s],
  umbilical, umbilicus, jaw[s], mandible, mandibular, submandibular, maxilla, maxillary, ear[s], nose, nasal, lip[s],
  eyelid, eyebrow, penis, penile, vulva, vulval, vulvar, genital, genitalia, labia, labial,
  (appendiceal|appendix|appendicular|duct|bronchial|rectal|duodenal|pancreatic|vaginal|umbilical|cervical) stump,
  other (site[s]|skin), ilium, acetabulum, manubrium, vulvovaginal
elsewhere not_leg: >-
  biceps, triceps, scaphoid, arm[s], forearm[s], hand[s], finger[s], fingertip[s], fingernail[s], thumb[s], wrist[s], palm, palmar,
  metacarpal[s], carpal, humerus, radius, ulna, olecranon, antecubital, lue, rue,
  upper (limb[s]|extremity|extremities), (arm|forearm|finger|hand|thumb) [amputation] stump,
  heel of [the|his|her] [left|right] hand
organ not_leg: brachial, radial, ulnar, subclavian, carotid, coronary, renal, mesenteric

# Inside the body. These tell where an illness in a sentence is, and a bodySite does not use them.
organ: >-
  head, brain, cerebral, spinal cord, intracranial, intraspinal, epidural, extradural, subdural, stroke, tia, eye[s],
  ocular, orbit, orbital, periorbital, cornea, corneal, retinal, conjunctiva, conjunctival, lacrimal, sinuses,
  mastoid, petrous, otitis, mouth, oral cavity, oral (mucosa|ulcer[s]), aphthous, buccal, tongue, palate,
  gum[s], gingival, tooth, teeth, dental, periapical, periodontal, salivary, parotid, tonsil[s],
  tonsillar, peritonsillar, throat, pharynx, pharyngeal, retropharyngeal, parapharyngeal, larynx,
  laryngeal, vocal, trachea, tracheal, thyroid, thymus, lung[s], pulmonary, pleural, respiratory,
  bronchial, mediastinum, mediastinal, pneumonia, lrti, urti, uri, cxr, sputum, heart, cardiac,
  myocardial, myocardium, valve, aorta, aortic, aortic arch, ecg, ekg, angina, lad, rca, circumflex, cabg,
  esophagus, esophageal, stomach, gastric, peptic, pyloric, antral, duodenum, duodenal, jejunal,
  gastrojejunal, ileum, ileal, intestine, intestinal, gastrointestinal, gi, gut, colon, colonic, cecum,
  sigmoid, rectum, rectal, anus, anal, anorectal, ischiorectal, perirectal, pilonidal, appendix,
  appendiceal, appendicitis, diverticular, diverticulitis, colitis, enterocolitis, crohn's, hernia,
  cholecystitis, biliary, liver, hepatic, spleen, splenic, pancreas, pancreatic, pancreatitis,
  peritoneal, peritoneum, peritonitis, intraabdominal, retroperitoneal, psoas, mucosa, mucosal, stoma,
  colostomy, gastrostomy, tracheostomy, peg, kidney[s], kub, loin, perinephric, pyelonephritis, urine, urinary, uti,
  bladder, urethra, urethral, prostate, testis, testicle, testicular, epididymis, uterus, uterine, cervix,
  ovary, ovarian, vagina, vaginal, obstetric, cesarean, caesarean, episiotomy, nipple, bloodstream,
  catheter, cannula, picc, (central|iv|dialysis|hickman) line, line site, (iv|exit|injection|port) site,
  pacemaker, fistula, av graft, laparotomy, sternotomy, thoracotomy, craniotomy, mastectomy,
  appendectomy, appendicectomy, cholecystectomy, hysterectomy, colectomy, laminectomy, endoscopy, egd, ogd,
  colonoscopy, orbits, eyeball, vitreous, cerebrum, genitourinary, pancolitis, proctitis, rectosigmoiditis,
  intrasphincteric, supralevator, horseshoe, orchitis, epididymitis, bartholin's, thrombotic microangiopathy, discitis,
  endocarditis, diaphragm, pleura, bronchus, ureter, gland

ignore: >-
  (than|compared to|compared with|relative to) [on] [the] (left|right|other) [foot|leg|side], x ray[s], head to toe, toe to heel, heel to (toe|shin), heel (toe|shin), toe (walking|touch),
  foot of [the] bed, foot end, (came|arrived|travels|left) on foot, # (foot|feet) (tall|#), (#|two|three|four|five|six|ten|several|few) feet,
  foot drop, drop foot, (the|a|as|his|her) sole (finding|symptom|source|treatment|reason|complaint|manifestation|agent|therapy), square (foot|feet),
  hand (foot|and foot) [and mouth], foot and mouth, athlete's foot, back of, back (to|in|on|home|from|up),
  (come[s]|came|go|went|call|called|be|is|report|brought|cut|pared|debrided|tracking) back,
  right (away|now), all right, left (open|in situ|intact|alone|untreated|ama|a message),
  (was|were|been|be|has|had|patient|pt|he|she) left (the|with|to|in|on|without|before|at), on the other hand,
  hand (hygiene|held|over), face to face, sole (cause|carer|caregiver|purpose), ankle brachial,
  toe brachial, heart rate, respiratory rate, head of, base of, neck of, shaft of, foot (pedal|pump[s]),
  pedal (edema|oedema), plantar (reflex|reflexes|response[s]|flexion|flexed), heel (prick|stick),
  (ap|oblique) (and|/) lateral, limb (threatening|salvage|saving), life (or|and) limb, dental arch,
  renal (function|dose|dosing|impairment), lumbar (puncture), level of
# "Head" is of a metatarsal here.
forefoot metatarsal head: metatarsal (head[s]|neck[s]), (mt|met|submet|sub met) head[s]
