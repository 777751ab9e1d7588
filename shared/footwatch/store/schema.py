"""A service's tables as its database holds them, and the migrations that build them."""

from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa
from alembic.script import ScriptDirectory

from footwatch.store.database import MIGRATIONS, Database

_VERSIONS = sa.table("alembic_version", sa.column("version_num", sa.Text))


class Schema:
    def __init__(self, database: Database, histories: Sequence[Path]) -> None:
        self._database, self._histories = database, histories

    def migrate(self) -> None:
        self._database.migrate(*self._histories)

    def rebuild(self, revisions: Sequence[str]) -> None:
        """Drops every table, and makes the tables again as they were at these revisions."""
        metadata = sa.MetaData()
        with self._database.write() as connection:
            metadata.reflect(connection)
            metadata.drop_all(connection)
        self._database.migrate(*self._histories, to=revisions)

    def tables(self) -> dict[str, sa.Table]:
        """Read from the database, so that none is overlooked, whichever version made it."""
        metadata = sa.MetaData()
        metadata.reflect(self._database.engine)
        found = sorted(metadata.tables.items())
        return {name: table for name, table in found if name != _VERSIONS.name}

    def held_revisions(self) -> list[str]:
        """The revisions that the tables are at. There are none before the first migration."""
        if not self._database.has_table(_VERSIONS.name):
            return []
        with self._database.read() as connection:
            return sorted(connection.scalars(sa.select(_VERSIONS.c.version_num)))

    def is_current(self) -> bool:
        return self.held_revisions() == sorted(self._scripts().get_heads())

    def knows(self, revisions: Sequence[str]) -> bool:
        """Whether this version of Footwatch has all of these migrations."""
        known = {script.revision for script in self._scripts().walk_revisions()}
        return known.issuperset(revisions)

    def _scripts(self) -> ScriptDirectory:
        return ScriptDirectory(MIGRATIONS, version_locations=self._histories)
