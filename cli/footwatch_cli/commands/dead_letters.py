"""`footwatch dead-letters`: list what could not be handled, and replay it."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from footwatch_cli.commands.site_models import installation
from footwatch_cli.options import DataOption, JsonOption
from footwatch_cli.sources import printable
from footwatch_cli.wiring import SERVICES

_MOST_LISTED = 1_000


def dead_letters(
    replay: Annotated[bool, typer.Option("--replay", help="Publish them again.")] = False,
    as_json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """List each service's dead letters, with the reasons."""
    import msgspec
    import sqlalchemy as sa

    from footwatch.bus.dead_letters import DeadLetters
    from footwatch.events import decode_envelope

    def reference(header: bytes, key: str) -> str:
        try:
            return decode_envelope(header).resource
        except msgspec.DecodeError:
            return key

    with installation(data, None) as context:
        for service in SERVICES:
            database = context.database(service)
            if not sa.inspect(database.engine).has_table("dead_letters"):
                continue
            letters = DeadLetters(database)
            if replay:
                typer.echo(f"{service}: replayed {letters.replay(context.bus)}")
                continue
            if not as_json:
                typer.echo(f"{service}: {letters.count()}")
            for letter in letters.oldest(_MOST_LISTED):
                row = {
                    "service": service,
                    "failed": datetime.fromtimestamp(letter.failed_at, UTC).isoformat(
                        " ", "seconds"
                    ),
                    "topic": letter.message.topic,
                    "reference": reference(letter.message.header, letter.message.key),
                    "reason": letter.reason,
                }
                line = printable("  ".join(["", *list(row.values())[1:]]))
                typer.echo(json.dumps(row) if as_json else line)
