"""How far the reading of a message has got, and the entries that are made there. No I/O."""

from collections import Counter
from datetime import UTC
from functools import cached_property
from itertools import takewhile
from typing import Any

import msgspec

from footwatch.fhir.dates import parse_time
from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2.datatypes import (
    Json,
    tidy,
)
from footwatch_gateway.hl7v2.filing import Filing
from footwatch_gateway.hl7v2.ids import PART_LENGTH, id_part
from footwatch_gateway.hl7v2.message import Message, Segment
from footwatch_gateway.hl7v2.times import read_time
from footwatch_gateway.parsing.documents import Entry

_MOST_SHARED = 100


class Cursor:
    """Each segment belongs to the last patient, visit and order before it."""

    def __init__(self, message: Message, feed: Hl7Feed) -> None:
        self.message, self.feed = message, feed
        header = message.header
        self.sent = read_time(header, 7)
        self.kind = header[9]().upper()
        self.is_adt = self.kind == "ADT"
        evn = next((s for s in message.segments if s.name == "EVN"), message.absent)
        self.event = (header[9](2) or evn[1]()).upper()
        self.place, self.line = "", 0
        # The segments whose words have been read as a part of a whole text.
        self.excerpts: set[Segment] = set()
        self.dead = False
        self.number: Json | None = None
        self.visit = self.order = message.absent
        self.visit_name = self.order_name = self._visit_number = ""
        self.seen: Counter[str] = Counter()
        # See Filing.
        self.account = ""
        self.records: tuple[str, ...] = ()
        self._id_fields: dict[str, tuple[str | None, ...]] = {}

    def until(self, *names: str) -> list[Segment]:
        """The segments after this one, up to the next patient or the next of these."""
        segments = self.message.segments
        later = (segments[index] for index in range(self.line, len(segments)))
        return list(takewhile(lambda s: s.name != "PID" and s.name not in names, later))

    def first(self, name: str, segments: list[Segment]) -> Segment:
        return next((s for s in segments if s.name == name), self.message.absent)

    @cached_property
    def before_patients(self) -> list[Segment]:
        """At most a few, so that many patients cannot each repeat a long list."""
        return list(takewhile(lambda s: s.name != "PID", self.message.segments[:_MOST_SHARED]))

    @property
    def sent_instant(self) -> str | None:
        # The hour matters little here, so a time with no zone is taken as UTC.
        sent = parse_time(self.sent, UTC)
        return sent.isoformat() if sent else None

    def enter_visit(self, pv1: Segment) -> None:
        self.visit, self._visit_number = pv1, pv1[19]() or pv1[44]()
        self.visit_name = id_part(self.number, self._visit_number) if self._visit_number else ""

    def enter_order(self, obr: Segment) -> None:
        self.order, self.order_name = obr, ""
        if number := obr[3]() or obr[2]():
            self.order_name = id_part(self.message.header[3](), number, obr[4](), obr[7]())

    @property
    def visit_or_day(self) -> str:
        """A visit with no number and no time is known only by the day of its messages."""
        return self.visit_name or self.own_part("day", (self.sent or "")[:10])

    @property
    def encounter(self) -> Json | None:
        named = self.is_adt or self.visit_name
        return {"reference": f"Encounter/hl7v2-{self.visit_or_day}"} if named else None

    def own_part(self, *fields: str | None) -> str:
        """A digest of these and the record number, to start an id with. A move makes it anew."""
        self._id_fields[part := id_part(self.number, *fields)] = fields
        return part

    def filing(self, name: str) -> list[Json]:
        """The extensions that let the resource with this id be moved."""
        visit = self._visit_number
        parts = {name[:PART_LENGTH], self.visit_or_day if self.is_adt and not visit else ""}
        id_fields = tuple(self._id_fields[part] for part in sorted(parts & self._id_fields.keys()))
        return Filing(self.account, visit, self.records, id_fields).extensions()

    def entry(self, kind: str, name: str, /, **fields: object) -> Entry:
        resource = tidy({"resourceType": kind, "id": f"hl7v2-{name}", **fields})
        body = msgspec.json.encode(resource)
        return Entry(self.place, f"{kind}/hl7v2-{name}", body, updated=self.sent)

    def clinical(self, kind: str, name: str, **fields: Any) -> Entry:
        if kind != "Encounter" and self.is_adt and self.visit_name:
            fields["encounter"] = self.encounter
        fields["extension"] = [*fields.get("extension", ()), *self.filing(name)]
        return self.entry(kind, name, subject={"identifier": self.number}, **fields)

    def withdrawal(self, kind: str, start: str) -> Entry:
        return Entry(self.place, f"{kind}/hl7v2-{start}", updated=self.sent, by_prefix=True)


def marked(url: str, applies: bool) -> list[Json]:
    return [{"url": url, "valueBoolean": True}] if applies else []
