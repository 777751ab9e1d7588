"""A foot wound, and the intervals that tell one from the next. `wound_history` finds them.

Each `Wound` is one episode: a recurrence is another wound, and so is the stump that an amputation
leaves. An *entry* is a diagnosis that stands for one wound, as on a problem list, and not merely a
visit's code.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from footwatch.chart.facts import BodySite, Decision, Diagnosis, Treatment
from footwatch.chart.values import Measured

# Two diagnoses that began this close together, at one site, are one wound coded twice.
SAME_ONSET = timedelta(days=3)
# A wound that opens again within this time had not healed. Its codes may also go on arriving for
# this long after it closed.
CONFIRMATION = timedelta(days=14)
# Evidence no further apart than this comes from one run of visits.
VISIT_GAP = timedelta(days=35)
# After a silence this long, the next mention of a wound begins an episode that takes its place.
EPISODE_GAP = timedelta(days=180)

DAY = timedelta(days=1)  # an end or an operation may be a date, with no hour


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
    # Whether a clinician has charted it as open, and not merely coded it.
    measured: bool = False
    # Where a clinician put it on the foot map, as one of `places.PLACES`.
    place: str = ""
    # A clinician has said that the foot team is already treating it.
    attended: bool = False

    # The other fields are kept by `wound_history`. A model asks `open`, `healed` and `ended`.
    closed: datetime | None = None
    # A resolved diagnosis that gives no sure date of healing.
    resolved_by: Diagnosis | None = None
    # An amputation that took it, or may have.
    operation: Treatment | None = None
    # The episodes on either side of a long silence.
    predecessor: "Wound | None" = field(default=None, repr=False)
    successor: "Wound | None" = field(default=None, repr=False)
    has_entry: bool = False
    active_entries: list[Diagnosis] = field(default_factory=list)
    # When the measurements that name its diagnoses were taken, in order.
    tied_times: list[datetime] = field(default_factory=list)
    # The resources that stand for it.
    resources: set[str] = field(default_factory=set)
    # The decisions that end it, oldest first, and the one that has. Until their time it is open.
    endings: list[Decision] = field(default_factory=list)
    ended_by: Decision | None = None
    # The endings that a later measurement showed to be too soon.
    overruled: list[Decision] = field(default_factory=list)
    # When its code was last copied forward after a clinician ended it.
    copied: datetime | None = None
    joined: bool = False
    # Evidence that a clinician has said is another wound's.
    barred: list[Collection[str]] = field(default_factory=list)

    @property
    def rejected(self) -> bool:
        """Whether a clinician has said that it never was an ulcer."""
        return self.ended_by is not None and self.ended_by.kind == "never_an_ulcer"

    def bars(self, key: str) -> bool:
        return any(key in keys for keys in self.barred)

    @property
    def concepts(self) -> set[str]:
        return {concept for diagnosis in self.diagnoses for concept in diagnosis.concepts}

    @property
    def healed(self) -> bool:
        """Whether a clinician has declared it closed. A photo never does."""
        return self.amputated is None and bool(self.closed or self.resolved_by)

    @property
    def open(self) -> bool:
        """Nobody has closed it, and no later episode has taken its place."""
        return self.unclosed and not self.replaced

    @property
    def on_problem_list(self) -> bool:
        """Whether an active entry stands for it, or for an episode that it replaced."""
        wound = self
        while not any(entry.listed or entry.time for entry in wound.active_entries):
            before = wound.predecessor
            if before is None or not (before.unclosed and before.replaced):
                return False
            wound = before
        return True

    @property
    def ended(self) -> datetime | None:
        """Where the record gives no date, this is the earliest that it can have been."""
        return self.dated_end or (self.last_seen if self.resolved_by else None)

    @property
    def dated_end(self) -> datetime | None:
        """None for a wound that is only marked as resolved. Show and count this, not `ended`."""
        return self.certain_end or (self.resolved_by.ended if self.resolved_by else None)

    def series(self, measure: str) -> list[Measured]:
        """Its values of one measure, oldest first."""
        return [value for value in self.values if value.measure == measure]

    @property
    def certain_end(self) -> datetime | None:
        return self.amputated or self.closed

    @property
    def unclosed(self) -> bool:
        return not (self.closed or self.resolved_by or self.amputated)

    @property
    def _listed(self) -> bool:
        return any(entry.listed for entry in self.active_entries)

    @property
    def replaced(self) -> bool:
        after = self.successor
        if after is None or not after.site.could_be(self.site):
            return False
        # A problem list that keeps two entries speaks of two wounds.
        if after.has_entry and self._listed:
            return False
        if after.unclosed:
            return True
        # The end of the later episode ends this one too, but only if both are surely on one foot.
        return self.site.side in (None, after.site.side) and bool(
            after.certain_end or not self._listed
        )

    def add_evidence(self, *times: datetime | None) -> None:
        known = list(filter(None, (self.began, self.last_seen, *times)))
        self.began, self.last_seen = min(known, default=None), max(known, default=None)

    def seen_within(self, gap: timedelta, time: datetime | None) -> bool:
        last = self.last_seen
        return time is None or last is None or time - last <= gap

    def ongoing_at(self, time: datetime | None) -> bool:
        """Whether the episode was still going on then, as far as the record says."""
        if self.certain_end:
            return time is None or time < self.certain_end + DAY
        if self.resolved_by:
            return bool(self.began) and self.seen_within(VISIT_GAP, time)
        return self.seen_within(EPISODE_GAP, time)

    def just_ended(self, time: datetime | None) -> bool:
        return bool(time and self.certain_end and time <= self.certain_end + CONFIRMATION)


def is_foot_wound(diagnosis: Diagnosis) -> bool:
    if "foot_ulcer" in diagnosis.concepts:
        return True
    return "wound" in diagnosis.concepts and bool(diagnosis.site.on_foot)
