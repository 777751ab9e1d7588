"""An event: one version of one FHIR resource, as the gateway stamped it."""

import struct
from datetime import datetime
from typing import Literal

import msgspec

from footwatch.chart.facts import AnyFact

LIVE = "fhir.events"
BACKFILL = "fhir.backfill"
MEDIA = "fhir.media"
DERIVED = "fhir.derived"
ASSESSMENTS = "assessments"
TOPICS = (LIVE, BACKFILL, MEDIA, DERIVED, ASSESSMENTS)

# The gateway's own marker on the backfill topic; not a FHIR type.
IMPORT_COMPLETE = "ImportComplete"

Origin = Literal["live", "import", "entered", "derived"]


class Envelope(msgspec.Struct, frozen=True, omit_defaults=True):
    """Travels beside the resource's JSON, which is empty for a delete or a retraction."""

    source: str
    resource: str  # as Type/id
    # Of two events for one resource, the one with the greater stamp is newer.
    stamp: bytes
    origin: Origin = "live"
    import_id: str | None = None
    # On the media topic: the blob that holds the photo, where the gateway has its bytes.
    blob: str | None = None
    # When it was received, and its trace: see runtime.tracing. None for an import or a replay.
    trace: str | None = msgspec.field(default=None, name="cause")
    # The archive held no other version, so a service with no use for it need keep no tombstone.
    # Should an older one come later, the gateway sends this again without the mark.
    only_version: bool = False
    # What the gateway read from the resource, which saves each service from reading it again.
    fact: AnyFact | None = None

    @property
    def resource_type(self) -> str:
        return self.resource.partition("/")[0]


encode_envelope = msgspec.json.Encoder().encode
decode_envelope = msgspec.json.Decoder(Envelope).decode


def rank(version: int, time: datetime | None) -> bytes:
    """The start of a stamp: bytes that sort by version, then by time."""
    microseconds = max(1, round(time.timestamp() * 1e6)) if time else 0
    return struct.pack(">QQ", version, microseconds)


def version_of(ranked: bytes) -> int:
    return int.from_bytes(ranked[:8])


def rank_after(ranked: bytes) -> bytes:
    """The lowest rank above this one."""
    return (int.from_bytes(ranked[:16]) + 1).to_bytes(16)


def stamp(ranked: bytes, sequence: int) -> bytes:
    """The archive's sequence number breaks ties, which makes the order total."""
    return ranked + struct.pack(">Q", sequence)
