"""Messages that can never be handled as they are, kept with the reason until they are replayed."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from footwatch.bus import Bus, Message
from footwatch.retrying import TRANSIENT_ERRORS, isolate
from footwatch.store.database import MIGRATIONS, Database
from footwatch.store.in_list import among
from footwatch.store.prepared import run

HISTORY = MIGRATIONS / "dead_letters"
# The topic of a patient whose chart could not be assessed. The assessor tries again by itself.
UNASSESSED = "unassessed"
# The topic of an outbox row that the bus refused. The outbox tries again by itself too.
UNPUBLISHED = "unpublished"
_REPLAY_BATCH = 500

metadata = sa.MetaData()
table = sa.Table(
    "dead_letters",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("header", sa.LargeBinary, nullable=False),
    sa.Column("value", sa.LargeBinary, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("failed_at", sa.Double, nullable=False),
    sa.Index("dead_letters_topic", "topic"),
)
_CLEAR = table.delete().where(
    table.c.topic == UNASSESSED, among(table.c.key, sa.bindparam("patients"))
)
_COUNT = sa.select(sa.func.count()).select_from(table)


@dataclass(frozen=True)
class DeadLetter:
    id: str
    message: Message
    reason: str
    failed_at: float


class DeadLetters:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, connection: sa.Connection, message: Message, error: Exception) -> None:
        row = message._asdict() | {
            "id": letter_id(message),
            "key": _storable(message.key),
            "reason": _storable(f"{type(error).__name__}: {error}"[:500]),
            "failed_at": time.time(),
        }
        self.database.save(connection, table, [row])

    def holds(self, connection: sa.Connection, message: Message) -> bool:
        return bool(connection.scalar(_COUNT.where(table.c.id == letter_id(message))))

    def remove(self, connection: sa.Connection, message: Message) -> None:
        connection.execute(table.delete().where(table.c.id == letter_id(message)))

    def take_unpublished(self, connection: sa.Connection) -> list[Message]:
        taken = table.delete().where(table.c.topic == UNPUBLISHED).returning(table)
        return list(map(_message, connection.execute(taken)))

    def clear_unassessed(self, connection: sa.Connection, patients: Iterable[str]) -> None:
        run(connection, _CLEAR, patients=patients)

    def count(self) -> int:
        with self.database.read() as connection:
            return connection.scalar(_COUNT) or 0

    def oldest(self, limit: int) -> list[DeadLetter]:
        with self.database.read() as connection:
            rows = connection.execute(table.select().order_by(table.c.failed_at).limit(limit))
            return [DeadLetter(r.id, _message(r), r.reason, r.failed_at) for r in rows]

    def replay(self, bus: Bus) -> int:
        """Publishes each again, and says how many. One that still fails comes back."""
        query = sa.select(table.c.id).where(table.c.topic.not_in([UNASSESSED, UNPUBLISHED]))
        with self.database.read() as connection:
            ids = connection.scalars(query.order_by(table.c.failed_at)).all()
        replayed = 0
        for start in range(0, len(ids), _REPLAY_BATCH):
            batch = table.delete().where(among(table.c.id, ids[start : start + _REPLAY_BATCH]))
            with self.database.write() as connection:
                messages = list(map(_message, connection.execute(batch.returning(table))))
                refused = isolate(messages, bus.publish, TRANSIENT_ERRORS)
                for message, error in refused:
                    self.add(connection, message, error)
            replayed += len(messages) - len(refused)
        return replayed


def letter_id(message: Message) -> str:
    key = message.key.encode(errors="replace")
    return hashlib.sha256(b"\n".join([message.topic.encode(), key, *message[2:]])).hexdigest()[:16]


def _storable(text: str) -> str:
    """A NUL or a lone surrogate would make the dead letter fail as its message did."""
    return text.replace("\x00", "").encode(errors="replace").decode()


def _message(row: sa.Row[*tuple[object, ...]]) -> Message:
    return Message(row.topic, row.key, row.value, row.header)
