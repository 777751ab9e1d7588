"""What a record implies about wounds, beyond what each of its codes says alone."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from msgspec.structs import replace

from footwatch.chart.facts import BodySite, Diagnosis, Treatment
from footwatch.chart.problems import OF_A_STUMP

WOUND_CARE = ("debridement", "wound_care")
_ON_A_FOOT = BodySite(on_foot=True)
# What words call a thing, or what it is a kind of.
_IMPLIES = {
    "exposed_bone": {"wound", "ulcer_to_bone"},
    "gas": {"deep_infection"},
    "necrotising_infection": {"deep_infection"},
    "stump_wound": {"wound"},
    "stump_infection": {"foot_infection"},
    "stump_necrosis": {"wound", "gangrene"},
}
_REWRITTEN = frozenset({*_IMPLIES, "leg_ulcer"})
_OF_A_DIABETIC_FOOT = {"diabetic_circulation", "neuropathy", "peripheral_artery_disease"}
_SAME_ULCER = timedelta(days=180)


def with_implications(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    return [d if d.concepts.isdisjoint(_REWRITTEN) else _widened(d, diagnoses) for d in diagnoses]


def wounds_treated(care: Sequence[Treatment]) -> Iterator[Diagnosis]:
    """Only a wound is debrided or dressed, so each such treatment of a foot stands for one."""
    for done in care:
        if done.site.on_foot and done.time:
            yield Diagnosis(
                source=done.source,
                resource=done.resource,
                subject=done.subject,
                time=done.time,
                encounter=done.encounter,
                authors=done.authors,
                concepts=frozenset({"wound", "wound_seen"}),
                site=done.site,
                per_encounter=True,
                part=len(done.statements),
            )


def is_unplaced_ulcer(diagnosis: Diagnosis, others: Sequence[Diagnosis]) -> bool:
    """An ulcer of the lower limb that nothing on the record puts above the foot."""
    if "leg_ulcer" not in diagnosis.concepts or diagnosis.site.on_foot is not None:
        return False
    return not any(
        ("venous_ulcer" in other.concepts or ("wound" in other.concepts and other.site.on_leg))
        and other.active
        and not (diagnosis.time and other.time and abs(diagnosis.time - other.time) > _SAME_ULCER)
        for other in others
    )


def _widened(diagnosis: Diagnosis, others: list[Diagnosis]) -> Diagnosis:
    concepts, site = diagnosis.concepts, diagnosis.site
    if concepts & OF_A_STUMP:
        if site.on_foot is False and not site.on_leg:
            return diagnosis
        site = replace(site, on_foot=True)
    # WHO's ICD-10 has no code for a foot ulcer. Coders give a leg's, beside the diabetes' own.
    elif is_unplaced_ulcer(diagnosis, others) and any(
        other.concepts & _OF_A_DIABETIC_FOOT for other in others
    ):
        site = site.refined(_ON_A_FOOT)
    implied = concepts.union(*(_IMPLIES.get(concept, ()) for concept in concepts))
    return replace(diagnosis, concepts=implied, site=site)
