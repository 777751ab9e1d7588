"""What clinicians have decided about wounds, arranged by the evidence that each decision names.

A wound's id changes when earlier evidence arrives, so a decision never goes by it. It names some of
the wound's evidence, and is about whichever wound holds that.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

import msgspec

from footwatch.chart.facts import Decision, Diagnosis
from footwatch.chart.wound_history.sightings import Sighting
from footwatch.chart.wounds import DAY, SAME_ONSET, is_foot_wound

ENDINGS = ("healed", "amputated", "never_an_ulcer")


class Decided:
    """Its keys are those of diagnoses, and the resources of sightings."""

    def __init__(
        self,
        decisions: Sequence[Decision],
        diagnoses: Sequence[Diagnosis],
        sightings: Sequence[Sighting],
    ) -> None:
        # The evidence that each of these must share a wound with.
        self.ties: dict[str, tuple[str, ...]] = {s.resource: s.wound for s in sightings if s.wound}
        # The evidence that each of these may not share a wound with.
        self.apart: dict[str, list[Collection[str]]] = defaultdict(list)
        # What was split off, which begins a wound of its own.
        self.split: dict[str, Decision] = {}
        self.added: dict[str, Decision] = {}
        self.attended: set[str] = set()
        self.of_no_wound: set[str] = set()
        self.endings: list[Decision] = []
        self.endings_of: dict[str, list[Decision]] = defaultdict(list)
        self.joins: list[Decision] = []
        # The sightings that a person put with a wound, whatever wound they name.
        self.placed: set[str] = set(self.ties)
        self.diagnoses = list(diagnoses)
        # A photo of several wounds cannot stand for any one of them.
        photos = Counter(s.resource for s in sightings if s.from_photo)
        self.shared = {photo for photo, wounds in photos.items() if wounds > 1}
        if not (decisions or self.ties):
            return
        self.diagnoses = [_reopened(diagnosis, decisions) for diagnosis in diagnoses]
        self._coded = {d.key: d for d in self.diagnoses}
        self._held = {*self._coded, *(sighting.resource for sighting in sightings)}
        in_order = sorted(decisions, key=lambda each: (each.made, each.resource))
        self._assigned = {key: d.made for d in in_order if d.kind == "assigned" for key in d.others}
        for sighting in (s for s in sightings if s.wound):
            self.ties[sighting.resource] = self._standing(
                sighting.wound, sighting.made or sighting.time
            )
        for decision in in_order:
            wound, others = (
                tuple(key for key in keys if key not in self.shared)
                for keys in (
                    self._evidence(decision),
                    self._unmoved(decision.others, decision.made),
                )
            )
            self._add(msgspec.structs.replace(decision, wound=wound, others=others))

    def sightings(self, all_of_them: Sequence[Sighting]) -> list[Sighting]:
        return [
            replace(s, focus=None) if s.focus and s.resource in self.placed else s
            for s in all_of_them
            if s.resource not in self.of_no_wound
        ]

    def _add(self, decision: Decision) -> None:
        kind, wound, others = decision.kind, decision.wound, decision.others
        if kind in ENDINGS:
            self.endings.append(decision)
            for key in wound:
                self.endings_of[key].append(decision)
        elif kind == "joined":
            self.joins.append(decision)
        elif kind == "attended":
            self.attended.update(wound)
        elif kind == "added":
            self.added |= dict.fromkeys(wound, decision)
            self._keep_apart(wound, others)
        elif kind == "split":
            self._split(decision)
        elif kind == "of_no_wound":
            self.of_no_wound.update(others)
        elif kind == "assigned":
            self.of_no_wound.difference_update(others)
            self.ties |= dict.fromkeys(others, wound)
            self.placed.update(others)

    def _split(self, split: Decision) -> None:
        stay, leave = split.wound, split.others
        self._keep_apart(stay, leave)
        self.ties |= dict.fromkeys(stay, stay) | dict.fromkeys(leave, leave)
        self.split |= dict.fromkeys(leave, split)
        self.placed.update(leave)
        # It undoes an earlier join of the same two.
        self.joins = [
            join
            for join in self.joins
            if not any(
                set(a[:1]) & set(stay) and set(b[:1]) & set(leave)
                for a, b in ((join.wound, join.others), (join.others, join.wound))
            )
        ]

    def _keep_apart(self, these: Collection[str], those: Collection[str]) -> None:
        for keys, others in ((these, those), (those, these)):
            barred = frozenset(others)
            for key in keys:
                self.apart[key].append(barred)

    def _evidence(self, decision: Decision) -> tuple[str, ...]:
        if not self._held.isdisjoint(decision.wound) or not (began := decision.began):
            return self._standing(decision.wound, decision.made)
        # The EHR has replaced its resources with copies that have other ids.
        return tuple(
            d.key
            for d in self.diagnoses
            if is_foot_wound(d)
            and (start := d.onset or d.time)
            and abs(start - began) <= SAME_ONSET
            and (d.site.side, d.site.toe) == (decision.site.side, decision.site.toe)
            and d.site.could_be(decision.site)
        )

    def _unmoved(self, evidence: Sequence[str], named: datetime) -> tuple[str, ...]:
        """Leaves out what a clinician has since assigned to a wound."""
        return tuple(key for key in evidence if self._assigned.get(key, named) <= named)

    def _standing(self, evidence: Sequence[str], named: datetime) -> tuple[str, ...]:
        """Leaves out a diagnosis that has since been given a later onset: it is another wound's."""
        return tuple(
            key
            for key in self._unmoved(evidence, named)
            if not ((coded := self._coded.get(key)) and coded.onset and coded.onset > named + DAY)
            and not (coded and coded.recurred and coded.onset and coded.onset > named)
        )


def _reopened(diagnosis: Diagnosis, decisions: Sequence[Decision]) -> Diagnosis:
    """An entry that says that it has recurred may keep the onset of the wound that was ended."""
    if diagnosis.recurred and (recorded := diagnosis.time):
        for ending in decisions:
            if ending.kind in ENDINGS and ending.made < recorded and diagnosis.key in ending.wound:
                return msgspec.structs.replace(diagnosis, onset=recorded)
    return diagnosis
