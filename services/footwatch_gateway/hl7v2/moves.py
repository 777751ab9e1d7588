"""A43, A44 and A45: a record, an account or a visit was filed under the wrong patient. No I/O.

What moves gets the id that it would have had under the right patient, so that their later
corrections, discharges and cancellations find it.
"""

import re
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from footwatch.fhir.extensions import MOVED_EXTENSION
from footwatch.fhir.subjects import stated
from footwatch_gateway.hl7v2.datatypes import Json
from footwatch_gateway.hl7v2.filing import Filing, without_filing
from footwatch_gateway.hl7v2.ids import id_part
from footwatch_gateway.parsing.attachments import decode_exactly, encode_exactly, objects_in
from footwatch_gateway.parsing.documents import Entry

MOVABLE = tuple(
    f"{kind}/hl7v2-"
    for kind in (
        *("Encounter", "Condition", "Procedure", "Observation", "Media", "DiagnosticReport"),
        *("DocumentReference", "ServiceRequest", "MedicationRequest", "Appointment"),
    )
)


class Move(Struct, frozen=True):
    """The body of an entry that `moves`. With no account, visit or record, everything moves."""

    old: Json
    new: Json
    account: str = ""
    visit: str = ""
    # As `Filing.records`: those that move, and those that the right patient has.
    records: tuple[str, ...] = ()
    new_records: tuple[str, ...] = ()
    new_account: str = ""
    new_visit: str = ""

    @property
    def patients(self) -> list[str]:
        """The wrong one and the right one, as references."""
        named = ({"subject": {"identifier": number}} for number in (self.old, self.new))
        return [stated("", msgspec.json.encode(resource)) or "" for resource in named]


def moved(
    entry: Entry, move: Move, held: Mapping[str, bytes], theirs: Mapping[str, bytes]
) -> Iterator[Entry]:
    """`held` is what stands for the wrong patient, and `theirs` for the right one."""
    resources = {name: decode_exactly(body) for name, body in held.items()}
    # A diagnosis arrives last and leaves first, so that neither chart shows half of an emergency.
    names = sorted(_chosen(move, resources), key=lambda name: (name.startswith("Condition/"), name))
    gone = []
    for name in names:
        resource = _refiled(resources[name], move)
        new_name = f"{resource['resourceType']}/{resource['id']}"
        if new_name != name and new_name in theirs:
            other, own = (Filing.of(r) for r in (decode_exactly(theirs[new_name]), resource))
            if (other.visit or other.account) == (own.visit or own.account):
                # The sender has already sent it again for the right patient.
                gone.append(name)
                continue
            # Another visit's, such as a problem with the same code. Both stay.
            resource["id"] += (suffix := id_part(name)[:4])
            new_name += suffix
        if new_name != name:
            resource["extension"].append({"url": MOVED_EXTENSION, "valueString": name})
            gone.append(name)
        yield Entry(entry.place, new_name, encode_exactly(resource), updated=entry.updated)
    yield from (Entry(entry.place, name, updated=entry.updated) for name in reversed(gone))


def _chosen(move: Move, resources: Mapping[str, Json]) -> list[str]:
    filings = {name: Filing.of(resource) for name, resource in resources.items()}
    if move.records:
        return [name for name, f in filings.items() if set(f.records) & set(move.records)]
    if not (move.account or move.visit):
        return list(resources)
    of_account = {name for name, f in filings.items() if move.account and f.account == move.account}
    # Results often name their visit and not its account.
    visits = {move.visit, *(filings[name].visit for name in of_account)} - {""}
    encounters = {f"Encounter/hl7v2-{id_part(move.old, visit)}" for visit in visits}

    def of_visit(name: str) -> bool:
        """Also by its references, which are all that an earlier version kept."""
        named = {name, *(part.get("reference") for part in objects_in(resources[name]))}
        return filings[name].visit in visits or not encounters.isdisjoint(named)

    def of_another_account(name: str) -> bool:
        return bool(move.account and filings[name].account)

    return [n for n in resources if n in of_account or (of_visit(n) and not of_another_account(n))]


def _refiled(resource: Json, move: Move) -> Json:
    was = Filing.of(resource)
    visit, digests = was.visit or move.visit, {id_part(move.old): id_part(move.new)}
    if visit:
        digests[id_part(move.old, visit)] = id_part(move.new, move.new_visit or visit)
    id_fields = tuple(tuple(digests.get(f or "", f) for f in fields) for fields in was.id_fields)
    for before, after in zip(was.id_fields, id_fields, strict=True):
        digests[id_part(move.old, *before)] = id_part(move.new, *after)
    any_digest = re.compile("|".join(digests))
    for part in objects_in(resource):
        if part.get("identifier") == move.old:
            part["identifier"] = move.new
        for field in part.keys() & ("id", "reference"):
            part[field] = any_digest.sub(lambda match: digests[match[0]], part[field])
    filing = replace(
        was,
        account=move.new_account or was.account,
        visit=move.new_visit or visit,
        records=move.new_records,
        id_fields=id_fields,
    )
    kept = [e for e in without_filing(resource.get("extension", ())) if e["url"] != MOVED_EXTENSION]
    return resource | {"extension": kept + filing.extensions()}
