"""Foot wounds: which diagnoses are one wound, and which measurements belong to it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from footwatch.chart.facts import BodySite, Diagnosis, Treatment
from footwatch.chart.values import Measured

# Two problem-list entries that began this close together, at one site, are one wound coded twice.
SAME_ONSET = timedelta(days=3)
# A wound unheard of for this long is over, and the next mention begins a new episode.
EPISODE_GAP = timedelta(days=180)


@dataclass(frozen=True)
class Sighting:
    """The wound measures of one Observation, or of one outline in a photo."""

    resource: str
    time: datetime
    site: BodySite
    focus: str | None
    values: Sequence[Measured]
    from_photo: bool = False


@dataclass
class Wound:
    id: str
    site: BodySite
    diagnoses: list[Diagnosis] = field(default_factory=list)
    values: list[Measured] = field(default_factory=list)
    amputated: datetime | None = None
    _times: list[datetime] = field(default_factory=list)
    _charted_healed: datetime | None = None

    @property
    def began(self) -> datetime | None:
        return min(self._times, default=None)

    @property
    def last_seen(self) -> datetime | None:
        """The latest evidence of it."""
        return max(self._times, default=None)

    @property
    def concepts(self) -> set[str]:
        return {concept for diagnosis in self.diagnoses for concept in diagnosis.concepts}

    @property
    def healed(self) -> bool:
        """Whether a clinician has declared it closed. A photo never does."""
        return self._charted_healed is not None or self._closing_diagnosis is not None

    @property
    def open(self) -> bool:
        return not self.healed and self.amputated is None

    @property
    def ended(self) -> datetime | None:
        if closing := self._closing_diagnosis:
            return closing.ended or self.last_seen
        return self._charted_healed or self.amputated

    def series(self, measure: str) -> list[Measured]:
        """Its values of one measure, oldest first."""
        return [value for value in self.values if value.measure == measure]

    @property
    def _closing_diagnosis(self) -> Diagnosis | None:
        deciding = [d for d in self.diagnoses if _is_entry(d)] or self.diagnoses[-1:]
        return deciding[-1] if deciding and not any(d.active for d in deciding) else None

    def _add_diagnosis(self, diagnosis: Diagnosis) -> None:
        self.diagnoses.append(diagnosis)
        self.site = self.site.refined(diagnosis.site)
        self._times += filter(None, (diagnosis.onset, diagnosis.time))

    def _add_sighting(self, sighting: Sighting) -> None:
        self.values += sighting.values
        self.site = self.site.refined(sighting.site)
        self._times.append(sighting.time)
        if sighting.from_photo:
            return
        if any(map(_says_healed, sighting.values)):
            self._charted_healed = self._charted_healed or sighting.time
        elif self._charted_healed != sighting.time and any(map(_says_open, sighting.values)):
            self._charted_healed = None

    def _was_open(self, time: datetime | None) -> bool:
        if time is None or self.began is None or self.last_seen is None:
            return True
        if self.healed and self.ended is not None:
            end = self.ended + timedelta(days=1)  # the end may be a date, with no hour
        elif any(map(_is_entry, self.diagnoses)):
            end = time
        else:
            end = self.last_seen + EPISODE_GAP
        return self.began - SAME_ONSET <= time <= end


def is_foot_wound(diagnosis: Diagnosis) -> bool:
    if "foot_ulcer" in diagnosis.concepts:
        return True
    return "wound" in diagnosis.concepts and bool(diagnosis.site.on_foot)


def find_wounds(
    diagnoses: Sequence[Diagnosis], sightings: Sequence[Sighting], amputations: Iterable[Treatment]
) -> tuple[list[Wound], list[tuple[str, str]]]:
    """The wounds, and the (resource, reason) of each measurement that a person must assign.

    `diagnoses` and `sightings` come oldest first; `amputations` are the major ones.
    """
    tied: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        if sighting.focus:
            tied[sighting.focus].append(sighting)
    wounds = _from_diagnoses([d for d in diagnoses if is_foot_wound(d) or _on_foot(d, tied)], tied)
    by_focus = {d.resource: wound for wound in wounds for d in wound.diagnoses}

    unassigned = []
    for sighting in sightings:
        wound = by_focus.get(sighting.focus or "") or _place(sighting, wounds, by_focus)
        if isinstance(wound, str):
            unassigned.append((sighting.resource, wound))
        else:
            wound._add_sighting(sighting)

    for amputation in amputations:
        for wound in wounds:
            same_leg = wound.site.side is not None and wound.site.side == amputation.site.side
            seen, cut = wound.last_seen, amputation.time
            if same_leg and wound.open and seen and cut and seen < cut + timedelta(days=1):
                wound.amputated = cut
    wounds.sort(key=lambda wound: (wound.began is not None, wound.began, wound.id))
    return wounds, unassigned


def _on_foot(diagnosis: Diagnosis, tied: dict[str, list[Sighting]]) -> bool:
    """A wound whose site only its measurements give."""
    measured = tied.get(diagnosis.resource, ())
    unplaced = "wound" in diagnosis.concepts and diagnosis.site.on_foot is None
    return unplaced and any(sighting.site.on_foot for sighting in measured)


def _is_entry(diagnosis: Diagnosis) -> bool:
    """A problem-list entry for one wound, as against a visit's mention of some wound."""
    return diagnosis.onset is not None and not diagnosis.per_encounter


def _says_healed(value: Measured) -> bool:
    return value.answer == "healed" or (value.measure == "wound_area" and value.value == 0)


def _says_open(value: Measured) -> bool:
    if value.measure == "wound_status":
        return True
    return value.measure in ("wound_area", "wound_length") and value.above(0)


def _from_diagnoses(diagnoses: list[Diagnosis], tied: dict[str, list[Sighting]]) -> list[Wound]:
    def order(diagnosis: Diagnosis) -> tuple[object, ...]:
        # Wounds that are sure to be distinct go first, then by day the most exact site.
        time = diagnosis.onset or diagnosis.time
        return (
            diagnosis.resource not in tied,
            not _is_entry(diagnosis),
            time is None,
            time and time.date(),
            diagnosis.site.side is None,
            not diagnosis.site.regions,
            diagnosis.resource,
        )

    wounds: list[Wound] = []
    for diagnosis in sorted(diagnoses, key=order):
        matches = [] if diagnosis.resource in tied else _same_wound(diagnosis, wounds)
        if not matches:
            matches = [Wound(diagnosis.resource, BodySite(on_foot=True))]
            wounds += matches
        if len(matches) == 1:
            matches[0]._add_diagnosis(diagnosis)
        else:
            # It is about one of them: each stays current, and none takes on its site or depth.
            for wound in matches:
                wound._times += filter(None, [diagnosis.time])
    return wounds


def _same_wound(diagnosis: Diagnosis, wounds: list[Wound]) -> list[Wound]:
    here = [wound for wound in wounds if wound.site.could_be(diagnosis.site)]
    if (onset := diagnosis.onset) and _is_entry(diagnosis):
        return [w for w in here if w.began and abs(w.began - onset) <= SAME_ONSET]
    return [wound for wound in here if wound._was_open(diagnosis.onset or diagnosis.time)]


def _place(sighting: Sighting, wounds: list[Wound], by_focus: dict[str, Wound]) -> Wound | str:
    """The wound of a sighting that names none on the chart, or why it has none."""
    if sighting.site.on_foot is False:
        return "it describes a wound that is not on a foot"
    if sighting.focus and not sighting.site.on_foot:
        return f"it describes {sighting.focus}, which is not known as a foot wound"
    # A focus that is new to us names another wound than any that has a focus already.
    matches = [
        wound
        for wound in wounds
        if wound.site.could_be(sighting.site)
        and wound._was_open(sighting.time)
        and not (sighting.focus and wound.values)
    ]
    if len(matches) > 1:
        return f"it could describe any of {len(matches)} wounds"
    if not matches:
        if sighting.from_photo or not sighting.site.on_foot:
            return "no open foot wound is charted for it to describe"
        if not any(map(_says_open, sighting.values)):
            return "it does not show that a wound is open"
        matches = [Wound(sighting.focus or sighting.resource, sighting.site)]
        wounds += matches
    if sighting.focus:
        by_focus[sighting.focus] = matches[0]
    return matches[0]
