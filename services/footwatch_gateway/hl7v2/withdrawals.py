"""A withdrawal, a cancelled visit or a move becomes an entry for each resource that it means.

A withdrawal names the start of an id, and means each resource that has it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from footwatch.fhir.subjects import stated
from footwatch_gateway.hl7v2.cancelled_visits import PARTS_OF_A_VISIT, parts_of_cancelled
from footwatch_gateway.hl7v2.ids import FAMILY_LENGTH
from footwatch_gateway.hl7v2.moves import MOVABLE, Move, moved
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


class Holdings:
    """What HL7 v2 has given for each patient. An empty body is a delete."""

    def __init__(self) -> None:
        self._names: dict[str | None, set[str]] = defaultdict(set)
        self.bodies: dict[str, bytes] = {}

    def add(self, entry: Entry) -> None:
        if entry.resource.startswith(MOVABLE) and not entry.by_prefix:
            self._names[stated(entry.resource, entry.body)].add(entry.resource)
            self.bodies[entry.resource] = entry.body

    def of(self, patient: str, kinds: tuple[str, ...]) -> dict[str, bytes]:
        names = self._names.get(patient, ())
        return {name: self.bodies[name] for name in names if name.startswith(kinds)}


# Gives the bodies of a patient's resources whose names start in one of these ways.
HeldBy = Callable[[str, tuple[str, ...]], Mapping[str, bytes]]


def with_deletes(
    entries: list[Entry], held: Callable[[str], Iterable[str]], held_by: HeldBy
) -> list[Entry]:
    """`held` and `held_by` find the resources that came before these entries."""
    if not any(entry.by_prefix or entry.cancels_visit or entry.moves for entry in entries):
        return entries
    return list(_expanded(entries, held, held_by))


def _expanded(
    entries: list[Entry], held: Callable[[str], Iterable[str]], held_by: HeldBy
) -> Iterator[Entry]:
    """In one pass, since each must see what those before it withdrew or moved."""
    names, earlier, whole = Names(), Holdings(), None
    by_patient = any(entry.cancels_visit or entry.moves for entry in entries)

    def standing(patient: str, kinds: tuple[str, ...]) -> dict[str, bytes]:
        known = {**held_by(patient, kinds), **earlier.of(patient, kinds)}
        return {n: body for n, old in known.items() if (body := earlier.bodies.get(n, old))}

    for entry, following in pairwise([*entries, Entry("")]):
        if entry.by_prefix:
            corrects = following.body and following.resource.startswith(entry.resource)
            whole = replace(entry, body=following.body) if corrects else entry
            gone = {*held(entry.resource), *names.starting(entry.resource)}
            found = _deletes(entry, gone - {following.resource} if corrects else gone, whole)
        elif entry.cancels_visit:
            parts = parts_of_cancelled(
                entry, standing(stated("", entry.body) or "", PARTS_OF_A_VISIT)
            )
            # A visit that is named is cancelled by an entry of its own.
            found, whole = _deletes(entry, set(parts) - {entry.resource}), None
        elif entry.moves:
            move = msgspec.json.decode(entry.body, type=Move)
            wrong, right = (standing(patient, MOVABLE) for patient in move.patients)
            found, whole = list(moved(entry, move, wrong, right)), None
        else:
            found, whole = [replace(entry, part_of=whole) if whole and whole.body else entry], None
        for each in found:
            names.add(each.resource)
            if by_patient:
                earlier.add(each)
            yield each


def _deletes(entry: Entry, names: set[str], whole: Entry | None = None) -> list[Entry]:
    return [
        Entry(entry.place, name, updated=entry.updated, part_of=whole) for name in sorted(names)
    ]


def _family(resource: str) -> str:
    return resource[: resource.index("/") + 1 + FAMILY_LENGTH]
