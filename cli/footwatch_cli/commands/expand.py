"""`footwatch expand`: save a ValueSet's codes from a terminology server, for the site file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from footwatch_cli.errors import fail
from footwatch_cli.sources import printable, source_errors

if TYPE_CHECKING:
    import httpx2

    from footwatch.terminology.value_sets import Expansion

_PAGE = 1_000
_MOST_CODES = 100_000


def expand(
    url: Annotated[str, typer.Argument(help="The ValueSet's canonical URL.")],
    file: Annotated[Path, typer.Argument(help="Where to save its expansion.")],
    server: Annotated[str, typer.Option(help="The terminology server's FHIR base URL.")],
    token: Annotated[
        str | None, typer.Option(envvar="FOOTWATCH_TERMINOLOGY_TOKEN", help="A bearer token.")
    ] = None,
) -> None:
    """Save a ValueSet's expansion from a terminology server, to list under `value_sets`."""
    from datetime import UTC, datetime

    import httpx2
    import msgspec

    from footwatch.atomic_files import write_atomically
    from footwatch.terminology.code_files import LARGEST_FILE
    from footwatch.terminology.value_sets import ValueSet, members

    headers = {"Accept": "application/fhir+json"}
    headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
    with source_errors():
        try:
            with httpx2.Client(base_url=server, headers=headers, timeout=120) as client:
                codes = members(ValueSet("ValueSet", expansion=_whole_expansion(client, url)))
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, RecursionError) as error:
            fail(printable(f"{url} could not be expanded: {error}"))
        expansion = {"timestamp": datetime.now(UTC), "total": len(codes), "contains": codes}
        saved: dict[str, Any] = {"resourceType": "ValueSet", "url": url, "status": "active"}
        content = msgspec.json.encode(saved | {"expansion": expansion})
        if len(content) > LARGEST_FILE:
            fail(f"the expansion is over {LARGEST_FILE >> 20} MB")
        write_atomically(file, content)
    typer.echo(f"Saved {len(codes):,} codes in {file}")


def _whole_expansion(client: "httpx2.Client", url: str) -> "Expansion":
    from footwatch.terminology.value_sets import Expansion, Member, flattened

    found: list[Member] = []
    while True:
        page = _page(client, url, len(found))
        entries = [
            Member(e.system, e.code, e.display, e.abstract) for e in flattened(page.contains)
        ]
        if found and entries[:1] == found[:1]:
            if page.total is None:
                # It takes no notice of paging, so it sent them all the first time.
                return Expansion(contains=found)
            raise ValueError("the server sends the first page again and again")
        found += entries
        if max(len(found), page.total or 0) > _MOST_CODES:
            raise ValueError(f"it has over {_MOST_CODES:,} codes")
        if not entries or (page.total is not None and len(found) >= page.total):
            return Expansion(page.total, found)


def _page(client: "httpx2.Client", url: str, offset: int) -> "Expansion":
    import msgspec

    from footwatch.terminology.code_files import LARGEST_FILE
    from footwatch.terminology.value_sets import ValueSet

    asked: dict[str, str | int] = {"url": url, "offset": offset, "count": _PAGE}
    body = bytearray()
    with client.stream("GET", "ValueSet/$expand", params=asked) as response:
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > LARGEST_FILE:
                raise ValueError(f"the server's answer is over {LARGEST_FILE >> 20} MB")
    if not response.is_success:
        said = body[:300].decode(errors="replace")
        raise ValueError(f"the server answered {response.status_code}: {said}")
    if (expansion := msgspec.json.decode(body, type=ValueSet).expansion) is None:
        raise ValueError("the server's answer has no expansion")
    return expansion
