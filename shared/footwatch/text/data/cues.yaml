# The words that say whether an illness is so, here and now. vocabulary.py says how phrases are
# written, and assertion.py how far each kind reaches:
#   near    forward, over small words and places only
#   list    forward, over a list of bare items; with `long`, items may name places
#   wide    forward, to the end of the clause
#   after   backward, over small words and places only

$kin: >-
  (mother|father|mum|mom|dad|brother|sister|son|daughter|wife|husband|partner|spouse|aunt|uncle|cousin|parent|parents|sibling|relative|
  grandmother|grandfather|granddaughter|grandson|grandchild|child|baby|friend|neighbour|neighbor|roommate|colleague)
$kins: (mother's|father's|mum's|mom's|dad's|brother's|sister's|son's|daughter's|wife's|husband's|friend's)

denied list: >-
  no, nil, without, w/o, wo, neither, nor, zero, absence of, absent, lack of, rather than, instead of,
  no (further|more|new), nothing
# Other languages are not read, but they share the Latin names, which must not pass as asserted.
denied list long foreign: kein[e|en] [anhalt|hinweis|zeichen] [für|auf], ohne, pas de, sans, aucun[e], z . n .
again foreign: oder, ni
denied list long: >-
  denies, denied, denying, (negative|neg|-ve) for, free (of|from), never (had|has), neither (foot|leg|heel) (shows|showed|has|had), no (history|hx|h/o) [of],
  (no|nil|without|w/o) [any] [clinical|radiographic|radiological|obvious|definite|convincing|other|mri|ct] (evidence|sign[s]|symptoms|features|findings|s/s|e/o) [of|for],
  not (find|see|have|had|show|demonstrate|reveal|report|notice|noticed|develop|developed), (low|no|little) [clinical|index of] (indication|suspicion|concern[s]|probability|likelihood) (for|of),
  (rules|ruled|ruling) out, excludes, (argues|argue) against, against a diagnosis of, (fails|failed) to (show|demonstrate)
denied near: >-
  not, non, never, no longer, negative, neg, -ve, unlikely, less likely, doubt, doubtful, cannot be,
  (unable to|cannot|could not) (probe|express|elicit), not (think|feel|believe), mimicking, simulating
denied after: >-
  absent, negative, neg, -ve, ruled out, excluded, unlikely, less likely, doubtful, denied, free, none, n/a,
  not [currently|clinically] (seen|present|identified|noted|found|evident|demonstrated|detected|suspected|likely|confirmed|visible|observed|apparent|appreciated|elicited|expressed|reported|applicable|supported|favored|favoured|thought likely),
  not (occur|develop|recur), no longer (seen|present|visible|evident|suspected)

suspected list: >-
  ?, query, querying, possible, possibly, poss, probable, probably, prob, likely, presumed, presumably, presumptive,
  suspect, suspected, suspicion [of|for], suspicious [of|for], susp, concern[s] (for|of|about|re|regarding|that),
  concerning for, concerned (for|about|that), worrisome for, worrying for, comment on [any], c/f, questionable, question of,
  r/o, ro, rule out, (to|please) exclude, exclude, (cannot|can not|could not|unable to|does not|do not|not|difficult to) [entirely|completely|fully] (exclude|rule out|r/o),
  (may|might|could) (be|represent|reflect|indicate|have), suggestive of, suggest[s|ing], possibility of, equivocal for,
  (x ray|mri|ct|scan|imaging) [requested|ordered|arranged] [to look] for,
  (evaluate|eval|evaluation|assess|investigate|workup|work up) for, impending, threatened, vs, versus,
  (unsure|unclear|uncertain|not sure|see|determine|wonder|wondering|wonders) (if|whether)
suspected list worry: worried about
suspected wide worry: (worried|afraid|frightened|anxious|feared) that
reassured: reassured, reassurance
suspected wide: favor[s|ing], favour[s|ing]
suspected wide differential: differential[s] [diagnosis|diagnoses], ddx, (i|we|also) considered, considered (include|included|including)
suspected after: >-
  (cannot|can not|could not) be [entirely|completely|fully|definitely] (excluded|ruled out), not [yet|entirely] (excluded|ruled out),
  not be (excluded|ruled out), [needs] to be (excluded|ruled out), (should|must) be (excluded|ruled out|considered),
  suspected, possible, probable, likely, a (possibility|concern|consideration), vs, versus, favored, favoured, equivocal

past list long history: >-
  ever (had|been), history of, h/o, hx [of], pmh [of|x], pmhx [of], (past|medical) history, background of, b/g [of], bg of,
  (comorbidities|co morbidities) (include|included|including|were), history (includes|included|significant for|notable for|is significant for), previous (episode[s]|admission[s]) (of|for|with),
  previously (had|treated|treated for|admitted with|admitted for), (sequele|sequela|late effect[s]) of, recovered from, in remission (from|following|after), scar[s|ring] (from|of|at)
past near: previous, previously, prev, prior, past, old, former, remote, earlier, historic, historical
past after: history, hx, scar[s], sequela
# A time long ago, anywhere in the same part of the sentence.
long_ago: >-
  (year[s]|yr[s]|month[s]|decade[s]) (ago|earlier|previously|prior|before|back), last (year|summer|winter|spring|autumn),
  (in|last|during) [early|late|mid] (january|february|march|april|may|june|july|august|september|october|november|december|jan|feb|apr|aug|sep|sept|oct|nov|dec),
  in the past, at [the] age [of] #, as a child, in childhood, (previous|prior|last) admission
# Fever and sepsis are soon over.
days_ago: (week[s]|wk[s]) (ago|earlier|previously), last (week|month), initially
# An illness that began long ago may still be there.
began: >-
  since, developed, started, began, begun, appeared, noticed, onset, arose, sustained, first, presented, present for
now: >-
  current, currently, active, ongoing, new, newly, worsening, worse, still, persistent, persisting, persists, remains,
  today, this (morning|week|admission), recurrence of, recurred, reopened, re opened, broken down, residual, again,
  (for|x) [the] [past|last] (#|a|one|two|three|four|five|six|several|few|a few) (day[s]|d|week[s]|wk[s]|hour[s]|hr[s]),
  [for|x] # / (7|52), deteriorating, spreading, now
lasting: >-
  non healing, nonhealing, not healing, unhealed, since, (for|x) [the] [past|last] (#|a|one|two|three|six|several) (month[s]|mo),
  (day[s]|week[s]|wk[s]|month[s]|hour[s]|d|/ 7|/ 52|/ 12) (history|hx|h/o) [of], # (day[s]|week[s]) of

ended after: resolved, recovered, settled, cleared, cleared up, subsided, eradicated, in remission, gone
ended after of_wound: >-
  healed, [re] epithelialised, reepithelialised, (has|have|now|fully|completely|remains) closed, closed .
ended near: resolved, resolution of
ended near of_wound: healed, [complete] healing of
# Before "healed", these say that it has not.
partly: >-
  not, non, never, no, almost, nearly, near, partly, partially, partial, mostly, largely, incompletely, incomplete, poorly, virtually,
  practically, half, %, until, till, once, when, if, yet, will, would, should, be, hope, goal, aim, slow, slowly,
  delayed, poor, promote, aid, allow, failed, without, cannot, whether, ?, nor, barely, hardly
open: left open, open, granulating, granulation, granular, slough, sloughy, exudate, draining, oozing, packed, packing, vac, cm
clear: clear, clean, viable, negative, free, uninvolved, unremarkable
intact: intact, cdi, c/d / i, well (approximated|apposed|coapted), (was|were) [then|copiously|thoroughly] (closed|irrigated|flushed)

advice wide: >-
  if, unless, in case [of], in the event (of|that), should (he|she|you|they|there|the|any|it|this|symptoms|patient|pt),
  (return|rtc|call|come back|reattend|re attend|attend|contact us) [to] [the] [ed|er|clinic|office|us] [immediately|sooner|urgently] (for|with any|when),
  seek, (watch|watching|look out|monitor|monitoring|monitored|observe|vigilant|alert) [closely|daily|carefully] for,
  (look|check|inspect|examine) [your|his|her|their|the|both] [feet|foot|skin] [daily|every day|regularly] for,
  (educated|education|counseled|counselled|counseling|advised|advice|instructed|taught|informed|warned|reminded|leaflet|information) [patient|pt|him|her] [given|provided] (on|about|of|re|regarding|that),
  warned, (with|for) any, at the first sign, precautions [given|reviewed|discussed] (for|include|including), (return|er|ed) precautions [given], red flag[s], warning signs, safety (net|netted|netting), report any,
  (discussed|reviewed|explained|revised|reinforced|reiterated|covered|taught|went over) [the] [warning] (signs|symptoms|s/s|risk[s]|importance),
  risks [of|for], googled, worries you, risk[s] (include[s|d]|including|consented|quoted|outlined|such as|and benefits|of surgery|of the procedure|discussed|explained), complications (include|including|such as), (talked|spoke) about, (possible|potential) complications,
  not limited to, you (may|might|can|could), (advice|education|information|leaflet) [given|provided], asked about,
  know the signs, (signs|symptoms|things) to (look|watch), when to (seek|get|call|worry), low threshold, aware of [the] (signs|symptoms|risk[s]), knows (to|the),
  (worried|afraid|scared|anxious|fears) [that] (he|she|they) (will|might|may|could) (get|develop),
  topics [covered|discussed|included], (recognise|recognising|recognition of|identifying), read [online] about, (asks|asked) (whether|if),
  (<|>|≤|≥|below|under|less than) # [mmhg] (indicates|suggests|=|is consistent with|is diagnostic of|defines),
  (people|patients|those|anyone|adults) (with|who), defined as, (prn|as needed|as required) [for], (insensitive|sensitive|sensitivity|specific) (for|in|to)
# A general truth, which may also be of the illness before it.
advice wide after general: >-
  (can|may|could|might) (lead to|cause|result in|progress to|develop|occur|become|get|turn)
advice list long: >-
  risk[s] (of|for), risk factor[s] for, prevent, preventing, to (reduce|minimise), prevention of, avoid, prophylaxis (for|against|of),
  (screen|screening|screened|checked|inspected|examined|assessed) for [signs of], prone to, predisposed to, protect (against|from), fear of,
  afraid of, potential for, chance of, likelihood of, (vaccine|vaccination) against
advice after: >-
  risk, prevention, prophylaxis, screening, screen, education, precautions, leaflet, advice, protocol, pathway,
  (are|is a) (common|serious|leading|major),  not (assessed|examined|done|checked|tested|performed|recorded),
  unknown, prn, (may|can|might) (be|remain) [radiographically] occult, (may|might) not be (visible|apparent|seen|evident)
signs_of: (sign[s]|symptoms|s/s|risk[s]|features|possibility|complications) of
explained: discussed, explained, reviewed, taught, reinforced

relative wide: >-
  family (history|hx|h/o), fh, fhx, in your family, family member[s],
  $kin [also|who] (had|has|died|lost|suffered|suffers|developed|underwent|required|needed|with|is diabetic|was diabetic|:|-),
  $kin [who] (is|was) [currently|now|recently] (in [the|a] (hospital|hospice|icu|itu|intensive care|ward)|admitted|an inpatient|being treated|treated|recovering|diagnosed),
  $kins
relative after: >-
  in (his|her|the|their|a|) $kin, like (my|his|her) $kin
patient: patient, pt, he, she, himself, herself

# A new clause, which no cue reaches into.
stop: >-
  ;, but, however, although, though, whereas, except, apart from, aside from, other than, besides,
  presents, presenting, presented, p/w, pw, c/o, complains, complaining, attends, attended, admitted, readmitted,
  referred, bib, biba, here (for|with), comes in, came in, seen (today|for), now, on (exam|examination), o/e
# A new clause, which only a wide cue reaches into.
pause: >-
  there (is|are|was|were), and (the|a|an|has|is|was|he|she|his|her|there), who, which, while, so, then, despite, reports,
  reveals, revealed, shows, showed, found to have, positive for, endorses, -, just, only, therefore
pause reason: due to, because [of], secondary to, 2 / 2, d/t, owing to, given, in view of, in [the] setting of, as a result of
link reason: for
link: in, on, at, to, from, over, under, beneath, around, within, into, near, along, between, underlying, overlying, adjacent to, about, after, since, involving, affecting, across
link with: with, w /, complicated by, c/b
the: the, his, her, their, this, your
# After these a cue reaches on, whatever came between.
again: >-
  or, nor, /, to (suggest|indicate), (evidence|sign[s]|features) of, (consistent|compatible|in keeping) with, c/w,
  suggestive of, indicative of, suspicious for, concerning for, typical of, diagnostic of, such as, including, e . g .
or: or, nor
and: and, &
affirmed: present, +, +ve, positive, yes, is, are, has, have, looks, appears, measuring, measures, cm, mm, confirmed, large, deep
spread: (extending|extends|extended|spreading|spreads|spread|tracking|tracks|radiating|ascending|streaking) [up|proximally] (to|up|into|towards|above|past|beyond), up to
# Small words, which a near cue passes over.
small: >-
  a, an, the, any, of, to, on, in, at, be, been, being, is, are, was, were, has, have, had, as, this, that, it, his, her,
  appear[s], look[s], seem[s], feel[s], felt, thought, considered, clinically, currently, obviously, overtly, frankly, grossly,
  acutely, particularly, really, very, highly, most, also, still, now, all, both, fully, completely, entirely, well, remains, essentially,
  acute, chronic, active, open, diabetic, neuropathic, pressure, deep, early, underlying, frank, wet, dry, obvious, significant,
  (consistent|compatible|in keeping) with, c/w, suggestive of, suggest, indicative of, suspicious for, concerning for, typical of,
  represent, (evidence|sign[s]|features) of, test, testing, aspect, surface, area, region, tip, dorsal, dorsum, distal, proximal,
  did, does, do, to be, to have, posterior, or, /, since, therefore, strongly, today, yet, over, under

acute: acute, acutely, sudden, suddenly, abrupt, abruptly, hour[s], hr[s], this morning, overnight, newly, new, since [about] # (am|pm)
flaring: active, flare, reactivation, reactivated, early, evolving, progressive, stage (0|1|i)
quiet: >-
  chronic, known, stable, quiescent, inactive, consolidated, consolidation, burnt out, burned out, deformity, deformities,
  longstanding, long standing, established, unchanged, remodeled, remodelled, reconstruction, rocker bottom, in remission, fused
absent: >-
  absent, absence of, impalpable, unpalpable, nonpalpable, non (palpable|dopplerable|audible), nondopplerable, inaudible, undetectable,
  not [be] (palpable|felt|palpated|heard|audible|detected|detectable|found|dopplerable|obtainable|present|appreciated),
  (unable to|cannot|could not|not) (palpate|feel|find|detect|doppler|hear|locate|obtain), cannot be (felt|palpated|found|heard), no, nil, nor, without, 0, lost, loss of, -ve
lost: lost, loss of, no longer, newly
felt: palpable, present, intact, felt, bounding, biphasic, triphasic, monophasic, normal, strong, good, weak, diminished, +, +ve, equal, deficit
normal: >-
  normal, unremarkable, nad, negative (study|exam|examination|radiograph[s]), patent,
  no [acute|significant|focal] [bony|osseous|bone|radiographic] (abnormality|abnormalities|findings|pathology|process)
normal denied list: no [acute|significant|focal] [bony|osseous|bone|radiographic] (abnormality|abnormalities|findings|pathology|process)

# Whether an operation has been done.
done: >-
  (taken|went|brought) to [the] (or|operating room|theatre|theater), underwent, undergone, received, resulted in, led to, (was|were|been) done, performed, carried out, completed, treated (with|by), proceeded to, went on to, necessitated,
  required, pod, post (op|operative) day, day # (post|after|following), successful, successfully, amputated, revascularised, stented
treated: completed, finished, treated, treated (with|by)
lately: yesterday, on day #, this admission, (day[s]|hour[s]) ago, last night
done lately: (# / (7|52|12)|# (day[s]|week[s]|wk[s])) (post|after|s/p|out from|following)
done once: had, s/p, status post, post, following, after
planned: >-
  plan, planned, planning, scheduled, listed, booked, will, would, may, might, need[s], needing, require[s], consider, considering, considered,
  declined, declines, declining, refused, refuses, refusing, recommend[s|ed], offered, advised, awaiting, await, pending, proposed,
  candidate, consent, consented, discuss, discussed, discussion, option[s], unfit, unsuitable, tomorrow, prior to, before, preop, pre op,
  refer, referral, failed, unsuccessful, attempted, abandoned, cancelled, canceled, postponed, deferred, to undergo, to have, to be

ignore: >-
  (no|without|not|nil) [significant|much|any|interval|real] (change[s|d]|improvement|improving|improved|better|response|responding|progress|increase|decrease|worse) [in|of|to],
  previously (seen|noted|described|demonstrated), red flag sepsis, not only, no doubt, gram (negative|neg|-ve|positive|+ve), coagulase negative, negative pressure, non (weight|wt) bearing, non (compliant|adherent|tender|viable|blanching|insulin|pressure),
  (year[s]|yr[s]|y|month[s]) old, as (well|soon) as [possible], (when|where|if) possible, even if, as if, pain free, history of present, (high|moderate|low|at) risk (foot|feet),
  $kin [who] (has|had) (noticed|noted|reported|brought|called|found|seen|been|concerns),
  (with|by|per) [his|her|their] $kin (with|:|-),
  $kins (advice|request|concern|house|home|wedding)
