"""Foot wounds: which diagnoses are one wound, and which measurements belong to it.

The record is read in order of time, as a clinician would read it. Each `Wound` is one episode: a
recurrence is another wound, and so is the stump that an amputation leaves.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from footwatch.chart.amputations import on_leg_of, takes
from footwatch.chart.facts import BodySite, Diagnosis, Treatment
from footwatch.chart.sightings import SIZES, Sighting, without_false_zeros
from footwatch.chart.values import Measured

# Two diagnoses that began this close together, at one site, are one wound coded twice.
SAME_ONSET = timedelta(days=3)
# A wound that opens again this soon had not healed, and codes lag this far behind a closure.
CONFIRMATION = timedelta(days=14)
# Evidence no further apart than this comes from one run of visits.
VISIT_GAP = timedelta(days=35)
# After a silence this long, the next mention of a wound begins an episode that takes its place.
EPISODE_GAP = timedelta(days=180)

_DAY = timedelta(days=1)  # an end or an operation may be a date, with no hour
_UNDATED = datetime(1800, 1, 1, tzinfo=UTC)
# No wound closes this soon after it began, or after it had an area or a length this great.
_TOO_SOON = timedelta(days=7)
_LARGE = {"wound_area": 4.0, "wound_length": 2.0, "wound_width": 2.0}
_CHECK = "check whether the wound has healed"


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
    # Whether a clinician has charted it as open, as against only coding it.
    measured: bool = False
    _closed: datetime | None = None
    # A resolved diagnosis that gives no sure date of healing.
    _resolved: Diagnosis | None = None
    # An amputation that took it, or may have.
    _operation: Treatment | None = None
    # The episodes on either side of a long silence.
    _before: "Wound | None" = field(default=None, repr=False)
    _after: "Wound | None" = field(default=None, repr=False)
    _has_entry: bool = False
    _active_entries: list[Diagnosis] = field(default_factory=list)
    # When the measurements that name its diagnoses were taken, in order.
    _tied_times: list[datetime] = field(default_factory=list)
    # The resources that stand for it.
    _names: set[str] = field(default_factory=set)

    @property
    def concepts(self) -> set[str]:
        return {concept for diagnosis in self.diagnoses for concept in diagnosis.concepts}

    @property
    def healed(self) -> bool:
        """Whether a clinician has declared it closed. A photo never does."""
        return self.amputated is None and bool(self._closed or self._resolved)

    @property
    def open(self) -> bool:
        """Nobody has closed it, and no later episode has taken its place."""
        return self._unclosed and not self._replaced

    @property
    def on_problem_list(self) -> bool:
        """Whether an active entry stands for it, or for an episode that it replaced."""
        wound = self
        while not any(entry.listed or entry.time for entry in wound._active_entries):
            before = wound._before
            if before is None or not (before._unclosed and before._replaced):
                return False
            wound = before
        return True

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
    def _unclosed(self) -> bool:
        return not (self._closed or self._resolved or self.amputated)

    @property
    def _listed(self) -> bool:
        return any(entry.listed for entry in self._active_entries)

    @property
    def _replaced(self) -> bool:
        after = self._after
        if after is None or not after.site.could_be(self.site):
            return False
        # A problem list that keeps two entries speaks of two wounds.
        if after._has_entry and self._listed:
            return False
        if after._unclosed:
            return True
        # The later episode's end is this one's too, but only if it is surely about this foot.
        return self.site.side in (None, after.site.side) and bool(after._end or not self._listed)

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
    sightings, false_zeros = without_false_zeros(sightings)
    story = _Story(sightings, diagnoses)
    reason = f"its size of 0 stands beside signs of an open wound; {_CHECK}"
    story.unassigned += [(resource, reason) for resource in false_zeros]
    steps: list[tuple[datetime, tuple[object, ...], Callable[[], None]]] = []
    for d in filter(story.is_about_a_foot, diagnoses):
        # A wound is often measured a day or two before it is coded. Of one day's diagnoses, the
        # surest and most exact go first, so that a vague one never joins two wounds.
        first = min([_start(d) or _UNDATED, *story.measured_on(d)])
        day = first.replace(hour=0, minute=0, second=0, microsecond=0)
        vague = (
            d.resource not in story.tied,
            not _is_entry(d),
            not d.site.side,
            not d.site.regions,
        )
        step = day - SAME_ONSET
        steps.append((step, (0, *vague, d.resource), partial(story.diagnose, d, step)))
        if d.ended and _is_entry(d):
            steps.append((max(d.ended, day), (3, d.resource), partial(story.resolve, d)))
    for a in amputations:
        if a.time:
            steps.append((a.time, (2, a.resource), partial(story.amputate, a)))
    for s in sightings:
        steps.append((s.time, (1, not s.says_open, s.resource), partial(story.see, s)))
    for *_, take in sorted(steps, key=lambda step: step[:2]):
        take()
    story.wounds.sort(key=lambda wound: (wound.began or _UNDATED, wound.id))
    return story.wounds, story.unassigned


def _start(diagnosis: Diagnosis) -> datetime | None:
    """An old wound may be recorded today, with only the date on which it healed."""
    if diagnosis.onset or not (diagnosis.time and diagnosis.ended):
        return diagnosis.onset or diagnosis.time
    return min(diagnosis.time, diagnosis.ended)


def _is_elsewhere(diagnosis: Diagnosis) -> bool:
    return "wound" in diagnosis.concepts and diagnosis.site.on_foot is False


def _any_near(times: list[datetime], time: datetime, gap: timedelta) -> bool:
    index = bisect_left(times, time - gap)
    return index < len(times) and times[index] <= time + gap


def _is_entry(diagnosis: Diagnosis) -> bool:
    """An entry for one wound, as against a visit's mention of some wound."""
    if diagnosis.listed or diagnosis.per_encounter:
        return diagnosis.listed
    return diagnosis.encounter is None and bool(diagnosis.onset or diagnosis.ended)


class _Story:
    """The wounds so far, while the record is read."""

    def __init__(self, sightings: Sequence[Sighting], diagnoses: Sequence[Diagnosis]) -> None:
        self.wounds: list[Wound] = []
        self.unassigned: list[tuple[str, str]] = []
        self.tied: dict[str, list[Sighting]] = defaultdict(list)
        self._named: dict[str, Wound] = {}
        self._operations: list[Treatment] = []
        # Parts of `wounds`, so that a step need not look at them all. Each is an ordered set.
        self._live: dict[Wound, None] = {}
        self._without_entry: dict[Wound, None] = {}
        self._unlisted: dict[Wound, None] = {}
        self._unfocused: dict[Wound, None] = {}
        self._by_onset: dict[int, dict[Wound, None]] = defaultdict(dict)
        self._earliest = datetime.max.replace(tzinfo=UTC)
        # When a wound that is not on a foot was charted.
        self._elsewhere = sorted(
            [s.time for s in sightings if s.site.on_foot is False]
            + [d.time for d in diagnoses if d.time and _is_elsewhere(d)]
        )
        # The sizes that name no wound, by their time, site and measure.
        self._untied: dict[tuple[datetime, BodySite, str], set[float | None]] = defaultdict(set)
        for sighting in sightings:
            if sighting.focus:
                self.tied[sighting.focus].append(sighting)
            elif not sighting.from_photo:
                for size in (value for value in sighting.values if value.measure in SIZES):
                    self._untied[sighting.time, sighting.site, size.measure].add(size.value)

    def is_about_a_foot(self, diagnosis: Diagnosis) -> bool:
        if "wound" in diagnosis.concepts and diagnosis.site.on_foot is None:
            measured = self.tied.get(diagnosis.resource, ())
            return is_foot_wound(diagnosis) or any(s.site.on_foot for s in measured)
        return is_foot_wound(diagnosis)

    def _begin(self, name: str, site: BodySite) -> Wound:
        wound = Wound(name, BodySite(on_foot=True).refined(site))
        self.wounds.append(wound)
        for part in (self._live, self._without_entry, self._unlisted, self._unfocused):
            part[wound] = None
        self._name(name, wound)
        return wound

    def _name(self, name: str, wound: Wound) -> None:
        self._named[name] = wound
        wound._names.add(name)
        if name in self.tied:
            self._unfocused.pop(wound, None)

    def _hear(self, wound: Wound, *times: datetime | None) -> None:
        began = wound.began
        wound._hear(*times)
        if wound.began and wound.began != began:
            self._by_onset[wound.began.toordinal()][wound] = None
            self._earliest = min(self._earliest, wound.began)

    def _still(self, wounds: dict[Wound, None], time: datetime | None) -> dict[Wound, None]:
        """Drops those that ended too long ago for this step or any later one to concern them."""
        if time:
            limit = time - VISIT_GAP
            for wound in [w for w in wounds if (w.amputated or w._closed or time) < limit]:
                del wounds[wound]
        return wounds

    def _take_over(self, new: Wound, time: datetime | None) -> None:
        """A new episode replaces the one wound at its site that had fallen silent."""
        if time is None or time - self._earliest <= EPISODE_GAP:
            return
        limit = time - EPISODE_GAP
        held = self._unlisted if new._has_entry else self._live
        silent = [
            wound
            for wound in held
            if (wound.last_seen or time) < limit and wound.open and wound.site.could_be(new.site)
        ]
        silent = [wound for wound in silent if wound.measured or wound._has_entry] or silent[-1:]
        if len(silent) == 1:
            silent[0]._after, new._before = new, silent[0]

    # Diagnoses

    def diagnose(self, diagnosis: Diagnosis, step: datetime) -> None:
        site, start = diagnosis.site, _start(diagnosis)
        for sighting in self.tied.get(diagnosis.resource, ()):
            site = site.refined(sighting.site)
        own, is_entry = self.measured_on(diagnosis), _is_entry(diagnosis)
        here = [
            wound
            for wound in self._candidates(diagnosis, step)
            if wound.site.could_be(site) and _may_be(diagnosis, own, wound)
        ]
        matches = [wound for wound in here if wound._runs_at(start)] or here
        if len(matches) > 1 and not own:
            # It is about one of them: each stays current, and none takes on its site or depth.
            for wound in matches:
                self._hear(wound, diagnosis.time if wound.open else None)
            return
        wound = matches[0] if len(matches) == 1 else self._begin(diagnosis.resource, site)
        self._name(diagnosis.resource, wound)
        wound.diagnoses.append(diagnosis)
        wound.site = wound.site.refined(site)
        self._hear(wound, start, diagnosis.time)
        for time in own:
            insort(wound._tied_times, time)
        if is_entry:
            wound._has_entry = True
            self._without_entry.pop(wound, None)
            if diagnosis.active:
                wound._active_entries.append(diagnosis)
            if diagnosis.active and diagnosis.listed:
                self._unlisted.pop(wound, None)
        if len(matches) != 1:
            self._take_over(wound, start)
        if not diagnosis.active:
            if not (diagnosis.ended and _is_entry(diagnosis)) and _decides(diagnosis, wound):
                wound._resolved = diagnosis
        elif wound._resolved and (_is_entry(diagnosis) or not _is_entry(wound._resolved)):
            wound._resolved = None

    def resolve(self, diagnosis: Diagnosis) -> None:
        wound = self._named.get(diagnosis.resource)
        if wound and not wound._end and _decides(diagnosis, wound):
            wound._closed = diagnosis.ended

    def _candidates(self, diagnosis: Diagnosis, step: datetime) -> Iterable[Wound]:
        start = _start(diagnosis)
        if start is None:
            return self._live
        # Such an entry joins a wound that has another only if the two began together.
        apart = _is_entry(diagnosis) and (diagnosis.listed or diagnosis.resource in self.tied)
        found = dict(self._still(self._without_entry if apart else self._live, step))
        day, reach = start.toordinal(), SAME_ONSET.days + 1
        for onset in range(day - reach, day + reach + 1):
            found |= self._by_onset.get(onset, {})
        return found

    def measured_on(self, diagnosis: Diagnosis) -> list[datetime]:
        return [sighting.time for sighting in self.tied.get(diagnosis.resource, ())]

    # Amputations

    def amputate(self, operation: Treatment) -> None:
        self._operations.append(operation)
        major, site = "major_amputation" in operation.concepts, operation.site
        taken = BodySite(site.side) if major else site
        here = [
            wound
            for wound in self._still(self._live, operation.time)
            if wound.site.could_be(taken)
            and (wound.open or wound._runs_at(operation.time))
            and (wound.began is None or operation.time is None or wound.began <= operation.time)
        ]
        # A wound long unheard of is no rival to one that was being treated.
        running = [wound for wound in here if wound._runs_at(operation.time)] or here
        for wound in here:
            only = running == [wound]
            all_of_it = "forefoot" in site.regions and not site.named_toes
            sure = major or all_of_it or (only and bool(site.regions))
            if sure and on_leg_of(operation, wound.site) and takes(operation, wound.site):
                wound.amputated, wound._operation = wound.amputated or operation.time, operation
            elif only and _may_take(operation, wound.site):
                wound._operation = operation

    # Measurements

    def see(self, sighting: Sighting) -> None:
        placed = self._named.get(sighting.focus or "") or self._place(sighting)
        wound = placed if isinstance(placed, str) else self._episode(placed, sighting)
        if isinstance(wound, Wound) and sighting.says_healed and wound._unclosed:
            doubt = self._doubt_of_healing(wound, sighting)
            wound = f"{doubt}; {_CHECK}" if doubt else wound
        if isinstance(wound, str):
            self.unassigned.append((sighting.resource, wound))
            return
        if sighting.focus:
            self._name(sighting.focus, wound)
        wound.values += sighting.values
        wound.site = wound.site.refined(sighting.site)
        wound.measured |= sighting.says_open
        self._hear(wound, sighting.time)
        if sighting.says_healed and not wound._end:
            wound._closed = sighting.time

    def _doubt_of_healing(self, wound: Wound, sighting: Sighting) -> str | None:
        time, site = sighting.time, sighting.site
        if site.side and (wound.site.both or wound.site.side not in (None, site.side)):
            return "it is about the other foot, or about one foot of two"
        if sighting.focus:
            if sighting.focus not in self._named:
                return f"it describes {sighting.focus}, which is not known to be this wound"
        elif not site.on_foot and _any_near(self._elsewhere, time, VISIT_GAP):
            return "it could describe a wound that is not on a foot"
        elif any(_healed_beside(other, wound, sighting) for other in self._live):
            return "it could describe a wound that had already healed"
        if not sighting.declares_healed and _too_soon(wound, time):
            return "its size of 0 comes too soon to be believed"
        return None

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
        if old._unclosed:
            old._after, new._before = new, old
        for name in old._names:
            self._name(name, new)
        old._names.clear()
        self._unfocused[old] = None
        if not old.amputated:
            new._resolved = old._resolved if sighting.focus else None
        return self._as_stump(new, operation, sighting.time)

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
        held = self._still(self._unfocused if sighting.focus else self._live, time)
        here = [w for w in held if w.site.could_be(site) and not w._replaced]
        matches = (
            [w for w in here if w._runs_at(time)]
            or [w for w in here if w._just_ended(time)]
            or [w for w in here if w.open and _resumes(w, sighting)]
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
        self._take_over(wound, time)
        return self._as_stump(wound, cuts[-1] if cuts else None, time)

    def _as_stump(self, wound: Wound, operation: Treatment | None, seen: datetime) -> Wound:
        if operation and operation.time and _is_fresh(operation, seen):
            wound.stump = True
            wound.site = wound.site.refined(operation.site)
            self._hear(wound, operation.time)
        return wound

    def _has_rival(self, sighting: Sighting) -> bool:
        keys = ((sighting.time, sighting.site, value.measure) for value in sighting.values)
        return not sighting.from_photo and any(len(self._untied.get(key, ())) > 1 for key in keys)


def _may_be(diagnosis: Diagnosis, own: list[datetime], wound: Wound) -> bool:
    """`own` is when the measurements that name the diagnosis were taken, in order."""
    theirs, is_entry = wound._tied_times, _is_entry(diagnosis)
    if own and theirs:
        # Each has measurements of its own, so only a later visit's code can be the same wound.
        per_visit = not is_entry and (diagnosis.per_encounter or diagnosis.encounter)
        if not per_visit or own[0] < theirs[-1] + _DAY:
            return False
    start, began = _start(diagnosis), wound.began
    if start and began and abs(start - began) <= SAME_ONSET:
        return True
    if not is_entry:
        if wound._runs_at(start) or wound._just_ended(start):
            return True
        return bool(start and wound.open and _any_near(theirs, start, VISIT_GAP))
    if not (wound.open and wound._heard_within(VISIT_GAP, start)) or wound.stump:
        return False
    if not wound._has_entry:
        return True
    # Some systems write a fresh entry at each visit, with that day as its onset.
    return not diagnosis.listed and not own and wound.site.refined(diagnosis.site) == wound.site


def _may_take(amputation: Treatment, site: BodySite) -> bool:
    """Whether only the wound's own vagueness leaves it in doubt."""
    if site.both or (site.side and not on_leg_of(amputation, site)):
        return False
    return not site.regions or takes(amputation, site)


def _decides(resolved: Diagnosis, wound: Wound) -> bool:
    """Whether a resolved diagnosis closes its wound, though others of it may still be active."""
    start = _start(resolved)
    return not any(
        not _is_entry(resolved) or not start or (_start(entry) or start) >= start - SAME_ONSET
        for entry in wound._active_entries
    )


def _resumes(silent: Wound, sighting: Sighting) -> bool:
    """Whether it belongs to a wound long unheard of. A new size begins a new episode instead."""
    if sighting.says_open:
        return silent._has_entry and not silent.values
    return silent._has_entry or bool(sighting.site.on_foot)


def _healed_beside(other: Wound, wound: Wound, sighting: Sighting) -> bool:
    """Whether another wound, open at the same time as this one, healed lately and fits as well."""
    closed = other._closed
    if closed is None or sighting.time - closed > VISIT_GAP:
        return False
    return (wound.began is None or wound.began <= closed) and other.site.could_be(sighting.site)


def _too_soon(wound: Wound, time: datetime) -> bool:
    for value in reversed(wound.values):
        if value.measure in SIZES and value.value and not value.from_photo:
            return time - value.time < _TOO_SOON and value.value >= _LARGE[value.measure]
    return wound.began is not None and time - wound.began < _TOO_SOON


def _is_fresh(operation: Treatment, time: datetime) -> bool:
    return operation.time is not None and time - operation.time <= 2 * VISIT_GAP
