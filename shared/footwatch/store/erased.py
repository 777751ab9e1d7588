"""The patients and resources that were erased, as digests, so that nothing brings them back."""

import hashlib
import math
import time
from collections.abc import Collection

import sqlalchemy as sa

from footwatch.store.database import MIGRATIONS, Database
from footwatch.store.frequent import run

HISTORY = MIGRATIONS / "erased"
# How long a running service may go on without knowing of an erasure.
REFRESH_SECONDS = 1.0

table = sa.Table("erased", sa.MetaData(), sa.Column("digest", sa.Text, primary_key=True))
_COUNT = sa.select(sa.func.count()).select_from(table)


def digest(key: str) -> str:
    """Of `source|reference`, which is also how messages are keyed."""
    return hashlib.sha256(key.encode()).hexdigest()[:32]


class Digests(frozenset[str]):
    def covers(self, key: str) -> bool:
        return digest(key) in self


class Erased:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._known = Digests()
        self._read_at = -math.inf

    def add(self, digests: Collection[str]) -> None:
        if digests:
            insert = self._database.insert(table).on_conflict_do_nothing()
            with self._database.write() as connection:
                connection.execute(insert, [{"digest": it} for it in sorted(digests)])

    def current(self) -> Digests:
        if (now := time.monotonic()) - self._read_at > REFRESH_SECONDS:
            with self._database.read() as connection:
                # The list only grows, so its length says whether it has changed.
                if run(connection, _COUNT)[0][0] != len(self._known):
                    self._known = Digests(connection.scalars(table.select()))
            self._read_at = now
        return self._known
