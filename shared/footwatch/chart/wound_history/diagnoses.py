"""Whether a diagnosis begins a wound, joins one or closes one."""

from bisect import insort
from collections.abc import Iterable
from datetime import datetime

from footwatch.chart.facts import BodySite, Diagnosis
from footwatch.chart.problems import OF_A_STUMP
from footwatch.chart.wound_history.endings import comes_after, repeats_ended
from footwatch.chart.wound_history.healing import is_copy
from footwatch.chart.wound_history.index import WoundIndex, any_near
from footwatch.chart.wound_history.measurements import is_recent
from footwatch.chart.wounds import DAY, SAME_ONSET, VISIT_GAP, Wound


def add_diagnosis(index: WoundIndex, diagnosis: Diagnosis, step: datetime) -> None:
    site, start = diagnosis.site, start_of(diagnosis)
    for sighting in index.tied.get(diagnosis.resource, ()):
        site = site.refined(sighting.site)
    own, as_entry = index.measured_on(diagnosis), is_entry(diagnosis)
    added = diagnosis.key in index.decided.added
    here = _decided(index, diagnosis, site) or [
        wound
        for wound in _candidates(index, diagnosis, step)
        if wound.site.could_be(site) and _may_be(diagnosis, own, wound)
        if not (wound.bars(diagnosis.key) or (added and wound.place))
        if not comes_after(index, diagnosis, wound)
    ]
    matches = [wound for wound in here if wound.ongoing_at(start)] or here
    if not (matches or own or added) and repeats_ended(index, diagnosis):
        return
    if len(matches) > 1 and not (own or added):
        # The diagnosis could be of any of these wounds. Each stays current, and none takes the
        # diagnosis's site or depth.
        for wound in matches:
            index.add_evidence(wound, diagnosis.time if wound.open else None)
        return
    if not (matches or own or as_entry) and is_copy(index, diagnosis):
        return
    wound = matches[0] if len(matches) == 1 else index.begin(diagnosis.key, site)
    index.assign(diagnosis.key, wound)
    index.hold(diagnosis.key, wound)
    if not matches:
        wound.stump |= bool(diagnosis.concepts & OF_A_STUMP) or _follows_amputation(
            index, diagnosis
        )
    wound.diagnoses.append(diagnosis)
    wound.site = wound.site.refined(site)
    index.add_evidence(wound, start, diagnosis.time)
    for time in own:
        insort(wound.tied_times, time)
    if as_entry:
        # The EHR will give a wound that was added here an entry of its own, with another onset.
        if not added:
            wound.has_entry = True
            index.without_entry.pop(wound, None)
        if diagnosis.active:
            wound.active_entries.append(diagnosis)
        if diagnosis.active and diagnosis.listed:
            index.unlisted.pop(wound, None)
    if len(matches) != 1:
        index.replace_silent(wound, start)
    if not diagnosis.active:
        if not (diagnosis.ended and is_entry(diagnosis)) and _closes(diagnosis, wound):
            wound.resolved_by = diagnosis
    elif wound.resolved_by and (is_entry(diagnosis) or not is_entry(wound.resolved_by)):
        wound.resolved_by = None


def resolve_diagnosis(index: WoundIndex, diagnosis: Diagnosis) -> None:
    wound = index.by_resource.get(diagnosis.key)
    if wound and not wound.certain_end and _closes(diagnosis, wound):
        wound.closed = diagnosis.ended


def start_of(diagnosis: Diagnosis) -> datetime | None:
    """An old wound may be recorded today, with only the date on which it healed."""
    if diagnosis.onset or not (diagnosis.time and diagnosis.ended):
        return diagnosis.onset or diagnosis.time
    return min(diagnosis.time, diagnosis.ended)


def is_entry(diagnosis: Diagnosis) -> bool:
    """Whether it stands for one particular wound, unlike a visit's code for any wound."""
    if diagnosis.listed or diagnosis.per_encounter:
        return diagnosis.listed
    return diagnosis.encounter is None and bool(diagnosis.onset or diagnosis.ended)


def _decided(index: WoundIndex, diagnosis: Diagnosis, site: BodySite) -> list[Wound]:
    """The wound that a clinician put it with, or that it was part of when they ended that."""
    if wound := index.decided_wound(diagnosis.key, site):
        return [wound]
    ended = (index.holding(e.wound) for e in index.decided.endings_of.get(diagnosis.key, ()))
    return [w for w in ended if w and w.site.could_be(site) and not w.bars(diagnosis.key)][:1]


def _follows_amputation(index: WoundIndex, diagnosis: Diagnosis) -> bool:
    """Whether it is the care of the wound that a recent amputation left."""
    return "wound_seen" in diagnosis.concepts and any(
        cut.site.could_be(diagnosis.site) and diagnosis.time and is_recent(cut, diagnosis.time)
        for cut in index.operations
    )


def _candidates(index: WoundIndex, diagnosis: Diagnosis, step: datetime) -> Iterable[Wound]:
    start = start_of(diagnosis)
    if start is None:
        return index.live
    # A listed or measured entry joins a wound with another entry only if both began together.
    apart = is_entry(diagnosis) and (diagnosis.listed or diagnosis.resource in index.tied)
    found = dict(index.prune(index.without_entry if apart else index.live, step))
    day, reach = start.toordinal(), SAME_ONSET.days + 1
    for onset in range(day - reach, day + reach + 1):
        found |= index.by_onset.get(onset, {})
    return found


def _may_be(diagnosis: Diagnosis, own: list[datetime], wound: Wound) -> bool:
    """`own` is when the measurements that name the diagnosis were taken, in order."""
    theirs, as_entry = wound.tied_times, is_entry(diagnosis)
    if wound.open and "wound_seen" in diagnosis.concepts:
        return True
    if wound.amputated and diagnosis.concepts & OF_A_STUMP:
        return False
    if own and theirs:
        # Each has measurements of its own, so only a later visit's code can be the same wound.
        per_visit = not as_entry and (diagnosis.per_encounter or diagnosis.encounter)
        if not per_visit or own[0] < theirs[-1] + DAY:
            return False
    start, began = start_of(diagnosis), wound.began
    if start and began and abs(start - began) <= SAME_ONSET:
        return True
    if not as_entry:
        if wound.ongoing_at(start) or wound.just_ended(start):
            return True
        return bool(start and wound.open and any_near(theirs, start, VISIT_GAP))
    if not (wound.open and wound.seen_within(VISIT_GAP, start)) or wound.stump:
        return False
    if not wound.has_entry:
        return True
    # Some systems write a fresh entry at each visit, with that day as its onset.
    return not diagnosis.listed and not own and wound.site.refined(diagnosis.site) == wound.site


def _closes(resolved: Diagnosis, wound: Wound) -> bool:
    """Whether a resolved diagnosis closes its wound, though others of it may still be active."""
    # The EHR's entry for one of two joined wounds may be closed only because it is a duplicate.
    if wound.joined and wound.active_entries:
        return False
    start = start_of(resolved)
    return not any(
        not is_entry(resolved) or not start or (start_of(entry) or start) >= start - SAME_ONSET
        for entry in wound.active_entries
    )
