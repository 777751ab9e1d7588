"""The archive's tables, and what their columns mean."""

from pathlib import Path

import sqlalchemy as sa

from footwatch import events
from footwatch.chart.facts import Photo
from footwatch.fhir.references import literal
from footwatch.runtime.outbox import Row
from footwatch.store.blobs import BlobStore
from footwatch.store.database import Serial

HISTORY = Path(__file__).parents[1] / "migrations"
# What the `origin` column holds. The outbox sends in its order, so that an import never holds up
# a live event.
STORED_ORIGINS: dict[events.Origin, str] = {
    "derived": "0-derived",
    "entered": "1-entered",
    "live": "1-live",
    "import": "2-import",
}
_ORIGINS = {stored: origin for origin, stored in STORED_ORIGINS.items()}

metadata = sa.MetaData()
archive = sa.Table(
    "archive",
    metadata,
    sa.Column("sequence", Serial, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("resource", sa.Text, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("rank", sa.LargeBinary, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("import_id", sa.Text),
    # The patient's reference as sent, where Footwatch has a use for the resource.
    sa.Column("subject", sa.Text),
    # For a photo or a Binary: its blob, the Binary/id that holds it, or "elsewhere".
    sa.Column("attachment", sa.Text),
    sa.Column("received_at", sa.Double, nullable=False),
    sa.Column("published", sa.Boolean, nullable=False),
    sa.Column("cause", sa.Text, key="trace"),
    # Empty for a delete.
    sa.Column("body", sa.LargeBinary, nullable=False),
    # See ordering.Place. Both are null unless a time of the resource has been in doubt.
    sa.Column("earned", sa.LargeBinary),
    sa.Column("fingerprint", sa.Text),
    sa.Index("archive_versions", "source", "resource", "rank", "sequence"),
    sa.Index("archive_fingerprint", "fingerprint", "source"),
    sa.Index("archive_received", "source", "origin", "received_at"),
    sa.Index("archive_outbox", "origin", "sequence"),
    sa.Index("archive_import", "import_id", "subject"),
    sa.Index("archive_attachment", "attachment"),
)
open_imports = sa.Table(
    "open_imports",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("import_id", sa.Text, primary_key=True),
    sa.Column("last_event", sa.Double, nullable=False),
)


def envelope(row: Row) -> events.Envelope:
    """The envelope of an archived event."""
    stamp = events.stamp(row.rank, row.sequence)
    return events.Envelope(
        row.source, row.resource, stamp, _ORIGINS[row.origin], row.import_id, trace=row.trace
    )


def attachment_of(fact: object) -> str | None:
    """What the `attachment` column holds for this fact."""
    if not isinstance(fact, Photo):
        return None
    if BlobStore.holds(fact.url):
        return fact.url
    named = literal(fact.url) or ""
    return named if named.startswith("Binary/") else "elsewhere"
