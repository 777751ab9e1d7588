"""Which references are one person. Merges and record numbers are links that can be undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from footwatch.chart.facts import AnyFact, Person, patient_key


@dataclass(frozen=True)
class Record:
    """The facts of one person, under the key that survives their merges."""

    patient: str
    keys: frozenset[str]
    facts: list[AnyFact]


class FactSource(Protocol):
    def facts_of(self, keys: Collection[str]) -> Mapping[str, list[AnyFact]]: ...

    def linking_to(self, keys: Collection[str]) -> set[str]:
        """The keys of the patients whose own resource names any of these."""


def gather(keys: Iterable[str], source: FactSource) -> list[Record]:
    """The records that these keys belong to, and any that share a record number in use."""
    facts: dict[str, list[AnyFact]] = {}
    people: list[Person] = []
    frontier = set(keys)
    while frontier:
        loaded = source.facts_of(frontier)
        facts |= {key: loaded.get(key, []) for key in frontier}
        found = [fact for held in loaded.values() for fact in held if isinstance(fact, Person)]
        people += found
        # An identifier that no fact refers to links nobody: placeholders are shared by thousands.
        in_use = [key for key in frontier if facts[key] or not _is_alias(key)]
        linked = source.linking_to(in_use) if in_use else set()
        frontier = linked.union(*(person.links for person in found)) - facts.keys()

    survivor = _survivors(people)
    claimants: dict[str, set[str]] = defaultdict(set)
    for person in people:
        for alias in person.aliases:
            owner = survivor.get(person.patient, person.patient)
            claimants[patient_key(person.source, alias)].add(owner)
    # An identifier that two people hold points at neither.
    survivor |= {alias: owners.pop() for alias, owners in claimants.items() if len(owners) == 1}

    groups: dict[str, list[str]] = defaultdict(list)
    for key, held in facts.items():
        if held or not _is_alias(key):
            groups[survivor.get(key, key)].append(key)
    return [
        Record(patient, frozenset(group), [fact for key in group for fact in facts[key]])
        for patient, group in sorted(groups.items())
    ]


def _is_alias(key: str) -> bool:
    return "|Patient?" in key


def _survivors(people: list[Person]) -> dict[str, str]:
    """For each key in a merge, the key that nothing replaces (the lowest, if that is unclear)."""
    retired: set[str] = set()
    groups: dict[str, set[str]] = {}
    for person in people:
        merges = [(person.subject, new) for new in person.replaced_by]
        merges += [(old, person.subject) for old in person.replaces]
        for merge in merges:
            old, new = (patient_key(person.source, reference) for reference in merge)
            retired.add(old)
            joined = groups.get(old, {old}) | groups.get(new, {new})
            groups |= dict.fromkeys(joined, joined)
    return {key: min(group - retired or group) for key, group in groups.items()}
