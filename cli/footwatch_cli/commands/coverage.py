"""`footwatch coverage`: what the feed carries, and what of it is not understood."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from footwatch_cli.commands.site_models import installation
from footwatch_cli.options import DataOption, JsonOption, SiteOption
from footwatch_cli.sources import AnySourceOption, archive_of, printable, source_errors


def coverage(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Files to look at, in place of the archive.", metavar="[PATH]..."),
    ] = None,
    days: Annotated[
        int, typer.Option(min=1, max=18_000, help="Of the archive, the last this many.")
    ] = 30,
    top: Annotated[int, typer.Option(min=1, help="How many codes and reasons to list.")] = 25,
    source: AnySourceOption = None,
    as_json: JsonOption = False,
    data: DataOption = None,
    site: SiteOption = None,
) -> None:
    """Show which inputs are arriving, and the commonest codes and units that are not mapped."""
    with source_errors():
        if paths:
            report = _of_files(paths, source, site, top)
        else:
            report = _of_archive(datetime.now(UTC) - timedelta(days), source, data, site, top)
    typer.echo(json.dumps(report) if as_json else "\n".join(map(printable, _lines(report))))


def _of_files(paths: list[Path], source: str | None, site: Path | None, top: int) -> dict[str, Any]:
    from footwatch.events import Envelope
    from footwatch.fhir.reader import FactReader
    from footwatch.site import DEFAULT_SOURCE, load_site
    from footwatch_gateway.archive.coverage import Coverage
    from footwatch_gateway.files.reader import documents

    hospital, source = load_site(site), source or DEFAULT_SOURCE
    found = Coverage(FactReader(hospital))
    for file, document in documents(paths, hospital.source(source).hl7v2):
        for entry in document.entries:
            if entry.error:
                typer.echo(printable(f"{file}: {entry.explain(entry.error)}"), err=True)
            elif entry.body:
                found.add(Envelope(source, entry.resource, b""), entry.body)
    return found.report(top)


def _of_archive(
    since: datetime, source: str | None, data: Path | None, site: Path | None, top: int
) -> dict[str, Any]:
    from footwatch_gateway.archive.coverage import Coverage
    from footwatch_gateway.maintenance import GatewayMaintenance

    with installation(data, site) as context:
        archive, found = archive_of(context), Coverage(context.reader)
        for event, body, _ in archive.events(source, since):
            if body and event.origin != "derived":
                found.add(event, body)
        gateway = GatewayMaintenance("gateway", context.settings, context.database)
        keys = ("source", "kind", "count", "reason")
        waiting = [dict(zip(keys, row, strict=True)) for row in gateway.waiting_fetches()]
    return found.report(top) | {"waiting": waiting}


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for title, key in [("Events", "events"), ("Inputs", "inputs"), ("Concepts", "concepts")]:
        yield f"{title}: " + (", ".join(f"{k} {n:,}" for k, n in report[key].items()) or "none")
    yield "Never seen: " + ", ".join(report["never_seen"])
    tables = [
        ("Read by name", "by_name"),
        ("Not mapped", "unmapped"),
        ("Record numbers in a system that no FHIR Patient has; see hl7v2.authorities", "unjoined"),
        ("Set aside", "set_aside"),
        ("Yet to be read from the EHR", "waiting"),
    ]
    for title, key in tables:
        if report.get(key):
            yield from ("", f"{title}:")
        for row in report.get(key, ()):
            cells = (str(cell) for name, cell in row.items() if cell and name != "count")
            yield f"{row['count']:>9,}  " + "  ".join(cells)
