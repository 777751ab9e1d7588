"""Erasing a patient for good, and letting go of those who have long been inactive."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

import sqlalchemy as sa

from footwatch import canary
from footwatch.keys import key_source
from footwatch.store.erased import REFRESH_SECONDS, Digests, Erased, digest
from footwatch_care.store.audit import record_audit
from footwatch_care.store.tables import alerts
from footwatch_cli.operations.ledger import Ledger
from footwatch_cli.operations.people import Somebody, about, everybody, identifiers_held
from footwatch_cli.operations.stores import Stores, send_again, snapshot
from footwatch_cli.operations.strays import remove_strays
from footwatch_cli.operations.sweep import Leaving, holdings, scrub, sweep
from footwatch_gateway.archive.tables import archive


def find(stores: Stores, key: str) -> Somebody | None:
    gateway = stores.databases["gateway"]
    if named := next((person for person in everybody(gateway) if key in person.keys), None):
        return named
    held = holdings(gateway, Leaving.only({digest(key)}))
    return Somebody("no name on record", frozenset({key})) if held.resources else None


def erase(stores: Stores, somebody: Somebody | None) -> Counter[str]:
    """It also repeats every earlier erasure, which finishes one that was interrupted."""
    with stores.journal.turn("erase") as interrupted:
        asked = set(map(digest, somebody.keys if somebody else ()))
        asked |= interrupted.digests if interrupted else set()
        stores.journal.begin("erase", "footwatch erase --again", asked)
        removed = enforce_erasures(stores, stores.blobs.names, asked)
        if asked:
            with stores.databases["care"].write() as connection:
                record_audit(connection, time.time(), "operator", "erase", None)
        stores.journal.finish("erase")
    return removed


def enforce_erasures(
    stores: Stores,
    list_files: Callable[[], list[str]],
    asked: Collection[str] = (),
    running: bool = True,
) -> Counter[str]:
    """Removes whatever is held of anyone who was ever erased, until a pass finds nothing.

    `asked` are the digests of those to erase now. Listed files that are not in use go too.
    """
    ledger, gateway = Ledger(stores.blobs), stores.databases["gateway"]
    lists = {service: Erased(database) for service, database in stores.databases.items()}
    gone = ledger.digests().union(asked, *(listed.current() for listed in lists.values()))
    removed: Counter[str] = Counter()
    if not gone:
        return removed

    def publish() -> None:
        ledger.add(gone - ledger.digests())
        for listed in lists.values():
            listed.add(gone)

    publish()
    theirs, others = identifiers_held(gateway, Digests(gone), asked)
    # A former identifier may have been put on them by mistake, so it bars only repeats.
    gone |= set(map(digest, theirs - others - gone))
    reassigned = (others & gone).difference(asked)
    lists["gateway"].reassign(gone - reassigned, False)
    lists["gateway"].reassign(reassigned)
    while True:
        files = list_files()
        if running:
            # For the services to learn of it, and to finish the batch that each has in hand.
            time.sleep(2 * REFRESH_SECONDS)
        leaving = Leaving(gone)
        leaving.reassigned = frozenset(reassigned)
        leaving.this_once = frozenset(theirs - others).union(asked)
        held = holdings(gateway, leaving)
        gone |= set(map(digest, held.resources))
        publish()
        swept = sweep(stores, leaving, held)
        removed += swept
        if not (running and swept.total()):
            break
    removed["files"] += remove_strays(stores, files)
    scrub(stores)
    return removed


def inactive(stores: Stores, before: float) -> list[frozenset[str]]:
    """The keys of each patient with no event since then, and no alert on the worklist."""
    gateway = stores.databases["gateway"]
    last: dict[str, float] = defaultdict(float)
    with snapshot(gateway) as connection:
        for row in connection.execute(archive.select()):
            for key in about(row):
                last[key] = max(last[key], row.received_at)
    with stores.databases["care"].read() as connection:
        listed = sa.select(alerts.c.patient).where(alerts.c.place.is_not(None))
        staying = {*connection.scalars(listed), *(k for k, at in last.items() if at >= before)}
    staying |= {key for key in last if key_source(key) == canary.SOURCE}
    people = [person.keys for person in everybody(gateway)]
    people += [frozenset({key}) for key in last.keys() - set().union(*people)]
    return [keys for keys in people if staying.isdisjoint(keys)]


def let_go(
    stores: Stores, people: Collection[frozenset[str]], before: float, command: str
) -> Counter[str]:
    """Unlike an erasure, it does not stop them from coming back as new patients."""
    gateway = stores.databases["gateway"]
    with stores.journal.turn("retention") as interrupted:
        files = stores.blobs.names()
        # The question may have been on the screen for hours.
        still = set(inactive(stores, before)).intersection(people)
        leaving = Leaving.only(digest(key) for keys in still for key in keys)
        touched = leaving | (interrupted.digests if interrupted else frozenset())
        stores.journal.begin("retention", command, touched)
        removed = sweep(stores, leaving, holdings(gateway, leaving, before))
        # One of them may have come back meanwhile, to a chart that was partly swept.
        returned = holdings(gateway, Leaving.only(touched))
        send_again(gateway, [*returned.rows, *returned.shared_rows])
        time.sleep(2 * REFRESH_SECONDS)
        removed["files"] += remove_strays(stores, files)
        scrub(stores)
        stores.journal.finish("retention")
    return removed
