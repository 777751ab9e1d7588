"""Foot wounds: which diagnoses are one wound, and which measurements belong to it.

The record is read in order of time, as a clinician would read it. Each `Wound` is one episode: a
recurrence is another wound, and so is the stump that an amputation leaves.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from footwatch.chart.facts import BodySite, Diagnosis, Treatment
from footwatch.chart.values import Measured

# Two diagnoses that began this close together, at one site, are one wound coded twice.
SAME_ONSET = timedelta(days=3)
# A wound that opens again this soon had not healed, and codes lag this far behind a closure.
CONFIRMATION = timedelta(days=14)
# Evidence no further apart than this comes from one run of visits.
VISIT_GAP = timedelta(days=35)
# A wound unheard of for this long is over, and the next mention begins a new episode.
EPISODE_GAP = timedelta(days=180)

_DAY = timedelta(days=1)  # an end or an operation may be a date, with no hour
_UNDATED = datetime(1800, 1, 1, tzinfo=UTC)
_SIZES = ("wound_area", "wound_length", "wound_width")


@dataclass(frozen=True)
class Sighting:
    """The wound measures of one Observation, or of one outline in a photo."""

    resource: str
    time: datetime
    site: BodySite
    focus: str | None
    values: Sequence[Measured]
    from_photo: bool = False

    @property
    def says_healed(self) -> bool:
        """Only a clinician can say so."""
        return not self.from_photo and any(
            v.answer == "healed" or (v.measure in _SIZES and v.value == 0 and v.bound != ">")
            for v in self.values
        )

    @property
    def says_open(self) -> bool:
        if self.from_photo or self.says_healed:
            return False
        return any(
            v.measure == "wound_status" or (v.measure in (*_SIZES, "wound_depth") and bool(v.value))
            for v in self.values
        )


@dataclass(eq=False)
class Wound:
    id: str
    site: BodySite
    diagnoses: list[Diagnosis] = field(default_factory=list)
    values: list[Measured] = field(default_factory=list)
    amputated: datetime | None = None
    stump: bool = False
    # The earliest and the latest evidence of it.
    began: datetime | None = None
    last_seen: datetime | None = None
    _closed: datetime | None = None
    # A resolved diagnosis that gives no sure date of healing.
    _resolved: Diagnosis | None = None
    # An amputation that took it, or may have.
    _operation: Treatment | None = None

    @property
    def concepts(self) -> set[str]:
        return {concept for diagnosis in self.diagnoses for concept in diagnosis.concepts}

    @property
    def healed(self) -> bool:
        """Whether a clinician has declared it closed. A photo never does."""
        return self.amputated is None and bool(self._closed or self._resolved)

    @property
    def open(self) -> bool:
        return not self.healed and self.amputated is None

    @property
    def ended(self) -> datetime | None:
        if self._resolved and not self._end:
            return self._resolved.ended or self.last_seen
        return self._end

    def series(self, measure: str) -> list[Measured]:
        """Its values of one measure, oldest first."""
        return [value for value in self.values if value.measure == measure]

    @property
    def _end(self) -> datetime | None:
        return self.amputated or self._closed

    @property
    def _entries(self) -> list[Diagnosis]:
        return list(filter(_is_entry, self.diagnoses))

    def _hear(self, *times: datetime | None) -> None:
        known = list(filter(None, (self.began, self.last_seen, *times)))
        self.began, self.last_seen = min(known, default=None), max(known, default=None)

    def _heard_within(self, gap: timedelta, time: datetime | None) -> bool:
        last = self.last_seen
        return time is None or last is None or time - last <= gap

    def _runs_at(self, time: datetime | None) -> bool:
        """Whether the episode was still going on then, as far as the record says."""
        if self._end:
            return time is None or time < self._end + _DAY
        if self._resolved:
            return bool(self.began) and self._heard_within(VISIT_GAP, time)
        return self._heard_within(EPISODE_GAP, time)

    def _just_ended(self, time: datetime | None) -> bool:
        return bool(time and self._end and time <= self._end + CONFIRMATION)


def is_foot_wound(diagnosis: Diagnosis) -> bool:
    if "foot_ulcer" in diagnosis.concepts:
        return True
    return "wound" in diagnosis.concepts and bool(diagnosis.site.on_foot)


def find_wounds(
    diagnoses: Sequence[Diagnosis], sightings: Sequence[Sighting], amputations: Iterable[Treatment]
) -> tuple[list[Wound], list[tuple[str, str]]]:
    """The wounds, and the (resource, reason) of each measurement that a person must assign."""
    story = _Story(sightings)
    steps: list[tuple[datetime, tuple[object, ...], Callable[[], None]]] = []
    for d in filter(story.is_about_a_foot, diagnoses):
        # A wound is often measured a day or two before it is coded. Of one day's diagnoses, the
        # surest and most exact go first, so that a vague one never joins two wounds.
        first = min([_start(d) or _UNDATED, *story.measured_on([d])])
        day = first.replace(hour=0, minute=0, second=0, microsecond=0)
        vague = (
            d.resource not in story.tied,
            not _is_entry(d),
            not d.site.side,
            not d.site.regions,
        )
        steps.append((day - SAME_ONSET, (0, *vague, d.resource), partial(story.diagnose, d)))
        if d.ended and _is_entry(d):
            steps.append((max(d.ended, day), (3, d.resource), partial(story.resolve, d)))
    for a in amputations:
        if a.time:
            steps.append((a.time, (2, a.resource), partial(story.amputate, a)))
    for s in sightings:
        steps.append((s.time, (1, not s.says_open, s.resource), partial(story.see, s)))
    for *_, step in sorted(steps, key=lambda step: step[:2]):
        step()
    story.wounds.sort(key=lambda wound: (wound.began or _UNDATED, wound.id))
    return story.wounds, story.unassigned


def _start(diagnosis: Diagnosis) -> datetime | None:
    return diagnosis.onset or diagnosis.time


def _is_entry(diagnosis: Diagnosis) -> bool:
    """An entry for one wound, as against a visit's mention of some wound."""
    if diagnosis.listed or diagnosis.per_encounter:
        return diagnosis.listed
    return diagnosis.encounter is None and bool(diagnosis.onset or diagnosis.ended)


class _Story:
    """The wounds so far, while the record is read."""

    def __init__(self, sightings: Sequence[Sighting]) -> None:
        self.wounds: list[Wound] = []
        self.unassigned: list[tuple[str, str]] = []
        self.tied: dict[str, list[Sighting]] = defaultdict(list)
        self._named: dict[str, Wound] = {}
        self._operations: list[Treatment] = []
        # The sizes that name no wound, by their time, site and measure.
        self._untied: dict[tuple[datetime, BodySite, str], set[float | None]] = defaultdict(set)
        for sighting in sightings:
            if sighting.focus:
                self.tied[sighting.focus].append(sighting)
            elif not sighting.from_photo:
                for size in (value for value in sighting.values if value.measure in _SIZES):
                    self._untied[sighting.time, sighting.site, size.measure].add(size.value)

    def is_about_a_foot(self, diagnosis: Diagnosis) -> bool:
        if "wound" in diagnosis.concepts and diagnosis.site.on_foot is None:
            measured = self.tied.get(diagnosis.resource, ())
            return is_foot_wound(diagnosis) or any(s.site.on_foot for s in measured)
        return is_foot_wound(diagnosis)

    def _begin(self, name: str, site: BodySite) -> Wound:
        wound = self._named[name] = Wound(name, BodySite(on_foot=True).refined(site))
        self.wounds.append(wound)
        return wound

    # Diagnoses

    def diagnose(self, diagnosis: Diagnosis) -> None:
        site = diagnosis.site
        for sighting in self.tied.get(diagnosis.resource, ()):
            site = site.refined(sighting.site)
        here = [w for w in self.wounds if w.site.could_be(site) and self._may_be(diagnosis, w)]
        matches = [wound for wound in here if wound._runs_at(_start(diagnosis))] or here
        if len(matches) > 1 and diagnosis.resource not in self.tied:
            # It is about one of them: each stays current, and none takes on its site or depth.
            for wound in matches:
                wound._hear(diagnosis.time if wound.open else None)
            return
        wound = matches[0] if len(matches) == 1 else self._begin(diagnosis.resource, site)
        self._named[diagnosis.resource] = wound
        wound.diagnoses.append(diagnosis)
        wound.site = wound.site.refined(site)
        wound._hear(diagnosis.onset, diagnosis.time)
        if not diagnosis.active:
            if not (diagnosis.ended and _is_entry(diagnosis)) and _decides(diagnosis, wound):
                wound._resolved = diagnosis
        elif wound._resolved and (_is_entry(diagnosis) or not _is_entry(wound._resolved)):
            wound._resolved = None

    def resolve(self, diagnosis: Diagnosis) -> None:
        wound = self._named.get(diagnosis.resource)
        if wound and not wound._end and _decides(diagnosis, wound):
            wound._closed = diagnosis.ended

    def _may_be(self, diagnosis: Diagnosis, wound: Wound) -> bool:
        start, began = _start(diagnosis), wound.began
        own = self.measured_on([diagnosis])
        theirs = self.measured_on(wound.diagnoses)
        if own and theirs:
            # Each has measurements of its own, so only a later visit's code can be the same wound.
            per_visit = not _is_entry(diagnosis) and (
                diagnosis.per_encounter or diagnosis.encounter
            )
            if not per_visit or min(own) < max(theirs) + _DAY:
                return False
        if start and began and abs(start - began) <= SAME_ONSET:
            return True
        if not _is_entry(diagnosis):
            measured_then = (
                start and wound.open and any(abs(t - start) <= VISIT_GAP for t in theirs)
            )
            return wound._runs_at(start) or wound._just_ended(start) or bool(measured_then)
        if not (wound.open and wound._heard_within(VISIT_GAP, start)) or wound.stump:
            return False
        # Some systems write a fresh entry at each visit, with that day as its onset.
        says_no_more = wound.site.refined(diagnosis.site) == wound.site
        return not wound._entries or (says_no_more and not diagnosis.listed and not own)

    def measured_on(self, diagnoses: list[Diagnosis]) -> list[datetime]:
        return [s.time for d in diagnoses for s in self.tied.get(d.resource, ())]

    # Amputations

    def amputate(self, operation: Treatment) -> None:
        self._operations.append(operation)
        major, site = "major_amputation" in operation.concepts, operation.site
        taken = BodySite(site.side) if major else site
        here = [
            wound
            for wound in self.wounds
            if wound.site.could_be(taken)
            and wound._runs_at(operation.time)
            and (wound.began is None or operation.time is None or wound.began <= operation.time)
        ]
        for wound in here:
            same_leg = site.side is not None and site.side == wound.site.side
            same_part = len(here) == 1 and bool(site.regions and wound.site.regions)
            all_of_it = "forefoot" in site.regions and not site.toe and bool(wound.site.regions)
            if same_leg and (major or same_part or all_of_it):
                wound.amputated, wound._operation = wound.amputated or operation.time, operation
            elif len(here) == 1:
                wound._operation = operation

    # Measurements

    def see(self, sighting: Sighting) -> None:
        placed = self._named.get(sighting.focus or "") or self._place(sighting)
        wound = placed if isinstance(placed, str) else self._episode(placed, sighting)
        if isinstance(wound, str):
            self.unassigned.append((sighting.resource, wound))
            return
        if sighting.focus:
            self._named[sighting.focus] = wound
        wound.values += sighting.values
        wound.site = wound.site.refined(sighting.site)
        wound._hear(sighting.time)
        if sighting.says_healed and not wound._end:
            wound._closed = sighting.time

    def _episode(self, wound: Wound, sighting: Sighting) -> Wound | str:
        """The wound itself, or the stump or recurrence that has taken its place."""
        time, operation = sighting.time, wound._operation
        if operation and operation.time and time >= operation.time + _DAY and not wound._closed:
            if sighting.says_open:
                wound.amputated = operation.time
                return self._succeed(wound, sighting, operation)
        elif wound.healed and sighting.says_open and wound._just_ended(time):
            if not wound._runs_at(time):
                wound._closed = wound._resolved = None
            return wound
        if wound._runs_at(time) or not (wound._end or wound.values):
            return wound
        if sighting.says_open:
            return self._succeed(wound, sighting, None)
        return "its wound had already ended" if sighting.from_photo else wound

    def _succeed(self, old: Wound, sighting: Sighting, operation: Treatment | None) -> Wound:
        new = self._begin(sighting.resource, sighting.site.refined(old.site))
        self._named |= {name: new for name, wound in self._named.items() if wound is old}
        if not old.amputated:
            new._resolved = old._resolved if sighting.focus else None
        return _as_stump(new, operation, sighting.time)

    def _place(self, sighting: Sighting) -> Wound | str:
        """The wound of a sighting that names none on the chart, or why it has none."""
        time, site = sighting.time, sighting.site
        if site.on_foot is False:
            return "it describes a wound that is not on a foot"
        if sighting.focus and not site.on_foot:
            return f"it describes {sighting.focus}, which is not known as a foot wound"
        if not sighting.focus and self._has_rival(sighting):
            return "another size was charted at the same time, and neither names its wound"
        # A focus that is new to us names another wound than any that has a focus already.
        focused = [self._named.get(name) for name in self.tied] if sighting.focus else []
        here = [w for w in self.wounds if w.site.could_be(site) and w not in focused]
        matches = (
            [w for w in here if w._runs_at(time)]
            or [w for w in here if w._just_ended(time)]
            or [w for w in here if w.open and w._entries and not w.values]
        )
        if len(matches) > 1:
            return f"it could describe any of {len(matches)} wounds"
        if matches:
            return matches[0]
        cuts = [o for o in self._operations if o.site.could_be(site) and _is_fresh(o, time)]
        if sighting.from_photo or not (site.on_foot or cuts):
            return "no open foot wound is charted for it to describe"
        if not sighting.says_open:
            return "it does not show that a wound is open"
        wound = self._begin(sighting.focus or sighting.resource, site)
        return _as_stump(wound, cuts[-1] if cuts else None, time)

    def _has_rival(self, sighting: Sighting) -> bool:
        keys = ((sighting.time, sighting.site, value.measure) for value in sighting.values)
        return not sighting.from_photo and any(len(self._untied.get(key, ())) > 1 for key in keys)


def _decides(resolved: Diagnosis, wound: Wound) -> bool:
    """Whether a resolved diagnosis closes its wound, though others of it may still be active."""
    start = _start(resolved)
    return not any(
        entry.active
        and (not _is_entry(resolved) or not start or (_start(entry) or start) >= start - SAME_ONSET)
        for entry in wound._entries
    )


def _is_fresh(operation: Treatment, time: datetime) -> bool:
    return operation.time is not None and time - operation.time <= 2 * VISIT_GAP


def _as_stump(wound: Wound, operation: Treatment | None, seen: datetime) -> Wound:
    if operation and operation.time and _is_fresh(operation, seen):
        wound.stump = True
        wound.site = wound.site.refined(operation.site)
        wound._hear(operation.time)
    return wound
