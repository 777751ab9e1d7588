"""Reads a record's diagnoses, measurements and amputations in order of time, to find its wounds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from footwatch.chart.facts import Decision, Diagnosis, Encounter, Treatment
from footwatch.chart.statements import Stated, first_written
from footwatch.chart.wound_history.amputations import add_amputation
from footwatch.chart.wound_history.decisions import Decided
from footwatch.chart.wound_history.diagnoses import (
    add_diagnosis,
    is_entry,
    resolve_diagnosis,
    start_of,
)
from footwatch.chart.wound_history.endings import end_wound
from footwatch.chart.wound_history.healing import add_healing
from footwatch.chart.wound_history.index import WoundIndex
from footwatch.chart.wound_history.joins import join_wounds
from footwatch.chart.wound_history.measurements import CHECK_HEALING, add_sighting
from footwatch.chart.wound_history.sightings import Sighting, without_false_zeros
from footwatch.chart.wounds import SAME_ONSET, Wound

_UNDATED = datetime(1800, 1, 1, tzinfo=UTC)
_NEXT = timedelta(microseconds=1)
_NO_WOUND = "the wound that a clinician decided on is no longer on the record"

# Its time, its rank among the steps of that time, and what it does.
Step = tuple[datetime, tuple[object, ...], Callable[[], None]]


@dataclass
class WoundHistory:
    wounds: list[Wound] = field(default_factory=list)
    # The (resource, reason) of each measurement that a person must assign.
    unassigned: list[tuple[str, str]] = field(default_factory=list)
    # Codes for an ulcer that had healed, which may have been copied forward.
    recoded: list[Diagnosis] = field(default_factory=list)
    # What a clinician has said never was an ulcer.
    rejected: list[Wound] = field(default_factory=list)
    # The sightings among `unassigned` that fit no wound or several.
    homeless: list[Sighting] = field(default_factory=list)
    # By a diagnosis's key or a sighting's resource, its wound. None if it was said to have none.
    holder: dict[str, Wound | None] = field(default_factory=dict)


def find_wounds(
    diagnoses: Sequence[Diagnosis],
    sightings: Sequence[Sighting],
    amputations: Iterable[Treatment],
    words: Stated,
    visits: Sequence[Encounter],
    decisions: Sequence[Decision] = (),
) -> WoundHistory:
    decided = Decided(decisions, diagnoses, sightings)
    diagnoses = decided.diagnoses
    sightings, false_zeros = without_false_zeros(decided.sightings(sightings))
    index = WoundIndex(sightings, diagnoses, words, visits, decided)
    reason = f"its size of 0 stands beside signs of an open wound; {CHECK_HEALING}"
    index.unassigned += [(resource, reason) for resource in false_zeros]
    steps: list[Step] = []
    # When each piece of evidence is read. What a clinician tied to it has to wait until then.
    read_at = {sighting.resource: sighting.time for sighting in sightings}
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
        step = read_at[diagnosis.key] = day - SAME_ONSET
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
        tied = () if sighting.resource in decided.split else decided.ties.get(sighting.resource, ())
        wait = next((read_at[key] + _NEXT for key in tied if key in read_at), sighting.time)
        read_at[sighting.resource] = step = max(sighting.time, wait)
        steps.append((step, (1, not sighting.says_open, sighting.resource), apply))
    for healing in index.healings:
        if healing.time and healing.time == first_written(healing):
            steps.append((healing.time, (4, healing.key), partial(add_healing, index, healing)))
    steps += _decided_steps(index, read_at)
    for *_, run in sorted(steps, key=lambda step: step[:2]):
        run()
    return _history(index)


def _decided_steps(index: WoundIndex, read_at: dict[str, datetime]) -> Iterator[Step]:
    """A decision is tried as each piece of its evidence is read. Trying it twice does no more."""
    for join in index.decided.joins:
        for time in {read_at[key] for key in (*join.wound, *join.others) if key in read_at}:
            yield time, (5, join.made, join.resource), partial(join_wounds, index, join)
    for ending in index.decided.endings:
        since = ending.time or ending.made
        for time in {max(since, read_at[key]) for key in ending.wound if key in read_at}:
            yield time, (6, ending.made, ending.resource), partial(end_wound, index, ending)


def _history(index: WoundIndex) -> WoundHistory:
    history = WoundHistory([], index.unassigned, index.recoded, homeless=index.homeless)
    history.holder = {**dict.fromkeys(index.decided.of_no_wound), **index.holder}
    for wound in sorted(index.wounds, key=lambda wound: (wound.began or _UNDATED, wound.id)):
        (history.rejected if wound.rejected else history.wounds).append(wound)
        if wound.rejected and wound.predecessor:
            wound.predecessor.successor = None
        if wound.joined or index.decided.ties:
            wound.values.sort(key=lambda value: value.time)
            wound.diagnoses.sort(key=lambda diagnosis: start_of(diagnosis) or _UNDATED)
    used = {each for wound in index.with_endings for each in (*wound.endings, *wound.overruled)}
    history.unassigned += [(e.resource, _NO_WOUND) for e in index.decided.endings if e not in used]
    return history
