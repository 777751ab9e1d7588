"""`footwatch replay`: past events go to the services again, to be read with today's codes."""

from datetime import datetime
from typing import Annotated

import typer

from footwatch_cli.commands.site_models import installation
from footwatch_cli.options import DataOption, SiteOption, day_option
from footwatch_cli.sources import AnySourceOption, archive_of


def replay(
    since: Annotated[datetime | None, day_option("Only what was received since.")] = None,
    source: AnySourceOption = None,
    notify: Annotated[
        bool, typer.Option("--notify", help="Page as for live events, if a service missed them.")
    ] = False,
    data: DataOption = None,
    site: SiteOption = None,
) -> None:
    """Publish the archive again. What the services newly find in it pages nobody."""
    from footwatch_gateway.archive.replay import Replayer

    with installation(data, site) as context:
        start = since.replace(tzinfo=context.site.timezone) if since else None
        replayer = Replayer(archive_of(context), context.reader, context.blobs, context.bus)
        count = replayer.replay_all(source, start, notify)
    typer.echo(f"replayed {count:,} events")
