"""The commands: doctor, migrate, backup, restore, move, erase and retention."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from footwatch.keys import join_key
from footwatch_cli.errors import fail, plain_errors
from footwatch_cli.options import DataOption, SiteOption
from footwatch_cli.sources import SourceOption, printable
from footwatch_cli.wiring import SERVICES

if TYPE_CHECKING:
    from footwatch.runtime.maintenance.checks import Check
    from footwatch_cli.operations.stores import Stores

_YEAR_SECONDS = 365.25 * 86_400
YesOption = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def doctor(
    name: Annotated[
        str | None, typer.Argument(help="Only what this service needs.", show_default="all")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Only try all that is needed of this source's EHR.")
    ] = None,
    patient: Annotated[
        str | None, typer.Option(help="With --source, the id of a patient to try it on.")
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Also write test resources to that patient's record.")
    ] = False,
    data: DataOption = None,
    site: SiteOption = None,
) -> None:
    """Check every connection and setting, and say how to mend what is wrong."""
    from footwatch.runtime.settings import load_settings
    from footwatch.site import load_site
    from footwatch_cli.operations.checks import Doctor
    from footwatch_cli.operations.source_checks import SourceChecks
    from footwatch_cli.operations.stores import Stores

    if name and name not in SERVICES:
        fail(f"there is no service '{name}'; choose from {', '.join(SERVICES)}")
    if (name and source) or (patient and not source):
        fail("give a service, or else --source with its --patient")
    if write and not patient:
        fail("--write needs --source, and the id of a test patient in --patient")
    with plain_errors():
        settings = load_settings(data=data, site=site)
        site_file = load_site(settings.site)
        if source:
            if not (site_file.source(source).fhir or site_file.source(source).kafka):
                fail(f"source '{source}' has no fhir or kafka section in the site file (--site)")
            patient = patient and f"Patient/{patient.removeprefix('Patient/')}"
            _report(SourceChecks(site_file, source, settings).in_full(patient, write))
        settings = settings.installed()
    with Stores(settings) as stores:
        _report(Doctor(stores, site_file, [name] if name else SERVICES).checks())


def _report(checks: Iterator["Check"]) -> NoReturn:
    from footwatch_cli.operations.checks import outcome

    healthy = True
    for check in checks:
        verdict, text = outcome(check)
        typer.echo(f"{verdict:6}  {check.name}: {printable(text)}")
        healthy &= verdict != "FAILED"
    raise typer.Exit(0 if healthy else 1)


def migrate(data: DataOption = None) -> None:
    """Bring the tables and topics up to date. Safe to repeat, and while the services run."""
    with _stores(data, new=True) as stores:
        stores.journal.require_whole()
        stores.migrate()
        typer.echo("The tables are up to date.")
        if stores.settings.kafka:
            from footwatch.runtime.topics import Topics

            Topics(stores.settings).apply()
            typer.echo("The topics are up to date.")


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", file_okay=False)],
    data: DataOption = None,
) -> None:
    """Copy every table, photo and site model. The services may be running."""
    from footwatch_cli.operations.backups import back_up

    with _stores(data) as stores:
        manifest = back_up(stores, folder)
    typer.echo(f"Wrote {len(manifest.sha256):,} files to {folder}. They hold patient data.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A backup.")],
    erasures: Annotated[
        str | None,
        typer.Option(
            help="The blob store or backup with the newest list of erasures.",
            show_default="the blob store that was backed up",
        ),
    ] = None,
    data: DataOption = None,
) -> None:
    """Fill an empty installation from a backup, leaving out everyone who was erased."""
    from footwatch_cli.operations import restoring

    with _stores(data, new=True) as stores:
        made = restoring.restore(stores, folder, erasures).made
    typer.echo(f"Restored. Have each source send again from {made:%F %R} UTC.")


def move(data: DataOption = None) -> None:
    """Copy a stopped embedded site to the PostgreSQL and blob store that the environment names."""
    from footwatch_cli.operations import restoring

    with _stores(data, new=True) as target:
        settings = target.settings
        if not (settings.database_url and settings.blobs):
            fail("set FOOTWATCH_DATABASE_URL and FOOTWATCH_BLOBS to where the site is moving")
        embedded = settings.model_copy(update={"database_url": None, "blobs": None, "kafka": None})
        restoring.move(embedded.installed(), target)
    typer.echo(f"Moved. Give the new installation the tokens in {settings.data / 'secrets'}.")
    typer.echo(f"Once it runs, delete {settings.data}: later erasures will not reach it.")


def erase(
    patient: Annotated[str, typer.Argument(help="The patient's id at the source.")] = "",
    source: SourceOption = "ehr",
    again: Annotated[bool, typer.Option("--again", help="Repeat every earlier erasure.")] = False,
    yes: YesOption = False,
    data: DataOption = None,
) -> None:
    """Remove one patient for good. Whatever is sent about them later is dropped."""
    from footwatch_cli.operations import erasure

    if again == bool(patient := patient.strip()):
        fail("give a patient's id, or else --again")
    reference = patient if patient.startswith(("Patient/", "Patient?")) else f"Patient/{patient}"
    with _stores(data) as stores:
        stores.require_migrated()
        key = join_key(source, reference)
        if again or stores.gateway.erasures.current().bars(key):
            removed = _removed(erasure.erase(stores))
            typer.echo(removed if again else f"Already erased. {removed}")
            return
        if (somebody := stores.gateway.find_patient(key)) is None:
            fail(f"source '{source}' has sent nothing about {reference}; check the id and --source")
        question = f"Erase {printable(somebody.name)}? They will never get an alert again."
        if not yes:
            typer.confirm(question, abort=True)
        typer.echo(_removed(erasure.erase(stores, somebody.keys)))
        if stores.settings.kafka:
            days = stores.settings.kafka_retention_days + 1
            typer.echo(f"Kafka keeps their messages for up to {days} days. No service uses them.")


def retention(
    years: Annotated[float, typer.Option(min=1, help="How long to keep an inactive patient.")],
    yes: YesOption = False,
    data: DataOption = None,
) -> None:
    """Remove the patients who have had no event for so long, and have no alert."""
    from footwatch_cli.operations import erasure

    before = time.time() - years * _YEAR_SECONDS
    with _stores(data) as stores:
        stores.require_migrated()
        people = erasure.inactive(stores, before)
        typer.echo(f"Patients with no event for {years:g} years, and no alert: {len(people):,}")
        if people and not yes:
            typer.confirm("Remove them?", abort=True)
        if people or "retention" in stores.journal.unfinished():
            command = f"footwatch retention --years {years:g}"
            typer.echo(_removed(erasure.remove_inactive(stores, people, before, command)))


def _removed(counts: Counter[str]) -> str:
    listed = ", ".join(f"{kind}: {count:,}" for kind, count in sorted((+counts).items()))
    return f"Removed {listed}." if listed else "Nothing was left to remove."


@contextmanager
def _stores(data: Path | None, new: bool = False) -> Iterator["Stores"]:
    from footwatch.retrying import TRANSIENT_ERRORS
    from footwatch.runtime.settings import load_settings
    from footwatch_cli.operations.stores import Stores

    with plain_errors():
        settings = load_settings(data=data)
        if not (new or settings.blobs or (settings.installed().data / "blobs").is_dir()):
            fail("set FOOTWATCH_BLOBS as the services have it, or the photos would be overlooked")
        try:
            with Stores(settings if new else settings.installed()) as stores:
                stores.require_access()
                yield stores
        except TRANSIENT_ERRORS as error:
            fail(f"{getattr(error, 'orig', error)}; `footwatch doctor` may say more")
