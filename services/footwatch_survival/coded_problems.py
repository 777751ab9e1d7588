"""The signs that diagnoses give. A code with no site counts where the record places it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from footwatch.chart.facts import Diagnosis, Encounter
from footwatch.chart.wounds import DAY
from footwatch_survival.limbs import Limbs
from footwatch_survival.signs import Sign, coded_sign, same_foot

# Each is (concept, wording, severity). With or without an ulcer:
_ALWAYS = (
    ("acute_limb_ischaemia", "acute limb ischaemia", 4),
    ("leg_graft_thrombosis", "blocked graft", 4),
    ("gangrene", "gangrene", 3),
)
# These codes may not say where. They count on a foot, or beside an ulcer or a foot infection.
_DEEP = (
    ("osteomyelitis", "bone infection", 2),
    ("foot_abscess", "foot abscess", 2),
    ("deep_infection", "deep infection", 3),
)
_ISCHAEMIA = (("rest_pain", "rest pain", 3), ("critical_ischaemia", "critical ischaemia", 3))
SKIN_INFECTIONS = ("lower_limb_cellulitis", "limb_cellulitis", "skin_infection")
CONCEPTS = {concept for concept, _, _ in (*_ALWAYS, *_DEEP, *_ISCHAEMIA)}.union(
    SKIN_INFECTIONS, ("foot_infection", "graft_thrombosis", "stump_wound", "leg_ulcer")
)
_SAME_VISIT = timedelta(days=3)
_NEW_BONE_INFECTION = timedelta(days=14)


def threats(limbs: Limbs, foot_signs: Sequence[Sign]) -> Iterator[Sign]:
    """`foot_signs` are the wounds and infections that a code with no site may belong to."""
    for rule in _ALWAYS:
        yield from (_sign(limbs, d, *rule) for d in limbs.standing(rule[0]))
    gangrene = limbs.standing("gangrene")
    for d in gangrene:
        # Gas in a foot that already had gangrene is a turn for the worse.
        others = (o for o in gangrene if "gas_gangrene" not in o.concepts)
        if "gas_gangrene" in d.concepts and any(_precedes(other, d) for other in others):
            yield replace(_sign(limbs, d, "gangrene", "gas gangrene", 0), name="gas_gangrene")
    sides = [sign.side for sign in foot_signs] + [d.site.side for d in gangrene]
    for rule in _DEEP:
        for d in limbs.standing(rule[0]):
            beside = any(same_foot(d.site.side, side) for side in sides)
            if not (beside or _is_of_the_limb(limbs, d)):
                continue
            sign = _sign(limbs, d, *rule)
            known = _known_from(limbs, d) if rule[0] == "osteomyelitis" else None
            if known is None or limbs.chart.now < known:
                yield replace(sign, until=known or sign.until)
    for d in limbs.standing("graft_thrombosis"):
        if "leg_graft_thrombosis" not in d.concepts and _is_a_legs_graft(limbs, d):
            yield _sign(limbs, d, "graft_thrombosis", "blocked graft", 4)


def foot_infections(limbs: Limbs, ulcers: Sequence[Sign]) -> Iterator[Sign]:
    """ICD-10 files cellulitis of the foot under the leg, or under the skin of no part at all."""
    for concept in ("foot_infection", *SKIN_INFECTIONS):
        for d in limbs.standing(concept):
            # Beside a charted ulcer, it is part of that wound's own examination.
            unplaced = d.site.on_foot is None and (
                any(u.possible and same_foot(u.side, d.site.side) for u in ulcers)
                or _is_put_down_to_diabetes(limbs, d)
            )
            if concept == "foot_infection" or d.site.on_foot or unplaced:
                yield replace(_sign(limbs, d, concept, "foot infection", 1), name="foot_infection")


def treated_bone_infections(limbs: Limbs) -> Iterator[Sign]:
    for d in limbs.standing("osteomyelitis"):
        if (known := _known_from(limbs, d)) and known <= limbs.chart.now:
            yield _sign(limbs, d, "osteomyelitis", "bone infection under treatment", 1)


def ischaemia(limbs: Limbs) -> Iterator[Sign]:
    return (_sign(limbs, d, *rule) for rule in _ISCHAEMIA for d in limbs.standing(rule[0]))


def lesser(limbs: Limbs) -> Iterator[Sign]:
    for d in limbs.standing("stump_wound"):
        yield _sign(limbs, d, "stump_wound", "open stump", 2)


def _sign(limbs: Limbs, diagnosis: Diagnosis, concept: str, text: str, severity: int) -> Sign:
    until = limbs.stands_until(diagnosis, concept)
    return coded_sign(limbs.chart, diagnosis, concept, text, severity, until)


def _known_from(limbs: Limbs, infection: Diagnosis) -> datetime | None:
    """When a bone infection of the foot that is being treated stops being an emergency."""
    chart, site = limbs.chart, infection.site
    if not site.on_foot or not (drugs := chart.treatments("antibiotic")):
        return None
    coded = [d.time for d in limbs.standing("osteomyelitis") if d.time and d.site.could_be(site)]
    # A new admission or emergency visit for it shows that the treatment is not enough.
    acute = [v.time for v in chart.facts(Encounter) if v.setting != "other" and v.time]
    again = [time for time in acute if any(abs(time - at) <= _SAME_VISIT for at in coded)]
    if not coded or not any(drug.time and drug.time >= min(coded) - DAY for drug in drugs):
        return None
    return chart.window_end(max([min(coded), *again]), _NEW_BONE_INFECTION)


def _precedes(one: Diagnosis, other: Diagnosis) -> bool:
    earlier = bool(one.time and other.time and one.time <= other.time)
    return earlier and same_foot(one.site.side, other.site.side)


def _is_of_the_limb(limbs: Limbs, diagnosis: Diagnosis) -> bool:
    if diagnosis.site.on_foot or "foot_joint_infection" in diagnosis.concepts:
        return True
    spreading = not diagnosis.concepts.isdisjoint(("necrotising_infection", "gas"))
    return spreading and (diagnosis.site.on_leg or bool(limbs.standing("lower_limb_cellulitis")))


def _is_put_down_to_diabetes(limbs: Limbs, infection: Diagnosis) -> bool:
    """Coders in the US mark a diabetic foot infection as a skin complication of diabetes."""
    return any(
        d.time and infection.time and abs(d.time - infection.time) <= _SAME_VISIT
        for d in limbs.chart.diagnoses("diabetic_skin_complication")
    )


def _is_a_legs_graft(limbs: Limbs, thrombosis: Diagnosis) -> bool:
    """The code is the same for a leg's bypass, a dialysis graft and a catheter."""
    chart = limbs.chart
    if thrombosis.site.on_leg or thrombosis.site.on_foot:
        return True
    grafted = chart.treatments("revascularisation") or chart.diagnoses("past_revascularisation")
    return bool(grafted) and not limbs.feet.dialysis
