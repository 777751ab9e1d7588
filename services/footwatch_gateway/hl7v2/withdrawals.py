"""A withdrawal names the start of an id. It becomes a delete of each resource that has it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise

from msgspec.structs import replace

from footwatch.fhir.subjects import stated
from footwatch_gateway.hl7v2.cancelled_visits import PARTS_OF_A_VISIT, parts_of_cancelled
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


class Visits:
    """The visits and diagnoses that HL7 v2 has given for each patient. An empty one is deleted."""

    def __init__(self) -> None:
        self._names: dict[str | None, set[str]] = defaultdict(set)
        self.bodies: dict[str, bytes] = {}

    def add(self, entry: Entry) -> None:
        if entry.resource.startswith(PARTS_OF_A_VISIT) and not entry.by_prefix:
            self._names[stated(entry.resource, entry.body)].add(entry.resource)
            self.bodies[entry.resource] = entry.body

    def of(self, patient: str) -> dict[str, bytes]:
        return {name: self.bodies[name] for name in self._names.get(patient, ())}


def with_deletes(
    entries: list[Entry],
    held: Callable[[str], Iterable[str]],
    visits_of: Callable[[str], Mapping[str, bytes]],
) -> list[Entry]:
    """`held` and `visits_of` find the resources that came before these entries."""
    if any(entry.cancels_visit for entry in entries):
        entries = list(_with_cancelled(entries, visits_of))
    return list(_expanded(entries, held)) if any(e.by_prefix for e in entries) else entries


def _with_cancelled(
    entries: list[Entry], visits_of: Callable[[str], Mapping[str, bytes]]
) -> Iterator[Entry]:
    earlier = Visits()
    for entry in entries:
        found = [entry]
        if entry.cancels_visit:
            patient = stated("", entry.body) or ""
            known = {**visits_of(patient), **earlier.of(patient)}
            held = {n: body for n, old in known.items() if (body := earlier.bodies.get(n, old))}
            # A visit that is named is cancelled by an entry of its own.
            names = set(parts_of_cancelled(entry, held)) - {entry.resource}
            found = [Entry(entry.place, name, updated=entry.updated) for name in sorted(names)]
        for each in found:
            earlier.add(each)
            yield each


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
