"""The interface through which commands migrate, back up, restore, erase and check a service."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa

from footwatch import canary
from footwatch.bus import dead_letters
from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.checks import Caution, Check
from footwatch.runtime.maintenance.erasure import ErasureRules, NoPatientData, Removal, apply_rules
from footwatch.runtime.maintenance.messages import erase_dead_letters
from footwatch.runtime.service import COMMON_HISTORIES
from footwatch.runtime.settings import Settings
from footwatch.site import Site
from footwatch.store import erased
from footwatch.store.blobs import urls_in
from footwatch.store.database import Database
from footwatch.store.dumps import dump_tables, load_tables
from footwatch.store.schema import Schema

# For the tables that every service has.
_COMMON_RULES: ErasureRules = {
    dead_letters.table: erase_dead_letters,
    erased.table: NoPatientData("the digests that keep erased patients from coming back"),
}


class Maintenance:
    """Looks after one service's tables, and no other's, without starting the service.

    A service states its `history` and its `erasure_rules`, and may add to `after_restore` and
    `checks`. The rest is the same for all. Every step can be run again after an interruption.
    """

    # The folder of its migrations.
    history: ClassVar[Path]
    # Every table that those migrations build must be listed.
    erasure_rules: ClassVar[ErasureRules]
    # A restore may overwrite the rows in which one of these columns names the canary's source,
    # and all the rows of these tables.
    canary_columns: ClassVar[Sequence[sa.Column[Any]]] = ()
    disposable_tables: ClassVar[Sequence[sa.Table]] = ()

    def __init__(
        self, name: str, settings: Settings, open_database: Callable[[str], Database]
    ) -> None:
        """The database is opened when it is first needed. The caller closes it."""
        self.name, self.settings, self._open_database = name, settings, open_database

    def after_restore(self) -> None:
        """Makes up for what no backup holds, such as the messages that were on the bus."""

    def checks(self, site: Site) -> list[Check]:
        """What `footwatch doctor` asks of this service's tables, besides `check_database`."""
        return []

    @cached_property
    def database(self) -> Database:
        return self._open_database(self.name)

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.database, [*COMMON_HISTORIES, self.history])

    @property
    def erasures(self) -> erased.Erased:
        """The service's own list of erasures, read afresh."""
        return erased.Erased(self.database)

    def open_dead_letters(self) -> dead_letters.DeadLetters | None:
        """None if the service has never run here."""
        started = self.database.has_table(dead_letters.table.name)
        return dead_letters.DeadLetters(self.database) if started else None

    def require_migrated(self) -> None:
        if not self.schema.is_current():
            raise ConfigurationError(
                f"the {self.name} service's tables are not this version's: run `footwatch migrate`"
            )

    def check_database(self) -> str:
        self.require_migrated()
        if count := dead_letters.DeadLetters(self.database).count():
            raise ConfigurationError(f"{count} dead letters: see `footwatch dead-letters`")
        if unknown := self.tables_without_a_rule():
            raise Caution(f"an erasure does not reach these unknown tables: {', '.join(unknown)}")
        return "up to date, with no dead letters"

    def back_up(self, folder: Path) -> None:
        """Copies the tables as they are, even if an earlier version made them."""
        folder.mkdir()
        dump_tables(self.database, self.schema.tables().values(), folder)

    def require_empty(self) -> None:
        """A service that has only been started counts as empty."""
        disposable = {table.name for table in (erased.table, *self.disposable_tables)}
        canary_columns = {column.table.name: column.name for column in self.canary_columns}
        for name, table in self.schema.tables().items():
            if name in disposable:
                continue
            query = table.select().limit(1)
            if name in canary_columns:
                key = sa.func.coalesce(table.c[canary_columns[name]], "")
                query = query.where(~key.startswith(canary.SOURCE, autoescape=True))
            with self.database.read() as connection:
                if connection.execute(query).first():
                    raise ConfigurationError(
                        f"{self.name}.{name} holds data, and nothing is overwritten: "
                        "give a new data folder or an empty database"
                    )

    def restore(self, folder: Path, revisions: Sequence[str]) -> None:
        """Replaces the tables with a backup's, at its revisions. Migrate them afterwards."""
        self.schema.rebuild(revisions)
        load_tables(self.database, self.schema.tables().values(), folder)

    def erase(self, removal: Removal) -> Counter[str]:
        """Applies each table's rule, and says how much was removed, by kind."""
        return apply_rules(self.database, {**_COMMON_RULES, **self.erasure_rules}, removal)

    def tables_without_a_rule(self) -> list[str]:
        ruled = {table.name for table in (*_COMMON_RULES, *self.erasure_rules)}
        return [name for name in self.schema.tables() if name not in ruled]

    def blobs_in_dead_letters(self) -> set[str]:
        with self.database.snapshot() as connection:
            letters = connection.execute(dead_letters.table.select())
            return urls_in(letter.header + letter.value for letter in letters)
