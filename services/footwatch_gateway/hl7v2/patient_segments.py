"""PID and MRG. No I/O.

Demographics, a death and a merge each get a Patient resource of their own, so that a later message
which knows nothing of the death or the merge cannot undo it.
"""

from collections.abc import Generator, Iterator
from datetime import UTC
from itertools import islice

import msgspec
from msgspec.structs import replace

from footwatch.chart.placeholders import is_placeholder
from footwatch.fhir.dates import parse_time
from footwatch.fhir.extensions import (
    BY_NUMBER_EXTENSION,
    DOUBTED_DEATH_EXTENSION,
)
from footwatch_gateway.hl7v2.cursor import Cursor
from footwatch_gateway.hl7v2.datatypes import (
    Json,
    record_number,
    tidy,
)
from footwatch_gateway.hl7v2.ids import id_part, link_id
from footwatch_gateway.hl7v2.message import Segment
from footwatch_gateway.hl7v2.moves import Move
from footwatch_gateway.hl7v2.times import optional_time
from footwatch_gateway.hl7v2.visit_segments import read_pv1
from footwatch_gateway.parsing.documents import Entry

# These have an MRG too, but are between two different people.
MOVES = {"A43", "A44", "A45"}
_MERGES = {"A18", "A30", "A34", "A36", "A39", "A40", "A47"}
_LINK, _UNLINK = "A24", "A37"
_MOST_RECORDS = 20
_SEXES = {"F": "female", "M": "male"}


def read_pid(at: Cursor, pid: Segment) -> Iterator[Entry]:
    earlier = at.number
    at.enter_visit(at.message.absent)
    at.enter_order(at.message.absent)
    at.number = record_number([*pid.each(3)] if pid.raw(3) else [pid[2]], at.feed.authorities)
    if at.number is None:
        raise ValueError("PID-3 has no record number")
    at.account, at.records = pid[18](), _records(pid, 3)
    if earlier and at.event == _LINK:
        yield from _merge(at, at.number, earlier)
    elif earlier and at.event == _UNLINK:
        link = f"Patient/hl7v2-{link_id(earlier, at.number)}"
        yield Entry(at.place, link, updated=at.sent)
    doubt = yield from _death(at, pid, at.number)
    born, home = optional_time(pid, 7), pid[11]
    yield _person(
        at,
        at.number,
        # The chart takes its demographics from the first of these by name.
        "" if at.is_adt and born else "-a" if born else "-b",
        doubt,
        name=[tidy({"family": pid[5](), "given": [g for g in (pid[5](2), pid[5](3)) if g]})],
        gender=_SEXES.get(pid[8]().upper()[:1]),
        birthDate=born and born[:10],
        address=[tidy({"state": home(4), "postalCode": home(5), "district": home(9)})],
    )
    if at.is_adt and at.event not in MOVES and not at.first("PV1", at.until()).name:
        yield from read_pv1(at, at.message.absent)


def read_mrg(at: Cursor, mrg: Segment) -> Iterator[Entry]:
    if at.event in _MERGES and at.number:
        if (old := _prior_number(at, mrg)) is None:
            raise ValueError("MRG-1 has no record number")
        if old != at.number:
            yield from _merge(at, old, at.number)


def read_move(at: Cursor, mrg: Segment) -> Iterator[Entry]:
    # Only a visit can move without leaving its patient.
    old = _prior_number(at, mrg) or (at.number if at.event == "A45" else None)
    if old is None or at.number is None:
        raise ValueError("MRG-1 has no record number")
    move = Move(old, at.number, new_records=at.records)
    if at.event == "A43":
        # A record that both patients are given is the one that moves between them.
        move = replace(move, records=tuple(r for r in _records(mrg, 1) if r in at.records))
    elif at.event == "A44":
        if not (account := mrg[3]() or at.account):
            raise ValueError("MRG-3 has no account number")
        move = replace(move, account=account, new_account=at.account)
    else:
        new_visit = at.first("PV1", at.until("MRG"))[19]()
        if not (visit := mrg[5]() or new_visit):
            raise ValueError("MRG-5 has no visit number")
        move = replace(move, visit=visit, new_visit=new_visit, new_account=at.account)
    if old != at.number or at.event != "A43":
        yield Entry(at.place, body=msgspec.json.encode(move), updated=at.sent, moves=True)


def _prior_number(at: Cursor, mrg: Segment) -> Json | None:
    return record_number([*mrg.each(1)] if mrg.raw(1) else [mrg[4]], at.feed.authorities)


def _records(segment: Segment, field: int) -> tuple[str, ...]:
    """See `Filing.records`. A number of another type, such as a national one, is not kept."""
    if len(given := list(islice(segment.each(field), _MOST_RECORDS))) < 2:
        return ()
    return tuple(id_part(cx(), cx(4)) for cx in given if cx() and cx(5) in ("MR", "MRN", "PI"))


def _person(at: Cursor, number: Json, aspect: str, doubt: str = "", **fields: object) -> Entry:
    known_by: list[Json] = [{"url": BY_NUMBER_EXTENSION, "valueBoolean": True}]
    if doubt:
        known_by.append({"url": DOUBTED_DEATH_EXTENSION, "valueString": doubt})
    name = id_part(number) + aspect
    return at.entry("Patient", name, extension=known_by, identifier=[number], **fields)


def _death(at: Cursor, pid: Segment, number: Json) -> Generator[Entry, None, str]:
    """Returns what is wrong with a doubtful death, which must not replace a real one."""
    said, died = pid[30]().upper()[:1], optional_time(pid, 29)
    moment = parse_time(died, UTC)
    dated = moment is not None and not is_placeholder(moment)
    at.dead = said == "Y" or (dated and said != "N")
    if at.dead:
        undated = {"deceasedBoolean": True, "meta": tidy({"lastUpdated": at.sent_instant})}
        yield _person(
            at, number, "-death", "", **({"deceasedDateTime": died} if dated else undated)
        )
        return ""
    # Two quotation marks tell the receiver to clear the field.
    if at.is_adt and (said == "N" or '""' in (pid.raw(29), pid.raw(30))):
        yield _person(at, number, "-death", deceasedBoolean=False)
    if dated:
        return "PID-29 gives a date of death, yet PID-30 says that there was no death"
    return "PID-29 is a placeholder or cannot be read" if pid[29]().strip("0") else ""


def _merge(at: Cursor, old: Json, new: Json) -> Iterator[Entry]:
    # A record number that no fact uses links nobody.
    yield _person(at, old, "-merged")
    link = [
        {"type": "replaces", "other": {"identifier": old}},
        {"type": "replaced-by", "other": {"identifier": new}},
    ]
    yield at.entry("Patient", link_id(old, new), link=link)
