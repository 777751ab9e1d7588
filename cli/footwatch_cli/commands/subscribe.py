"""`footwatch subscribe`: asks the EHR to send its changes."""

import json
from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

from footwatch_cli.errors import fail
from footwatch_cli.options import DataOption, SiteOption
from footwatch_cli.sources import SourceOption, server_of, source_errors


class Content(StrEnum):
    FULL = "full-resource"
    ID_ONLY = "id-only"
    EMPTY = "empty"


def subscribe(
    url: Annotated[
        str | None, typer.Option(help="Footwatch's address, as the EHR reaches it.")
    ] = None,
    topic: Annotated[
        list[str] | None, typer.Option(help="A SubscriptionTopic's URL, for a backport server.")
    ] = None,
    content: Annotated[
        Content, typer.Option(help="What a topic's notifications hold.")
    ] = Content.FULL,
    public_key: Annotated[
        bool, typer.Option("--public-key", help="Only print the JWK Set to register with the EHR.")
    ] = False,
    source: SourceOption = "ehr",
    data: DataOption = None,
    site: SiteOption = None,
) -> None:
    """Create Footwatch's Subscriptions on the EHR, or renew those that it has."""
    from footwatch.runtime.settings import load_settings
    from footwatch.site import load_site
    from footwatch_gateway.ehr.subscriptions import endpoint_at, for_topic, for_type, register
    from footwatch_gateway.inbound.credentials import credentials_of

    with source_errors(), closing(server_of(hospital := load_site(site), source)) as ehr:
        if public_key:
            if ehr.smart is None:
                fail(f"source '{source}' has no private_key")
            typer.echo(json.dumps(ehr.smart.public_keys()))
            return
        if not ehr.server.subscriptions:
            fail(f"source '{source}' takes no Subscriptions; if it does, set `subscriptions: true`")
        settings = load_settings(data=data, public_url=url)
        if not settings.public_url:
            fail("say where the EHR reaches Footwatch, with --url or FOOTWATCH_PUBLIC_URL")
        # A token that was made up just now would be one that no gateway knows.
        if not (settings.ingest_token or hospital.source(source).token_env):
            settings.installed()
        credentials = credentials_of(source, hospital, settings)
        endpoint = endpoint_at(settings.url)
        wanted = [for_topic(name, content, endpoint, credentials) for name in topic or ()]
        wanted = wanted or [for_type(kind, endpoint, credentials) for kind in ehr.server.types]
        for line in register(ehr, wanted):
            typer.echo(line)
