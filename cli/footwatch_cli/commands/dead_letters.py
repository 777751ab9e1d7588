"""`footwatch dead-letters`: list what could not be handled, and replay it."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from footwatch_cli.commands.site_models import installation
from footwatch_cli.options import DataOption, JsonOption
from footwatch_cli.sources import printable

_MOST_LISTED = 1_000


def dead_letters(
    replay: Annotated[bool, typer.Option("--replay", help="Publish them again.")] = False,
    as_json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """List each service's dead letters, with the reasons."""
    from footwatch.runtime.maintenance.messages import envelope_in
    from footwatch_cli.operations.stores import Stores

    def reference(header: bytes, key: str) -> str:
        event = envelope_in(header)
        return event.resource if event else key

    with installation(data, None) as context, Stores(context.settings, context.database) as stores:
        stores.require_access()
        for service in stores.services:
            if (letters := service.open_dead_letters()) is None:
                continue
            if replay:
                typer.echo(f"{service.name}: replayed {letters.replay(context.bus)}")
                continue
            if not as_json:
                typer.echo(f"{service.name}: {letters.count()}")
            for letter in letters.oldest(_MOST_LISTED):
                row = {
                    "service": service.name,
                    "failed": datetime.fromtimestamp(letter.failed_at, UTC).isoformat(
                        " ", "seconds"
                    ),
                    "topic": letter.message.topic,
                    "reference": reference(letter.message.header, letter.message.key),
                    "reason": letter.reason,
                }
                line = printable("  ".join(["", *list(row.values())[1:]]))
                typer.echo(json.dumps(row) if as_json else line)
