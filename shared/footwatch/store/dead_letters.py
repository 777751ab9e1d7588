"""Messages that can never be handled as they are, kept with the reason until they are replayed."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from footwatch.bus import Bus, Message
from footwatch.store.database import MIGRATIONS, Database
from footwatch.store.frequent import run
from footwatch.store.lists import among

HISTORY = MIGRATIONS / "dead_letters"
# The topic of a patient whose chart could not be assessed. The assessor tries again by itself.
UNASSESSED = "unassessed"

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
_CLEAR = table.delete().where(table.c.topic == UNASSESSED, among(table.c.key))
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
            "id": _id(message),
            "key": message.key.replace("\x00", ""),
            "reason": f"{type(error).__name__}: {error}"[:500].replace("\x00", ""),
            "failed_at": time.time(),
        }
        self.database.save(connection, table, [row])

    def clear_unassessed(self, connection: sa.Connection, patients: Iterable[str]) -> None:
        run(connection, _CLEAR, these=patients)

    def count(self) -> int:
        with self.database.read() as connection:
            return connection.scalar(_COUNT) or 0

    def oldest(self, limit: int) -> list[DeadLetter]:
        with self.database.read() as connection:
            rows = connection.execute(table.select().order_by(table.c.failed_at).limit(limit))
            return [DeadLetter(r.id, _message(r), r.reason, r.failed_at) for r in rows]

    def replay(self, bus: Bus) -> int:
        """Publishes each again, and says how many. One that still fails comes back."""
        earlier = (table.c.failed_at <= time.time()) & (table.c.topic != UNASSESSED)
        batch = table.delete().where(
            table.c.id.in_(sa.select(table.c.id).where(earlier).limit(500))
        )
        replayed = 0
        while True:
            with self.database.write() as connection:
                messages = list(map(_message, connection.execute(batch.returning(table))))
                bus.publish(messages)
            if not messages:
                return replayed
            replayed += len(messages)


def _id(message: Message) -> str:
    content = b"\n".join([message.topic.encode(), message.key.encode(), *message[2:]])
    return hashlib.sha256(content).hexdigest()[:16]


def _message(row: sa.Row[*tuple[object, ...]]) -> Message:
    return Message(row.topic, row.key, row.value, row.header)
