"""A cancelled visit takes its diagnoses and its reasons with it. No I/O."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import msgspec

from footwatch.fhir.dates import parse_time
from footwatch.fhir.resources import Element, Period, Reference
from footwatch_gateway.parsing.documents import Entry

PARTS_OF_A_VISIT = ("Encounter/hl7v2-", "Condition/hl7v2-")
# Feeds leave many visits open for good. An admission is cancelled soon or never.
_RECENT = timedelta(days=7)


class _Part(Element):
    status: str | None = None
    period: Period = msgspec.field(default_factory=Period)
    recorded_date: str | None = None
    encounter: Reference | None = None
    part_of: Reference | None = None

    @property
    def start(self) -> datetime | None:
        return parse_time(self.period.start or self.recorded_date, UTC)


_decode = msgspec.json.Decoder(_Part).decode


def parts_of_cancelled(cancellation: Entry, held: Mapping[str, bytes]) -> list[str]:
    """Which of the patient's visits and diagnoses, given by name, the cancellation withdraws."""
    visits: dict[str, dict[str, _Part]] = defaultdict(dict)
    for name, body in held.items():
        part = _decode(body)
        whole = part.encounter or part.part_of
        if whole or name.startswith("Encounter/"):
            visits[(whole and whole.reference) or name][name] = part
    if cancellation.resource in visits:
        return sorted(visits[cancellation.resource])
    admitted, sent = _decode(cancellation.body).start, parse_time(cancellation.updated, UTC)

    def could_be(name: str) -> bool:
        visit = visits[name].get(name) or min(visits[name].values(), key=lambda p: str(p.start))
        if admitted and name in visits[name]:
            return visit.start == admitted
        recent = bool(sent and visit.start and sent - _RECENT <= visit.start <= sent)
        return recent and visit.status in (None, "in-progress")

    # A visit's number that is not known here is some other visit's.
    found = [] if cancellation.resource else list(filter(could_be, visits))
    return sorted(visits[found[0]]) if len(found) == 1 else []
