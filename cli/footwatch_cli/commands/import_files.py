"""`footwatch import`: history goes in through the gateway, behind live events."""

import tempfile
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from footwatch_cli.errors import fail
from footwatch_cli.options import DataOption, PortOption, SiteOption, day_option
from footwatch_cli.sources import SourceOption, printable, server_of, source_errors

if TYPE_CHECKING:
    from rich.progress import Progress

    from footwatch_gateway.ehr.bulk import Manifest
    from footwatch_gateway.ehr.client import Ehr
    from footwatch_gateway.files.importer import Importer


def import_files(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files, or folders of them.", metavar="[PATH]...")
    ] = None,
    bulk: Annotated[
        bool, typer.Option("--bulk", help="Ask the EHR for a Bulk Data export.")
    ] = False,
    group: Annotated[
        str | None, typer.Option(help="Export this Group, not the roster or everyone.")
    ] = None,
    since: Annotated[datetime | None, day_option("Export what changed since.")] = None,
    source: SourceOption = "ehr",
    url: Annotated[str | None, typer.Option(help="The gateway, if not on this machine.")] = None,
    data: DataOption = None,
    port: PortOption = None,
    site: SiteOption = None,
) -> None:
    """Send history to a running Footwatch. Exits with 1 if anything was refused."""
    from rich.console import Console
    from rich.progress import Progress

    from footwatch.runtime.settings import load_settings
    from footwatch.site import load_site
    from footwatch_gateway.files.importer import Importer
    from footwatch_gateway.inbound.credentials import credentials_of
    from footwatch_gateway.parsing.documents import digest

    if bool(paths) == bulk or (not bulk and (group or since)):
        fail("give files, or else --bulk with its --group and --since")
    with source_errors("; the same command will go on from where this stopped"):
        settings, hospital = load_settings(data=data, port=port, public_url=url), load_site(site)
        after = since.replace(tzinfo=hospital.timezone).isoformat() if since else None
        asked = repr([source, group, after, [str(path.resolve()) for path in paths or ()]])
        notes = settings.folder("imports") / f"{digest(asked.encode())}.json"
        importer = Importer(settings.url, credentials_of(source, hospital, settings), notes)
        if importer.resumed:
            typer.echo("Going on with an import that was not finished.", err=True)
        with closing(importer), Progress(console=Console(stderr=True)) as bars:
            if paths:
                _from_files(importer, paths, bars)
            else:
                with closing(server_of(hospital, source)) as ehr:
                    hosts = hospital.source(source).attachment_hosts
                    _from_export(importer, ehr, group, after, hosts, notes.parent, bars)
            done = importer.complete()
    for complaint in importer.progress.complaints:
        typer.echo(printable(complaint), err=True)
    if more := importer.progress.more_complaints:
        typer.echo(f"and {more:,} more", err=True)
    typer.echo(done)
    if importer.progress.complaints:
        raise typer.Exit(1)


def _from_files(importer: "Importer", paths: list[Path], bars: "Progress") -> None:
    from footwatch_gateway.files.reader import fhir_files

    if missing := [path for path in paths if not path.exists()]:
        fail(f"{missing[0]}: there is no such file or folder")
    for file in bars.track(fhir_files(paths), description="Importing"):
        state = file.stat()
        name = f"{file.resolve()} {state.st_size} {state.st_mtime_ns}"
        _send(importer, file, name, str(file), bars)


def _from_export(
    importer: "Importer",
    ehr: "Ehr",
    group: str | None,
    since: str | None,
    hosts: list[str],
    scratch: Path,
    bars: "Progress",
) -> None:
    from footwatch_gateway.ehr import bulk

    progress = importer.progress
    waiting = bars.add_task("Waiting for the export", total=None)
    manifest = _export(importer, ehr, group, since)
    bars.remove_task(waiting)
    for number, file in enumerate(
        bars.track(manifest.output + manifest.deleted, description="Importing"), 1
    ):
        # Not by its URL, which may be signed afresh each time that the manifest is read.
        if not importer.has_sent(name := f"{progress.export_url} {number}"):
            with tempfile.NamedTemporaryFile(dir=scratch, suffix=".ndjson") as kept:
                bulk.fetch(ehr, manifest, file, hosts, Path(kept.name))
                _send(importer, Path(kept.name), name, f"file {number} ({file.type})", bars)
    if manifest.error:
        importer.complain(f"the EHR lists errors in this export, at {manifest.error[0].url}")


def _export(importer: "Importer", ehr: "Ehr", group: str | None, since: str | None) -> "Manifest":
    """If an export with the optional types fails, it asks for one without them."""
    from footwatch.site import OPTIONAL_TYPES
    from footwatch_gateway.ehr import bulk
    from footwatch_gateway.ehr.client import REFUSALS

    progress, everything = importer.progress, ehr.server.types
    if (exported := ehr.server.export_types) is not None:
        everything = [name for name in everything if name in exported]
    needed = [name for name in everything if name not in OPTIONAL_TYPES]
    resumed = progress.export_url is not None
    for types in [everything] if resumed or needed == everything else [everything, needed]:
        try:
            progress.export_url = progress.export_url or bulk.start_export(ehr, types, group, since)
            importer.save()
            return bulk.await_export(ehr, progress.export_url)
        except REFUSALS as error:
            refusal = error
            # It failed or has expired, so another is asked for. A lapsed sign-in harms none.
            if not isinstance(error, PermissionError):
                progress.export_url = None
                importer.save()
    raise refusal


def _send(importer: "Importer", file: Path, name: str, label: str, bars: "Progress") -> None:
    # A packed file's full size is not known until it has been read.
    task = bars.add_task("this file", total=None if file.suffix == ".gz" else file.stat().st_size)
    importer.send(file, name, label, partial(bars.advance, task))
    bars.remove_task(task)
