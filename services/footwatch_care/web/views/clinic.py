"""The clinic page, and the service's audit of its ulcer episodes."""

from datetime import date, timedelta

from fastapi import Response

from footwatch.clinical.audit_windows import TWELVE_WEEKS
from footwatch.runtime.outbox import Row
from footwatch_care import clinic_audit as measures
from footwatch_care.clinic_audit import Period, clinic_audit
from footwatch_care.store.clinic import CLINIC_DAYS, clinic_figures
from footwatch_care.store.episodes import count_cases, list_episodes
from footwatch_care.web.csv_export import csv_response, export_csv
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

_EXPORT = "ulcer-episodes"
_IDENTIFYING = ("site", "presented", "assessed", "started")
_MEASURED = measures.Case._fields

routes = Routes()


@routes.get("/clinic", "viewer", "auditor")
def clinic_page(request: PageRequest) -> Response:
    today = request.app.today()
    period = _year_to(today - TWELVE_WEEKS)
    with request.app.database.read() as connection:
        figures = clinic_figures(connection, request.app.now(), today)
        audit = clinic_audit(count_cases(connection, period, today))
    return request.render(
        "clinic.html", figures=figures, days=CLINIC_DAYS, period=period, audit=audit
    )


@routes.get("/clinic/ulcers", "viewer", "auditor")
def audit_page(request: PageRequest) -> Response:
    period, errors = _period(request)
    if errors:
        return request.render("clinic_audit.html", 400, period=period, errors=errors)
    with request.app.database.read() as connection:
        audit = clinic_audit(count_cases(connection, period, request.app.today()))
    return request.render(
        "clinic_audit.html", period=period, errors={}, audit=audit, measures=measures
    )


@routes.get("/clinic/ulcers.csv", "viewer", "auditor")
def audit_csv(request: PageRequest) -> Response:
    period, errors = _period(request)
    if errors:
        raise HttpError(400, " ".join(errors.values()))
    with request.app.database.read() as connection:
        rows = list_episodes(connection, period, request.app.today())
    if request.user.may("viewer"):
        columns = (*_IDENTIFYING, *_MEASURED)
        return export_csv(request, _EXPORT, rows, columns, lambda row: _cells(row, columns))
    # An auditor may see no patient's record. Sorted afresh, since the order would tell who is who.
    request.audit("export", None, f"{_EXPORT} with no names, {len(rows)} rows")
    lines = sorted([row.started[:7], *_cells(row, _MEASURED)] for row in rows)
    return csv_response(_EXPORT, ["month_started", *_MEASURED], lines)


def _cells(row: Row, columns: tuple[str, ...]) -> list[str]:
    values = (getattr(row, name) for name in columns)
    return [
        ("no", "yes")[value] if isinstance(value, bool) else "" if value is None else str(value)
        for value in values
    ]


def _year_to(last: date) -> Period:
    return Period(last - timedelta(days=364), last)


def _period(request: PageRequest) -> tuple[Period, dict[str, str]]:
    """The period that was asked for, and by field what is wrong with it."""
    days, errors = _year_to(request.app.today())._asdict(), {}
    for name in Period._fields:
        try:
            days[name] = date.fromisoformat(request.query(name) or str(days[name]))
        except ValueError:
            errors[name] = "Write the date as YYYY-MM-DD."
    if not errors and days["first"] > days["last"]:
        errors["last"] = "The period cannot end before it begins."
    return Period(**days), errors
