"""`footwatch replay`: past events go to the services again, to be read with today's codes."""

from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from footwatch_cli.options import DataOption, SiteOption
from footwatch_cli.sources import AnySourceOption, archive_of, source_errors

_BATCH = 500


def replay(
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Only what was received since."),
    ] = None,
    source: AnySourceOption = None,
    data: DataOption = None,
    site: SiteOption = None,
) -> None:
    """Publish the archive again. First restart the services with the changed site file."""
    from footwatch.runtime.service import Context
    from footwatch.runtime.settings import load_settings
    from footwatch_gateway.archive import replayed

    with source_errors(), Context(load_settings(data=data, site=site).installed()) as context:
        start = since.replace(tzinfo=context.site.timezone) if since else None
        rows = archive_of(context).rows(source, start)
        messages = (replayed(r) for r in rows if context.reader.reads(r.resource.partition("/")[0]))
        count = 0
        while batch := list(islice(messages, _BATCH)):
            context.bus.publish(batch)
            count += len(batch)
    typer.echo(f"replayed {count:,} events")
