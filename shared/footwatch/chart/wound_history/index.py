"""The wounds found so far, indexed so that no step has to look at all of them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from footwatch.chart.facts import BodySite, Diagnosis, Encounter, Treatment
from footwatch.chart.statements import Stated, first_written
from footwatch.chart.wound_history.sightings import SIZES, Sighting
from footwatch.chart.wounds import EPISODE_GAP, VISIT_GAP, Wound, is_foot_wound

_SizeKey = tuple[datetime, BodySite, str]


class WoundIndex:
    def __init__(
        self,
        sightings: Sequence[Sighting],
        diagnoses: Sequence[Diagnosis],
        words: Stated,
        visits: Sequence[Encounter],
    ) -> None:
        self.wounds: list[Wound] = []
        # The (resource, reason) of each measurement that a person must assign.
        self.unassigned: list[tuple[str, str]] = []
        # The sightings that name a wound, by the resource that they name.
        self.tied: dict[str, list[Sighting]] = defaultdict(list)
        self.by_resource: dict[str, Wound] = {}
        self.operations: list[Treatment] = []
        # Ordered subsets of `wounds`: those that have not long ended, that have no entry, that
        # have no active problem-list entry, and that no sighting names.
        self.live: dict[Wound, None] = {}
        self.without_entry: dict[Wound, None] = {}
        self.unlisted: dict[Wound, None] = {}
        self.unfocused: dict[Wound, None] = {}
        self.by_onset: dict[int, dict[Wound, None]] = defaultdict(dict)
        self._earliest = datetime.max.replace(tzinfo=UTC)
        # When a wound that is not on a foot was charted.
        self.charted_elsewhere = sorted(
            [s.time for s in sightings if s.site.on_foot is False]
            + [d.time for d in diagnoses if d.time and _is_elsewhere(d)]
        )
        # When a clinician measured or described an open wound, and what says that one is over.
        told = (first_written(d) for d in words.mentions if is_foot_wound(d))
        seen = (d.time for d in diagnoses if "wound_seen" in d.concepts)
        self.said_open = sorted(
            filter(None, [*(s.time for s in sightings if s.says_open), *told, *seen])
        )
        self.healings = list(filter(is_foot_wound, words.endings))
        self.past_ulcers = [d for d in diagnoses if "past_foot_ulcer" in d.concepts]
        self.acute_visits = {visit.resource for visit in visits if visit.setting != "other"}
        # The codes for an ulcer that seem to have been copied forward after it healed.
        self.recoded: list[Diagnosis] = []
        # The sizes that name no wound, by their time, site and measure.
        self.untied_sizes: dict[_SizeKey, set[float | None]] = defaultdict(set)
        for sighting in sightings:
            if sighting.focus:
                self.tied[sighting.focus].append(sighting)
            elif not sighting.from_photo:
                for size in (value for value in sighting.values if value.measure in SIZES):
                    self.untied_sizes[sighting.time, sighting.site, size.measure].add(size.value)

    def is_about_a_foot(self, diagnosis: Diagnosis) -> bool:
        if "wound" in diagnosis.concepts and diagnosis.site.on_foot is None:
            measured = self.tied.get(diagnosis.resource, ())
            return is_foot_wound(diagnosis) or any(s.site.on_foot for s in measured)
        return is_foot_wound(diagnosis)

    def begin(self, name: str, site: BodySite) -> Wound:
        wound = Wound(name, BodySite(on_foot=True).refined(site))
        self.wounds.append(wound)
        for part in (self.live, self.without_entry, self.unlisted, self.unfocused):
            part[wound] = None
        self.assign(name, wound)
        return wound

    def assign(self, name: str, wound: Wound) -> None:
        """From now on, the resource of this name stands for this wound."""
        self.by_resource[name] = wound
        wound.resources.add(name)
        if name in self.tied:
            self.unfocused.pop(wound, None)

    def add_evidence(self, wound: Wound, *times: datetime | None) -> None:
        began = wound.began
        wound.add_evidence(*times)
        if wound.began and wound.began != began:
            self.by_onset[wound.began.toordinal()][wound] = None
            self._earliest = min(self._earliest, wound.began)

    def prune(self, wounds: dict[Wound, None], time: datetime | None) -> dict[Wound, None]:
        """Drops those that ended too long ago for this step or any later one to concern them."""
        if time:
            limit = time - VISIT_GAP
            for wound in [w for w in wounds if (w.amputated or w.closed or time) < limit]:
                del wounds[wound]
        return wounds

    def replace_silent(self, new: Wound, time: datetime | None) -> None:
        """A new episode replaces the one wound at its site that had fallen silent."""
        if time is None or time - self._earliest <= EPISODE_GAP:
            return
        limit = time - EPISODE_GAP
        held = self.unlisted if new.has_entry else self.live
        silent = [
            wound
            for wound in held
            if (wound.last_seen or time) < limit and wound.open and wound.site.could_be(new.site)
        ]
        silent = [wound for wound in silent if wound.measured or wound.has_entry] or silent[-1:]
        if len(silent) == 1:
            silent[0].successor, new.predecessor = new, silent[0]

    def measured_on(self, diagnosis: Diagnosis) -> list[datetime]:
        return [sighting.time for sighting in self.tied.get(diagnosis.resource, ())]


def any_near(times: list[datetime], time: datetime, gap: timedelta) -> bool:
    index = bisect_left(times, time - gap)
    return index < len(times) and times[index] <= time + gap


def _is_elsewhere(diagnosis: Diagnosis) -> bool:
    return "wound" in diagnosis.concepts and diagnosis.site.on_foot is False
