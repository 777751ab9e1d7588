"""A withdrawal names the start of an id. It becomes a delete of each resource that has it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from footwatch_gateway.hl7v2.ids import FAMILY_LENGTH
from footwatch_gateway.parsing.documents import Entry


class Names:
    """Resources' names, found by how they start."""

    def __init__(self) -> None:
        self._families: dict[str, set[str]] = defaultdict(set)

    def add(self, resource: str) -> None:
        if "/hl7v2-" in resource:
            self._families[_family(resource)].add(resource)

    def starting(self, prefix: str) -> list[str]:
        return [name for name in self._families.get(_family(prefix), ()) if name.startswith(prefix)]


def with_deletes(entries: list[Entry], held: Callable[[str], Iterable[str]]) -> list[Entry]:
    """`held` finds the resources that came before these entries."""
    return list(_expanded(entries, held)) if any(e.by_prefix for e in entries) else entries


def _expanded(entries: list[Entry], held: Callable[[str], Iterable[str]]) -> Iterator[Entry]:
    earlier, whole = Names(), None
    for entry, following in pairwise([*entries, Entry("")]):
        if entry.by_prefix:
            corrects = following.body and following.resource.startswith(entry.resource)
            whole = replace(entry, body=following.body) if corrects else entry
            names = {*held(entry.resource), *earlier.starting(entry.resource)}
            for name in sorted(names - {following.resource} if corrects else names):
                yield Entry(entry.place, name, updated=entry.updated, part_of=whole)
        else:
            earlier.add(entry.resource)
            yield replace(entry, part_of=whole) if whole and whole.body else entry
            whole = None


def _family(resource: str) -> str:
    return resource[: resource.index("/") + 1 + FAMILY_LENGTH]
