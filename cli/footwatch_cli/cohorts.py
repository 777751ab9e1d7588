"""The record that a site trains on: the gateway's archive, exported files or sheets."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

import msgspec

from footwatch import events
from footwatch.errors import Refusal
from footwatch.fhir.reader import FactReader, InvalidResource
from footwatch.runtime.service import Context
from footwatch.site import DEFAULT_SOURCE
from footwatch.training import sheets
from footwatch.training.history import History
from footwatch.training.sheet_record import SheetRecord
from footwatch.training.study import Say
from footwatch_cli.sources import archive_of, printable
from footwatch_gateway.files.intake import FileIntake
from footwatch_gateway.files.reader import documents

# An envelope, its body, and when it was received.
Event = tuple[events.Envelope, bytes, datetime | None]


def read_events(
    context: Context, paths: list[Path], day_first: bool | None, say: Say
) -> Iterator[Event]:
    if not paths:
        yield from archive_of(context).events()
        return
    tables = [path for path in paths if path.suffix.lower() in sheets.ENDINGS]
    for path in tables:
        yield from _from_sheet(path, context.reader, day_first, say)
    if files := [path for path in paths if path not in tables]:
        yield from _from_files(files, context.reader, say)


def fill(history: History, read: Iterator[Event], say: Say) -> None:
    unreadable = 0
    for event in read:
        try:
            history.add(*event)
        except (InvalidResource, ValueError):
            unreadable += 1
    if unreadable:
        say(f"{unreadable:,} events could not be read, and are left out.")


def _from_sheet(
    path: Path, reader: FactReader, day_first: bool | None, say: Say
) -> Iterator[Event]:
    try:
        sheet = SheetRecord(path, reader.terms, day_first)
        if sheet.unused:
            say(printable(f"{path}: these columns are not used: {', '.join(sheet.unused)}"))
        for resource in sheet.resources():
            name = f"{resource['resourceType']}/{resource['id']}"
            yield events.Envelope(DEFAULT_SOURCE, name, b""), msgspec.json.encode(resource), None
    except sheets.BadSheet as error:
        raise Refusal(printable(f"{path}: {error}")) from error


def _from_files(paths: list[Path], reader: FactReader, say: Say) -> Iterator[Event]:
    with closing(FileIntake(reader)) as intake:
        for file, document in documents(paths, reader.site.source(DEFAULT_SOURCE).hl7v2):
            outcome = intake.accept(document)
            if problems := outcome.problems:
                say(printable(f"{file}: {len(problems):,} left out, such as {problems[0]}"))
            for item, stamp in outcome.events:
                if not item.links:
                    yield (
                        events.Envelope(DEFAULT_SOURCE, item.entry.resource, stamp),
                        item.body,
                        None,
                    )
        unread: Counter[str] = Counter()
        for event, body, problems in intake.linked():
            unread.update(problems[:1])
            yield event, body, None
    for reason, count in unread.most_common():
        say(f"{count:,} notes or drug orders were not read in full, since {reason}.")
