"""How the gateway's tables are migrated, erased, restored and checked.

The archive is the record, so the gateway also says who is who, and what is theirs.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial

import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.base import Maintenance
from footwatch.runtime.maintenance.checks import Caution, Check
from footwatch.runtime.maintenance.erasure import Leaving, NoPatientData, Removal
from footwatch.runtime.service import open_blobs
from footwatch.site import Site
from footwatch.store.blobs import BlobStore, urls_in
from footwatch.store.erased import Digests, digest
from footwatch.store.ledger import Ledger
from footwatch_gateway.archive.rereading import latest_rereading
from footwatch_gateway.archive.store import Archive
from footwatch_gateway.archive.tables import HISTORY, archive, links, open_imports, rereadings
from footwatch_gateway.ehr import failures, fetch_queue
from footwatch_gateway.inbound.credentials import all_credentials
from footwatch_gateway.maintenance import erasure, people, resending


class GatewayMaintenance(Maintenance):
    history = HISTORY
    erasure_rules = {
        open_imports: NoPatientData("each unfinished import's id, and the time of its last event"),
        rereadings: NoPatientData("how far the archive has been read again"),
        links: erasure.erase_links,
        fetch_queue.table: erasure.erase_fetches,
        # Last, because a second run would find everything else from it.
        archive: erasure.erase_events,
    }
    canary_columns = [archive.c.source, fetch_queue.table.c.source]
    disposable_tables = [rereadings]

    def after_restore(self) -> None:
        """Sends again the photos that were waiting to be analysed."""
        resending.send_again(self.database, resending.unanalysed_photos(self.database))

    def checks(self, site: Site) -> list[Check]:
        return [
            Check("sources", partial(self._check_sources, site), "mend the gateway database first"),
            Check("re-reading", self._check_rereading, "mend the gateway database first"),
            Check("notes", self._check_notes, "mend the gateway database first"),
            Check(
                "erasures",
                self._check_erasures,
                "mend the gateway database and the photo store first",
            ),
        ]

    def find_patient(self, key: str) -> people.Somebody | None:
        for person in people.everybody(self.database):
            if key in person.keys:
                return person
        held = self.plan_removal(Leaving.only({digest(key)})).resources
        return people.Somebody("no name on record", frozenset({key})) if held else None

    def inactive_patients(self, before: float) -> list[frozenset[str]]:
        """The keys of each patient with no event since then."""
        return people.inactive(self.database, before)

    def identifiers_held(self, gone: Digests, asked: Collection[str]) -> tuple[set[str], set[str]]:
        """As digests: the identifiers that erased patients ever had, and those that others have."""
        return people.identifiers_held(self.database, gone, asked)

    def plan_removal(self, leaving: Leaving, before: float | None = None) -> Removal:
        """Changes nothing. With `before`, later events and other people's mentions are to stay."""
        return erasure.plan_removal(self.database, self._blobs, leaving, before)

    def waiting_fetches(self) -> list[tuple[str, str, int, str | None]]:
        """What has yet to be read from the EHR: each source, kind, count and reason."""
        return fetch_queue.FetchQueue(self.database).waiting()

    def followed_patients(self, source: str) -> list[str]:
        """Those whose history is read from the source's server, or none if the tables are away."""
        # The database has a check of its own.
        with suppress(sa.exc.SQLAlchemyError, ConfigurationError, OSError):
            return fetch_queue.FetchQueue(self.database).patients(source)
        return []

    def check_reads(self, source: str) -> str:
        return failures.check_reads(fetch_queue.FetchQueue(self.database), source)

    def last_sequence(self) -> int:
        return Archive(self.database).last_sequence()

    def blobs_in_archive(self, after: int = 0) -> set[str]:
        """The URLs of the blobs that the events after this sequence number name."""
        query = sa.select(archive.c.body).where(archive.c.sequence > after)
        with self.database.snapshot() as connection:
            return urls_in(connection.scalars(query))

    def resend_patients(self, digests: Collection[str]) -> None:
        """Publishes again whatever the archive holds of these patients."""
        held = self.plan_removal(Leaving.only(digests))
        resending.send_again(self.database, [*held.deleted_events, *held.emptied_events])

    def resend_unread(self, services: Sequence[resending.HeldStamps]) -> None:
        resending.send_unread(self.database, services)

    def resend_fetched_photos(self) -> None:
        """Has the wound service fetch again the remote photos that it has yet to analyse."""
        remote = resending.unanalysed_photos(self.database, archive.c.attachment == "elsewhere")
        resending.send_again(self.database, remote)

    @cached_property
    def _blobs(self) -> BlobStore:
        return open_blobs(self.settings)

    def _check_sources(self, site: Site) -> str:
        names = all_credentials(site, self.settings)
        heard = {name: Archive(self.database).last_heard(name) for name in names}
        return "; ".join(
            f"{name} last sent at {at:%F %R} UTC" if at else f"{name} has sent no live event"
            for name, at in heard.items()
        )

    def _check_rereading(self) -> str:
        if (job := latest_rereading(self.database)) is None:
            return "the gateway will read the archive again, if need be, when it starts"
        if job.finished_at:
            return f"the archive has been read with edition {job.edition}"
        if job.waiting_for:
            raise Caution(
                "the archive will be read again once every replica of these runs with the "
                f"gateway's version and site file: {job.waiting_for}"
            )
        goal = job.goal or job.history_until
        raise Caution(f"the archive is being read again: {job.position:,} of {goal:,} events")

    def _check_notes(self) -> str:
        problem, newest = archive.c.problem, sa.func.max(archive.c.sequence).label("newest")
        counted = sa.select(problem, sa.func.count().label("events"), newest)
        reasons = counted.where(problem.is_not(None)).group_by(problem).subquery()
        query = sa.select(reasons.c.events, reasons.c.problem, archive.c.resource)
        query = query.join(archive, archive.c.sequence == reasons.c.newest)
        with self.database.read() as connection:
            found = sorted(map(tuple, connection.execute(query)), reverse=True)
        waiting = f"{Archive(self.database).count_pending():,} are waiting to be read"
        if not found:
            return f"{waiting}, and none is set aside"
        listed = (f"{count:,} since {why} (the latest is {name})" for count, why, name in found)
        raise Caution(f"{waiting}. Set aside: {'; '.join(listed)}")

    def _check_erasures(self) -> str:
        gone = self.erasures.current()
        if Ledger(self._blobs).digests() ^ gone:
            raise ConfigurationError(
                "the database and the photo store disagree on who was erased: "
                "run `footwatch erase --again`"
            )
        if gone and people.still_archived(self.database, gone):
            raise ConfigurationError(
                "an erased patient is still stored: run `footwatch erase --again`"
            )
        return "the database knows of each"
