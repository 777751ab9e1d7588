"""`footwatch replay`: past events go to the services again, to be read with today's codes."""

from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from footwatch_cli.commands.site_models import installation
from footwatch_cli.options import DataOption, SiteOption, day_option
from footwatch_cli.sources import AnySourceOption, archive_of

_BATCH = 500


def replay(
    since: Annotated[datetime | None, day_option("Only what was received since.")] = None,
    source: AnySourceOption = None,
    data: DataOption = None,
    site: SiteOption = None,
) -> None:
    """Publish the archive again. First restart the services with the changed site file."""
    from footwatch_gateway.archive.replay import replay_messages

    with installation(data, site) as context:
        start = since.replace(tzinfo=context.site.timezone) if since else None
        messages = replay_messages(archive_of(context), context.reader, source, start)
        count = 0
        while batch := list(islice(messages, _BATCH)):
            context.bus.publish(batch)
            count += len(batch)
    typer.echo(f"replayed {count:,} events")
