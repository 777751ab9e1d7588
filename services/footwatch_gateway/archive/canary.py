"""Sends the canary in through the archive, as any event goes."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from footwatch import canary
from footwatch.runtime.service import Context
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import archive
from footwatch_gateway.parsing.admission import Admitted, admit
from footwatch_gateway.parsing.unpacking import unpack

_DIABETES = {
    "resourceType": "Condition",
    "id": "canary",
    "subject": {"reference": "Patient/canary"},
    "code": {"coding": [{"system": "http://snomed.info/sct", "code": "73211009"}]},
}
_OURS = archive.c.source == canary.SOURCE
_LATEST = sa.select(sa.func.max(archive.c.sequence)).where(_OURS).group_by(archive.c.resource)
_FORGET = archive.delete().where(_OURS, archive.c.sequence.not_in(_LATEST.correlate(None)))


class CanarySender:
    def __init__(self, context: Context, store: Archive, archived: Callable[[], None]) -> None:
        self._context, self._archive, self._archived = context, store, archived
        self._sent_at = -math.inf

    def step(self) -> bool:
        if time.monotonic() - self._sent_at >= canary.EVERY_SECONDS:
            self._send()
            self._sent_at = time.monotonic()
        return False

    def _send(self) -> None:
        name = [{"text": datetime.now(UTC).isoformat()}]
        patient = {"resourceType": "Patient", "id": "canary", "name": name}
        entries = unpack(msgspec.json.encode([patient, _DIABETES])).entries
        reader, put = self._context.reader, self._context.blobs.put
        verdicts = (admit(entry, canary.SOURCE, reader, put) for entry in entries)
        self._archive.append(canary.SOURCE, [v for v in verdicts if isinstance(v, Admitted)])
        with self._archive.database.write() as connection:
            connection.execute(_FORGET)
        self._archived()
