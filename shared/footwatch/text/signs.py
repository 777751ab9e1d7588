"""Illnesses that a text describes and does not name, such as a black toe or a cold, white foot."""

from collections.abc import Iterator
from dataclasses import replace

from footwatch.chart.facts import BodySite
from footwatch.chart.limb_signs import INFLAMED, STARVED, is_inflamed, is_starved
from footwatch.text.assertion import bounds, tags_around
from footwatch.text.mentions import INFECTIONS, Mention, Status
from footwatch.text.numbers import PERFUSION, perfusion
from footwatch.text.words import word_at

_WOUND_BED = {"base", "bed", "slough", "sloughy", "tissue", "eschar", "%", "edges", "edge", "nail"}
_REACHING = {"tracking", "tracks", "along", "exposed", "visible", "see", "expressed", "involving"}
_OF_A_JOINT = {"joint", "rom", "knee", "knees", "hip"}
_PULSE_REACH = 10


def described(mentions: list[Mention], of_bone: bool = False) -> list[Mention]:
    """What the signs among these add up to. `of_bone` is for a report on a sample of bone."""
    current = {m.concept for m in mentions if m.current and m.site.on_foot is not False}
    named = bool(current & (INFECTIONS | {"wound"}))
    # A wound that the text names needs no second mention from its bed.
    beds = [] if named else [_as("wound", m) for m in mentions if _is_wound_bed(m)]
    wounded = named or bool(beds)
    vascular = any(m.sentence.has("peripheral_artery_disease", "ischemic") for m in mentions)
    found = beds + [one for m in mentions for one in _alone(m, wounded, vascular, of_bone)]
    if any(m.concept == "black" and m.sentence.has("stain") for m in mentions):
        found = [one for one in found if "black" not in one.term.tags]
    signs = [m for m in (*mentions, *found) if m.current and m.concept in INFLAMED | STARVED]
    return found + list(_together(sorted(signs, key=lambda sign: sign.position)))


def _as(concept: str, sign: Mention, sure: bool = True) -> Mention:
    status = Status.SUSPECTED if sign.current and not sure else sign.status
    term = sign.term._replace(tags=sign.term.tags - {"placed", "vague"})
    return replace(sign, concept=concept, status=status, term=term)


def _alone(sign: Mention, wounded: bool, vascular: bool, of_bone: bool) -> Iterator[Mention]:
    sentence, site = sign.sentence, sign.site
    on_leg = bool(site.on_foot or site.on_leg)
    explained = sentence.has("other_cause")
    match sign.concept:
        case test if test in PERFUSION and (sign.current or sign.status is Status.DENIED):
            yield from perfusion(sign)
        case "black" if _is_dead_part(sign) and not explained:
            patch = word_at(sentence.words, sign.term.end) in {"area", "areas", "patch", "spot"}
            concept = "wound" if patch and "toe" not in site.regions else "gangrene"
            yield _as(concept, sign, sure=not patch)
        case "blister" if site.on_foot and sentence.has("burst"):
            if "denied" not in sentence.tags(sign.term.end):
                yield _as("wound", sign)
        case "black" if site.on_foot and sign.beside and "necro" in sentence.words[sign.term.start]:
            yield _as("wound", sign)
        case "pulseless" if on_leg and sign.placed:
            yield _as("absent_pulse", sign)
        case "pulse" if sign.status in (Status.PRESENT, Status.DENIED) and _is_absent(sign):
            if "of_foot" in sign.term.tags:
                site = site if site.on_foot else BodySite(site.side, True, both=site.both)
            if site.on_foot or site.on_leg:
                foot = BodySite(site.side, site.on_foot, on_leg=site.on_leg, both=site.both)
                absent = replace(sign, concept="absent_pulse", status=Status.PRESENT, site=foot)
                yield absent
                if "lost" in tags_around(sign):
                    yield _as("critical_ischaemia", absent, sure=False)
        case "ischemic" if on_leg and _is_ischaemic_leg(sign, wounded):
            acute = "acute" in sentence.tags(max(sign.term.start - 4, 0), sign.term.start)
            yield _as("acute_limb_ischaemia" if acute else "critical_ischaemia", sign)
        case "occluded" if on_leg and not explained and _is_acute_occlusion(sign):
            sure = "acute" in sentence.tags() or "clotted" in sign.term.tags
            yield _as("acute_limb_ischaemia", sign, sure)
        case "ominous" if on_leg and sign.current and wounded:
            yield _as("necrotising_infection", sign, sure=False)
        case "deep_tissue" if site.on_foot and sign.current and _is_reached(sign):
            yield _as("deep_infection", sign)
        case "collapse" if "midfoot" in site.regions and sign.current and _is_new(sign):
            yield _as("charcot", sign, sure=False)
        case "night_pain" if on_leg and sign.placed and (vascular or _hangs_leg(sign)):
            foot = next((p.site for p in sentence.places if p.site.on_foot), site)
            if "pain" in sentence.words:
                yield replace(_as("rest_pain", sign), site=foot.refined(BodySite(site.side)))
        case "crepitus" if on_leg and wounded and _OF_A_JOINT.isdisjoint(sentence.words):
            yield _as("gas", sign) if site.on_foot else _as("necrotising_infection", sign, False)
        case "bone_loss" if site.on_foot and not explained and not sentence.has("charcot"):
            if wounded or "hedged" not in sign.term.tags:
                yield _as("osteomyelitis", sign, sure=wounded)
        case "bone_sample" if site.on_foot and _grew(sign):
            yield _as("osteomyelitis", sign)
        case "growth" if of_bone and site.on_foot and "denied" not in sentence.tags():
            yield _as("osteomyelitis", sign, sure=False)
        case "healed" if sign.status is Status.ENDED and not explained:
            if not sentence.has("wound", "surgery", "amputation", "stump", "charcot", *INFECTIONS):
                yield _as("wound", sign)


def _is_wound_bed(sign: Mention) -> bool:
    placed = sign.concept == "wound_bed" and sign.current and sign.placed and sign.site.on_foot
    return bool(placed) and not sign.sentence.has("other_cause", "surgery")


def _is_dead_part(sign: Mention) -> bool:
    """ "Black toe" and "necrosis of the forefoot", but not a wound's necrotic bed."""
    sentence, term = sign.sentence, sign.term
    if not sign.site.on_foot or sentence.has("stump"):
        return False
    start, end = bounds(sentence, term)
    around = sentence.words[max(start, term.start - 3) : min(end, term.end + 3)]
    # "Black to the base" says how far it goes.
    if _WOUND_BED & {*around} - ({"base"} if {"to", "from"} & {*around} else set()):
        return False
    wounds = [t for t in sentence.terms if "wound" in t.tags]
    for place in sentence.places:
        if not place.site.on_foot or "nail" in place.tags:
            continue
        first, last = (
            (term.end, place.start) if place.start >= term.end else (place.end, term.start)
        )
        # "Necrotic heel ulcer" and "toe ulcer is necrotic" describe the ulcer.
        of_wound = any(first <= t.start < last or t.start == place.end for t in wounds)
        if last - first <= 7 and not of_wound and not sentence.tags(first, last) & {"denied"}:
            return "heel" not in place.tags or sentence.words[term.start].startswith("black")
    return not sentence.places and not wounds and "toe" in sign.site.regions and _is_turning(sign)


def _is_turning(sign: Mention) -> bool:
    before = sign.sentence.words[max(sign.term.start - 3, 0) : sign.term.start]
    return bool({"turned", "turning", "gone", "going", "now", "is", "tip", ":"} & {*before})


def _is_absent(pulse: Mention) -> bool:
    sentence, term = pulse.sentence, pulse.term
    if "of_foot" not in term.tags and not pulse.placed and not pulse.site.on_foot:
        return False
    if {"femoral", "radial", "carotid"} & {*sentence.words[max(term.start - 1, 0) : term.start]}:
        return False
    start, end = bounds(sentence, term, frozenset({"comma", "stop"}))
    said = [cue for cue in sentence.cues if cue.tags & {"absent", "felt"}]
    before = [cue for cue in said if max(start, term.start - 6) <= cue.start < term.start]
    after = [cue for cue in said if term.end <= cue.start < min(end, term.end + _PULSE_REACH)]
    if after and sentence.words[after[0].start] in {"no", "nil", "without", "nor"}:
        after = after if word_at(sentence.words, after[0].end) in {"", ".", "signal"} else []
    # "No pulses palpable" denies what follows them.
    if after and not (before and after[0].start == term.end):
        return "absent" in after[0].tags
    if after and "absent" in after[0].tags:
        return True
    denials = [cue for cue in before if "absent" in cue.tags]
    others = [t for t in sentence.terms if denials and denials[0].end <= t.start < term.start]
    return bool(denials) and all("pulse" in other.tags for other in others)


def _is_ischaemic_leg(sign: Mention, wounded: bool) -> bool:
    """Whether it is said of the foot that the text is about, and not of another part."""
    if sign.beside and sign.placed:
        return True
    others = any(place.site.on_foot is False for place in sign.sentence.places)
    return not others and (sign.placed or (wounded and bool(sign.site.on_foot)))


def _is_acute_occlusion(sign: Mention) -> bool:
    sentence = sign.sentence
    graft = sentence.has("graft", "revascularisation")
    if "quiet" in tags_around(sign) or not (graft or sentence.has("artery")):
        return False
    # An artery closes slowly, but a graft fails at once.
    return "acute" in sentence.tags() or (graft and sentence.tags().isdisjoint(("quiet", "past")))


def _is_new(sign: Mention) -> bool:
    tags = sign.sentence.tags()
    return not tags.isdisjoint(("acute", "flaring")) and tags.isdisjoint(("quiet", "denied"))


def _is_reached(tissue: Mention) -> bool:
    """Whether pus or an infection is said to be in it, or it lies open in an infected wound."""
    sentence = tissue.sentence
    if not sentence.tags().isdisjoint(("denied", "intact", "suspected", "past")):
        return False
    return sentence.has("foot_infection") and not _REACHING.isdisjoint(sentence.words)


def _hangs_leg(sign: Mention) -> bool:
    return any(word.startswith(("hang", "dangl")) for word in sign.sentence.words)


def _grew(sample: Mention) -> bool:
    sentence = sample.sentence
    return sentence.has("growth") and "denied" not in sentence.tags(sample.term.end)


def _together(signs: list[Mention]) -> Iterator[Mention]:
    """Signs count together when they are of one leg, in one sentence or the two before it."""
    latest: dict[str | None, dict[str, Mention]] = {}
    for sign in signs:
        site = sign.site
        if site.both or not (site.on_foot or site.on_leg):
            continue
        if sign.concept in INFLAMED and not site.on_foot:
            continue
        seen = latest.setdefault(site.side, {})
        seen[sign.concept] = sign
        near = {c: m for c, m in seen.items() if sign.sentence.number - m.sentence.number <= 2}
        sure = all(m.status is Status.PRESENT for m in near.values())
        if sign.concept in INFLAMED:
            if is_inflamed(near.keys()):
                yield _as("hot_swollen_foot", sign, sure)
        elif (certain := _is_starved(near)) is not None:
            feet = [m for c, m in near.items() if c in STARVED and m.site.on_foot]
            yield _as("acute_limb_ischaemia", (feet or [sign])[-1], sure and certain)


def _is_starved(near: dict[str, Mention]) -> bool | None:
    """As `is_starved`, in the light of what the sentences say of the signs' age."""
    signs = near.keys() & STARVED
    cardinal = signs - {"painful", "numb"}
    sudden = any("acute" in near[sign].sentence.tags() for sign in signs)
    if not any(sign.placed for sign in near.values()):
        return None
    if any("quiet" in near[sign].sentence.tags() for sign in cardinal) and not sudden:
        return None
    if (sure := is_starved(signs, sudden)) is not None:
        return sure
    cold = near.get("cold")
    words = cold.sentence.words if cold else []
    if cold and cold.site.side and cold.placed and len(words) <= 4 and ":" not in words:
        return False  # a triage complaint: "cold left foot"
    return None
