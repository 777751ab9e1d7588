"""Which references are one person. Merges and record numbers are links that can be undone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from footwatch.chart.facts import AnyFact, Person
from footwatch.keys import join_key, key_reference


class Record(Struct, frozen=True):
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

    merges = [merge for person in people for merge in _merges(person)]
    survivor = _survivors(merges)
    claimants: dict[str, set[str]] = defaultdict(set)
    for person in people:
        for alias in person.aliases:
            owner = survivor.get(person.patient, person.patient)
            claimants[join_key(person.source, alias)].add(owner)
    # An identifier that two people hold points at neither.
    held_by = {alias: owners.pop() for alias, owners in claimants.items() if len(owners) == 1}
    if merges:
        # A merge that names record numbers is a merge of those who hold them.
        survivor = _survivors([(held_by.get(a, a), held_by.get(b, b)) for a, b in merges])
    survivor |= {alias: survivor.get(owner, owner) for alias, owner in held_by.items()}

    groups: dict[str, list[str]] = defaultdict(list)
    for key, held in facts.items():
        if held or not _is_alias(key):
            groups[survivor.get(key, key)].append(key)
    return [
        Record(patient, frozenset(group), [fact for key in group for fact in facts[key]])
        for patient, group in sorted(groups.items())
    ]


def retired_keys(patient: str, people: Sequence[Person]) -> set[str]:
    """The keys of the records that were merged into this patient's."""
    retired = {old for person in people for old, _ in _merges(person)} - {patient}
    for person in people if retired else ():
        own = {person.patient, *(join_key(person.source, alias) for alias in person.aliases)}
        if patient not in own and not own.isdisjoint(retired):
            retired |= own
    return retired


def _is_alias(key: str) -> bool:
    return key_reference(key).startswith("Patient?")


def _merges(person: Person) -> list[tuple[str, str]]:
    """(retired key, the key that took its place)"""
    retired = [*person.replaces, person.subject]
    return [
        (join_key(person.source, old), join_key(person.source, new))
        for new in person.replaced_by or [person.subject]
        for old in retired
        if old != new
    ]


def _survivors(merges: list[tuple[str, str]]) -> dict[str, str]:
    """For each key in a merge, the key that nothing replaces (the lowest, if that is unclear)."""
    retired = {old for old, new in merges if old != new}
    targets = {new for _, new in merges}
    groups: dict[str, set[str]] = {}
    for old, new in merges:
        smaller, larger = sorted((groups.setdefault(key, {key}) for key in (old, new)), key=len)
        if smaller is not larger:
            larger |= smaller
            groups |= dict.fromkeys(smaller, larger)
    survivors: dict[str, str] = {}
    for key, group in groups.items():
        if key not in survivors:
            survivors |= dict.fromkeys(group, min(group - retired or group & targets))
    return survivors
