"""An event: one version of one FHIR resource, as the gateway stamped it."""

import struct
from datetime import datetime
from typing import Literal

import msgspec

from footwatch.chart.facts import AnyFact, Statement

LIVE = "fhir.events"
BACKFILL = "fhir.backfill"
MEDIA = "fhir.media"
DERIVED = "fhir.derived"
ASSESSMENTS = "assessments"
TOPICS = (LIVE, BACKFILL, MEDIA, DERIVED, ASSESSMENTS)

# The gateway's own marker on the backfill topic; not a FHIR type.
IMPORT_COMPLETE = "ImportComplete"
# How the id starts of an import that reading the archive again called for.
_HISTORY_IMPORT = "reread:"

Origin = Literal["live", "import", "entered", "derived"]


class Linked(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the gateway found by following an event's links: see `fhir.links`."""

    statements: tuple[Statement, ...] = ()
    # The Medication that it names, as the JSON of a CodeableConcept.
    drug: str = ""
    # Why a link could not be read, if one could not.
    problem: str = ""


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
    linked: Linked | None = None
    # Set when the archive is read again. Events up to this sequence number are history.
    history_until: int | None = None
    # For a live resource that may have no date of its own: see the gateway's `archive.arrival`.
    arrived: datetime | None = None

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


def restamp(first: bytes, revision: int | None) -> bytes:
    """For an event that is sent again. It outranks its own earlier messages, and no other's."""
    return first + b"\x01" + (revision.to_bytes(4) if revision else b"")


def first_stamp(stamped: bytes) -> bytes:
    """Without what `restamp` added."""
    return stamped[: len(stamped) // 8 * 8]


def sequence_of(stamped: bytes) -> int:
    """Its place in the archive. For what was derived from an event, it is that event's place."""
    return int.from_bytes(stamped[16:24])


def history_import(history_until: int, name: str) -> str:
    return f"{_HISTORY_IMPORT}{history_until}:{name}"


def history_of_import(import_id: str | None) -> int | None:
    """The `history_until` of an id that `history_import` made."""
    if import_id and import_id.startswith(_HISTORY_IMPORT):
        return int(import_id.split(":")[1])
    return None
