"""Operations that have begun and not finished, where every service and command can see them.

The journal has a database of its own, which is in no backup and which a restore leaves alone.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.store.database import MIGRATIONS, Database

NAME = "journal"
HISTORY = MIGRATIONS / NAME
# A move is a restore, as far as its target is concerned.
Kind = Literal["restore", "erase", "retention", "backup"]

table = sa.Table(
    "unfinished",
    sa.MetaData(),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("command", sa.Text, nullable=False),
    sa.Column("digests", sa.JSON, nullable=False),
)


@dataclass(frozen=True)
class Operation:
    kind: Kind
    # What finishes it. It names no patient.
    command: str
    # The patients whom it has begun to remove.
    digests: frozenset[str]

    @property
    def advice(self) -> str:
        return f"the last {self.kind} did not finish: run `{self.command}`"


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def unfinished(self) -> dict[Kind, Operation]:
        """Both those that are under way and those that were interrupted."""
        if not self._database.has_table(table.name):
            return {}
        with self._database.read() as connection:
            rows = connection.execute(table.select().order_by(table.c.kind))
            return {r.kind: Operation(r.kind, r.command, frozenset(r.digests)) for r in rows}

    def interrupted(self) -> list[Operation]:
        stopped = [kind for kind in self.unfinished() if not self._database.is_locked(kind)]
        # One may have finished meanwhile.
        still = self.unfinished() if stopped else {}
        return [still[kind] for kind in stopped if kind in still]

    def require_whole(self) -> None:
        if restore := self.unfinished().get("restore"):
            raise ConfigurationError(
                "this installation is only partly restored, and alerts are missing from it. "
                f"Unless the command is still running, run `{restore.command}`"
            )

    @contextmanager
    def turn(self, kind: Kind) -> Iterator[Operation | None]:
        """Waits for any other of this kind to end, and gives the one that was interrupted."""
        self._database.migrate(HISTORY)
        with self._database.lock(kind):
            yield self.unfinished().get(kind)

    def begin(self, kind: Kind, command: str, digests: Collection[str] = ()) -> None:
        """Call it within a `turn`, before anything is changed."""
        values = {"command": command, "digests": sorted(digests)}
        insert = self._database.insert(table).values(kind=kind, **values)
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["kind"], set_=values))

    def finish(self, kind: Kind) -> None:
        with self._database.write() as connection:
            connection.execute(table.delete().where(table.c.kind == kind))
