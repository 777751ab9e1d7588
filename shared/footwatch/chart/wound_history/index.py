"""The wounds found so far, indexed so that no step has to look at all of them."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from footwatch.chart.facts import BodySite, Decision, Diagnosis, Encounter, Treatment
from footwatch.chart.places import STUMP
from footwatch.chart.statements import Stated, first_written
from footwatch.chart.wound_history.decisions import Decided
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
        decided: Decided,
    ) -> None:
        self.decided = decided
        # The wound that each diagnosis and sighting went to. Unlike `by_resource`, this stays
        # with the episode.
        self.holder: dict[str, Wound] = {}
        # The stump or recurrence that took each one's place.
        self.continued: dict[Wound, Wound] = {}
        self.with_endings: dict[Wound, None] = {}
        # The sightings that fit no wound or several.
        self.homeless: list[Sighting] = []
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

    def hold(self, key: str, wound: Wound) -> None:
        """This evidence is the wound's, and so is whatever a clinician has decided about it."""
        decided = self.decided
        if key in decided.shared:
            return
        self.holder[key] = wound
        if not wound.joined:
            wound.barred += (k for k in decided.apart.get(key, ()) if k not in wound.barred)
        wound.attended |= key in decided.attended
        if added := decided.added.get(key):
            self.put(wound, added)
        for ending in decided.endings_of.get(key, ()):
            # An added wound is the same one wherever its entry is corrected to.
            its_own = added or ending.site.could_be(wound.site)
            if its_own and ending not in (*wound.endings, *wound.overruled):
                insort(wound.endings, ending, key=lambda each: (each.made, each.resource))
                self.with_endings[wound] = None

    def put(self, wound: Wound, decision: Decision) -> None:
        wound.place, wound.site = decision.place, decision.site.refined(wound.site)
        wound.stump |= decision.place == STUMP

    def holding(self, evidence: Iterable[str]) -> Wound | None:
        """The wound that holds the first of these that any holds."""
        return next((self.holder[key] for key in evidence if key in self.holder), None)

    def decided_wound(self, key: str, site: BodySite) -> Wound | None:
        """The wound that a clinician has said that this evidence is of."""
        wound = self.holding(self.decided.ties.get(key, ()))
        if wound is None and (split := self.decided.split.get(key)):
            wound = self.begin(key, split.site.refined(site))
            self.put(wound, split)
            wound.attended = True
        return wound

    def absorb(self, kept: Wound, gone: Wound) -> None:
        """Puts one wound in the place of another, in every part of the index."""
        self.wounds.remove(gone)
        for name in gone.resources:
            self.assign(name, kept)
        self.holder |= {key: kept for key, wound in self.holder.items() if wound is gone}
        self.continued = {
            old: kept if new is gone else new
            for old, new in self.continued.items()
            if old is not gone and not (old is kept and new is gone)
        }
        for wound in self.wounds:
            if wound.successor is gone:
                wound.successor = None
            if wound.predecessor is gone:
                wound.predecessor = None
        for part in (self.live, self.with_endings, *self.by_onset.values()):
            if gone in part:
                del part[gone]
                part[kept] = None
        for part in (self.without_entry, self.unlisted, self.unfocused):
            if part.pop(gone, False) is False:
                part.pop(kept, None)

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
            if not wound.bars(new.id)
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
