"""Reads a record's diagnoses, measurements and amputations in order of time, to find its wounds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from footwatch.chart.facts import Diagnosis, Encounter, Treatment
from footwatch.chart.statements import Stated, first_written
from footwatch.chart.wound_history.amputations import add_amputation
from footwatch.chart.wound_history.diagnoses import (
    add_diagnosis,
    is_entry,
    resolve_diagnosis,
    start_of,
)
from footwatch.chart.wound_history.healing import add_healing
from footwatch.chart.wound_history.index import WoundIndex
from footwatch.chart.wound_history.measurements import CHECK_HEALING, add_sighting
from footwatch.chart.wound_history.sightings import Sighting, without_false_zeros
from footwatch.chart.wounds import SAME_ONSET, Wound

_UNDATED = datetime(1800, 1, 1, tzinfo=UTC)


@dataclass
class WoundHistory:
    wounds: list[Wound] = field(default_factory=list)
    # The (resource, reason) of each measurement that a person must assign.
    unassigned: list[tuple[str, str]] = field(default_factory=list)
    # Codes for an ulcer that had healed, which may have been copied forward.
    recoded: list[Diagnosis] = field(default_factory=list)


def find_wounds(
    diagnoses: Sequence[Diagnosis],
    sightings: Sequence[Sighting],
    amputations: Iterable[Treatment],
    words: Stated,
    visits: Sequence[Encounter],
) -> WoundHistory:
    sightings, false_zeros = without_false_zeros(sightings)
    index = WoundIndex(sightings, diagnoses, words, visits)
    reason = f"its size of 0 stands beside signs of an open wound; {CHECK_HEALING}"
    index.unassigned += [(resource, reason) for resource in false_zeros]
    # Each step has its time, its rank among the steps of that time, and what it does.
    steps: list[tuple[datetime, tuple[object, ...], Callable[[], None]]] = []
    for diagnosis in filter(index.is_about_a_foot, diagnoses):
        # A wound is often measured a day or two before it is coded. Of one day's diagnoses, the
        # surest and most exact go first, so that a vague one never joins two wounds.
        first = min([start_of(diagnosis) or _UNDATED, *index.measured_on(diagnosis)])
        day = first.replace(hour=0, minute=0, second=0, microsecond=0)
        vague = (
            diagnosis.resource not in index.tied,
            not is_entry(diagnosis),
            not diagnosis.site.side,
            not diagnosis.site.regions,
        )
        step = day - SAME_ONSET
        apply = partial(add_diagnosis, index, diagnosis, step)
        steps.append((step, (0, *vague, diagnosis.key), apply))
        if diagnosis.ended and is_entry(diagnosis):
            apply = partial(resolve_diagnosis, index, diagnosis)
            steps.append((max(diagnosis.ended, day), (3, diagnosis.resource), apply))
    for amputation in amputations:
        if amputation.time:
            apply = partial(add_amputation, index, amputation)
            steps.append((amputation.time, (2, amputation.resource), apply))
    for sighting in sightings:
        apply = partial(add_sighting, index, sighting)
        steps.append((sighting.time, (1, not sighting.says_open, sighting.resource), apply))
    for healing in index.healings:
        if healing.time and healing.time == first_written(healing):
            steps.append((healing.time, (4, healing.key), partial(add_healing, index, healing)))
    for *_, run in sorted(steps, key=lambda step: step[:2]):
        run()
    index.wounds.sort(key=lambda wound: (wound.began or _UNDATED, wound.id))
    return WoundHistory(index.wounds, index.unassigned, index.recoded)
