"""Facts held in memory, for work that needs no server."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from footwatch.chart.facts import AnyFact, Person
from footwatch.chart.identity import Record, gather


class _Index:
    def __init__(self, facts: Iterable[AnyFact]) -> None:
        self.facts: dict[str, list[AnyFact]] = defaultdict(list)
        self.linkers: dict[str, set[str]] = defaultdict(set)
        for fact in facts:
            self.facts[fact.patient].append(fact)
            for link in fact.links if isinstance(fact, Person) else ():
                self.linkers[link].add(fact.patient)

    def facts_of(self, keys: Collection[str]) -> dict[str, list[AnyFact]]:
        return {key: self.facts[key] for key in keys if key in self.facts}

    def linking_to(self, keys: Collection[str]) -> set[str]:
        return {patient for key in keys for patient in self.linkers.get(key, ())}


def records_of(facts: Iterable[AnyFact]) -> list[Record]:
    """Everyone's record, from the newest fact of each resource."""
    index = _Index(facts)
    return gather(list(index.facts), index)
