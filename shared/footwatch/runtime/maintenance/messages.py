"""Erases patients from stored messages: each service's dead letters, and the embedded bus."""

from collections import Counter
from contextlib import closing, suppress

import msgspec
import sqlalchemy as sa

from footwatch import events
from footwatch.bus import Message, dead_letters, embedded
from footwatch.keys import join_key
from footwatch.runtime.maintenance.erasure import (
    ErasureRules,
    NoPatientData,
    Removal,
    apply_rules,
    delete_by,
)
from footwatch.runtime.settings import Settings
from footwatch.store.database import Database
from footwatch.store.in_list import among


def envelope_in(header: bytes) -> events.Envelope | None:
    """None for a message that is not an event."""
    with suppress(msgspec.DecodeError):
        return events.decode_envelope(header)
    return None


def erase_dead_letters(database: Database, removal: Removal) -> Counter[str]:
    table, before, theirs, replacements = dead_letters.table, removal.before, [], []
    with database.snapshot() as connection:
        for row in connection.execute(table.select()):
            if before and row.failed_at >= before and row.topic != dead_letters.UNASSESSED:
                continue
            letter = Message(row.topic, row.key, row.value, row.header)
            event = envelope_in(row.header)
            if removal.covers(row.key) or (
                event and removal.covers(join_key(event.source, event.resource))
            ):
                theirs.append(row.id)
            elif (redacted := removal.redact(letter)) != letter:
                theirs.append(row.id)
                if redacted:
                    replacements.append(redacted)
    with database.write() as connection:
        connection.execute(table.delete().where(among(table.c.id, theirs)))
        for letter in replacements:
            # The reason that it had may quote what was removed.
            why = ValueError("a removed patient was taken out of it; replay it to see the fault")
            dead_letters.DeadLetters(database).add(connection, letter, why)
    return Counter({"dead letters": len(theirs)})


def _erase_log(bus: Database, removal: Removal) -> Counter[str]:
    """Deletes their messages. One under another key is changed as its archived event is."""
    messages = embedded.messages
    removed = delete_by(messages.c.key)(bus, removal)
    if not removal.bodies_by_stamp:
        return removed
    bodies, theirs, revised = removal.bodies_by_stamp, [], {}
    with_body = sa.select(messages.c.id, messages.c.header).where(messages.c.value != b"")
    with bus.snapshot() as connection:
        for row in connection.execute(with_body):
            event = envelope_in(row.header)
            if event and (stamp := events.first_stamp(event.stamp)) in bodies:
                if body := bodies[stamp]:
                    header = events.encode_envelope(msgspec.structs.replace(event, fact=None))
                    revised[row.id] = {"value": body, "header": header}
                else:
                    theirs.append(row.id)
    with bus.write() as connection:
        connection.execute(messages.delete().where(among(messages.c.id, theirs)))
        for number, values in revised.items():
            connection.execute(messages.update().where(messages.c.id == number).values(values))
    return removed


class BusMaintenance:
    """For the embedded bus, if the site has one. Kafka keeps its messages until they expire."""

    erasure_rules: ErasureRules = {
        embedded.messages: _erase_log,
        embedded.offsets: NoPatientData("how far each service has read"),
    }

    def __init__(self, settings: Settings) -> None:
        self._file = settings.data / "db" / "bus.sqlite"

    def erase(self, removal: Removal) -> Counter[str]:
        if not self._file.exists():
            return Counter()
        with closing(Database.sqlite(self._file)) as bus:
            return apply_rules(bus, self.erasure_rules, removal)

    def compact(self) -> None:
        if self._file.exists():
            with closing(Database.sqlite(self._file)) as bus:
                bus.compact()
