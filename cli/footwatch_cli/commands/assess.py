"""`footwatch assess`: files in, assessments out, with no server."""

import json
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from footwatch_cli.errors import plain_errors
from footwatch_cli.options import JsonOption, PathsArgument, SiteOption, day_option
from footwatch_cli.sources import printable, source_errors

if TYPE_CHECKING:
    from footwatch_cli.offline import OfflineRecord

_MOST_COMPLAINTS = 50


def assess(
    paths: PathsArgument,
    as_of: Annotated[datetime | None, day_option("Assess as at that day's end.")] = None,
    as_json: JsonOption = False,
    site: SiteOption = None,
) -> None:
    """Assess each patient with diabetes in these files. Exits with 1 if anything was unreadable."""
    from footwatch.chart.chart import Moment
    from footwatch.site import load_site
    from footwatch_cli.offline import OfflineRecord

    with plain_errors():
        hospital = load_site(site)
        record = OfflineRecord(hospital)
    with closing(record):
        complaints = _read(paths, record)
        for complaint in complaints[:_MOST_COMPLAINTS]:
            typer.echo(complaint, err=True)
        if more := complaints[_MOST_COMPLAINTS:]:
            typer.echo(f"and {len(more):,} more that could not be read", err=True)
        if as_of:
            moment = Moment.end_of(as_of.date(), hospital)
        else:
            moment = Moment.live(datetime.now(UTC), hospital)
        patients = 0
        for report in record.reports(moment):
            patients += 1
            typer.echo(json.dumps(report) if as_json else _as_text(report))
    if not patients and (not complaints or record.reader.unknown_diagnosis_systems):
        typer.echo(_nobody(record), err=True)
    if complaints:
        raise typer.Exit(1)


def _read(paths: list[Path], record: "OfflineRecord") -> list[str]:
    from footwatch.site import DEFAULT_SOURCE
    from footwatch_gateway.files.reader import documents

    with source_errors():
        found = documents(paths, record.reader.site.source(DEFAULT_SOURCE).hl7v2)
        return [
            printable(f"{file}: {text}")
            for file, document in found
            for text in record.add(document)
        ]


def _nobody(record: "OfflineRecord") -> str:
    text = "No patient in these files has diabetes on record by that date."
    if systems := sorted(record.reader.unknown_diagnosis_systems):
        text += (
            " Diagnoses use code systems that Footwatch does not know; name them under"
            f" code_systems in a site file (--site): {', '.join(systems[:5])}"
        )
    return text


def _risk_lines(risk: dict[str, Any]) -> list[str]:
    from footwatch.report import category_text, nice_text

    category = "unknown"
    if "iwgdf_category" in risk:
        category = category_text(risk["iwgdf_category"], "iwgdf_is_minimum" in risk)
    group = nice_text(risk.get("nice_group", ""), "nice_is_minimum" in risk)
    if reasons := "; ".join(reason["text"] for reason in risk.get("nice_reasons", [])):
        group += f" ({reasons})"
    lines = [f"  IWGDF category: {category}", f"  NICE risk group: {group}"]
    if risk.get("screening_due_now"):
        lines.append("  Foot examination due now: at high risk, and never examined")
    return lines


def _as_text(report: dict[str, Any]) -> str:
    from footwatch.report import amputation_text, chance_text, probable_text

    risk, survival = report["risk"], report["survival"]
    lines = [" ".join(filter(None, [report["patient"], report.get("name")]))]
    if probable := probable_text(report.get("probable_diabetes", "")):
        lines.append(f"  {probable}")
    if report.get("deceased"):
        lines.append("  Has died: no forecast or alert.")
    else:
        lines += _risk_lines(risk)
    amputation = amputation_text(survival.get("amputation_level", ""))
    labels = {
        "amputation_1y": f"{amputation} in 1 year",
        "death_1y": "Death in 1 year",
        "death_5y": "Death in 5 years",
    }
    for key in filter(survival.__contains__, labels):
        lines.append(f"  {labels[key]}: {chance_text(survival[key])} ({survival['basis'][key]})")
    for wound in report["wounds"]:
        size = f", {wound['area_cm2']:g} cm²" if "area_cm2" in wound else ""
        lines.append(f"  Wound, {wound['site']}: {wound['status']}{size}")
    for alert in report["alerts"]:
        lines.append(f"  {alert['urgency'].upper()} {alert['summary']} {alert['next_step']}")
    lines += [f"  Missing: {text}" for text in report["missing"]]
    lines += [
        f"  Set aside {item['resource']}: {item['reason']}" for item in report["set_aside"][:10]
    ]
    if more := report["set_aside"][10:]:
        lines.append(f"  Set aside {len(more)} more; --json lists them.")
    return "\n".join(map(printable, lines)) + "\n"
