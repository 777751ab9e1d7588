"""The order of the steps that erase a patient for good, or remove those long inactive."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress

from footwatch.runtime.maintenance.erasure import Leaving, Removal
from footwatch.store.blobs import urls_in
from footwatch.store.erased import REFRESH_SECONDS, Digests, digest
from footwatch.store.ledger import Ledger
from footwatch_cli.operations.stores import MOVING, Stores


def erase(stores: Stores, keys: Collection[str] = ()) -> Counter[str]:
    """Erases the patient with these keys.

    It also repeats every earlier erasure, which finishes one that was interrupted.
    """
    with stores.journal.turn("erase") as interrupted:
        asked = set(map(digest, keys))
        asked |= interrupted.digests if interrupted else set()
        stores.journal.begin("erase", "footwatch erase --again", asked)
        removed = enforce_erasures(stores, stores.blobs.names, asked)
        if asked:
            stores.care.audit_erasure()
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
    ledger, gateway = Ledger(stores.blobs), stores.gateway
    lists = [service.erasures for service in stores.services]
    gone = ledger.digests().union(asked, *(listed.current() for listed in lists))
    removed: Counter[str] = Counter()
    if not gone:
        return removed

    def update_lists() -> None:
        ledger.add(gone - ledger.digests())
        for listed in lists:
            listed.add(gone)

    update_lists()
    theirs, others = gateway.identifiers_held(Digests(gone), asked)
    # A former identifier may have been put on them by mistake, so it bars only repeats.
    gone |= set(map(digest, theirs - others - gone))
    reassigned = (others & gone).difference(asked)
    gateway.erasures.reassign(gone - reassigned, False)
    gateway.erasures.reassign(reassigned)
    while True:
        files = list_files()
        if running:
            # The services need time to learn of it, and to finish the batch that each has in hand.
            time.sleep(2 * REFRESH_SECONDS)
        leaving = Leaving(gone)
        leaving.reassigned = frozenset(reassigned)
        leaving.this_once = frozenset(theirs - others).union(asked)
        removal = gateway.plan_removal(leaving)
        gone |= set(map(digest, removal.resources))
        update_lists()
        found = _remove_everywhere(stores, removal)
        removed += found
        if not (running and found.total()):
            break
    removed["files"] += _remove_unused_files(stores, files)
    _scrub(stores)
    return removed


def inactive(stores: Stores, before: float) -> list[frozenset[str]]:
    """The keys of each patient with no event since then, and no alert on the worklist."""
    people = stores.gateway.inactive_patients(before)
    with_alerts = stores.care.patients_on_worklist()
    return [keys for keys in people if with_alerts.isdisjoint(keys)]


def remove_inactive(
    stores: Stores, people: Collection[frozenset[str]], before: float, command: str
) -> Counter[str]:
    """Unlike an erasure, it does not stop them from coming back as new patients."""
    with stores.journal.turn("retention") as interrupted:
        files = stores.blobs.names()
        # The question may have been on the screen for hours.
        still_inactive = set(inactive(stores, before)).intersection(people)
        leaving = Leaving.only(digest(key) for keys in still_inactive for key in keys)
        touched = leaving | (interrupted.digests if interrupted else frozenset())
        stores.journal.begin("retention", command, touched)
        removed = _remove_everywhere(stores, stores.gateway.plan_removal(leaving, before))
        # One of them may have come back meanwhile, to a chart that was partly removed.
        stores.gateway.resend_patients(touched)
        time.sleep(2 * REFRESH_SECONDS)
        removed["files"] += _remove_unused_files(stores, files)
        _scrub(stores)
        stores.journal.finish("retention")
    return removed


def _remove_everywhere(stores: Stores, removal: Removal) -> Counter[str]:
    removed: Counter[str] = Counter()
    for service in (*stores.models, stores.care):
        removed += service.erase(removal)
    removed += stores.bus.erase(removal)
    # The gateway goes last, because a second run would find everything else from its archive.
    return removed + stores.gateway.erase(removal)


def _remove_unused_files(stores: Stores, names: Collection[str]) -> int:
    """Removes those that nothing refers to, since nobody can say whose they are, and counts them.

    List the files well beforehand: a photo is stored a moment before the event that names it.
    """
    gateway, blobs = stores.gateway, stores.blobs
    last = gateway.last_sequence()
    used = gateway.blobs_in_archive()
    for service in stores.services:
        used |= service.blobs_in_dead_letters()
    used |= urls_in(map(blobs.files.cat_file, blobs.files.find(f"{blobs.root}/models")))
    used |= gateway.blobs_in_archive(after=last)
    removed, kept = 0, {url.rpartition(":")[2] for url in used}
    for name in names:
        if name.rpartition("/")[2] not in kept:
            with suppress(FileNotFoundError):
                blobs.files.rm_file(f"{blobs.root}/{name}")
                removed += 1
    if removed:
        # Nothing names a photo that the wound service has fetched until its analysis is archived.
        gateway.resend_fetched_photos()
    return removed


def _scrub(stores: Stores) -> None:
    """Clears what deleting leaves on the disk, and the copy that an interrupted move left."""
    stores.bus.compact()
    for service in stores.services:
        service.database.compact()
    shutil.rmtree(stores.settings.data / MOVING, ignore_errors=True)
