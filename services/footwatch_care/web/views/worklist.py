"""The worklist, and its export."""

from collections.abc import Sequence
from datetime import tzinfo
from functools import partial

from fastapi import Response

from footwatch.findings import kind_of
from footwatch.runtime.outbox import Row
from footwatch_care.alerts.alert import Alert
from footwatch_care.alerts.reports import iso
from footwatch_care.store import canary
from footwatch_care.store.alerts import alert_from, load_histories
from footwatch_care.store.deliveries import failed_deliveries
from footwatch_care.store.worklist import (
    MOST_COUNTED,
    WorklistFilter,
    count_by_urgency,
    emergencies_since,
    rows_by_id,
    worklist_rows,
)
from footwatch_care.web.csv_export import export_csv
from footwatch_care.web.forms import parse_number
from footwatch_care.web.paging import PAGE_SIZE, Paging
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

_CSV_COLUMNS = (
    "urgency",
    "alert",
    "summary",
    "foot",
    "next_step",
    "state",
    "raised",
    "due",
    "owner",
    "closed",
)

routes = Routes()


@routes.get("/", "viewer")
def worklist_page(request: PageRequest) -> Response:
    """To refresh it, worklist.js says when the page was opened and which alerts it shows."""
    app, paging, headers = request.app, Paging(request), request.http.headers
    shown = set(filter(str.isalnum, headers.get("footwatch-shown", "").split()[: 4 * PAGE_SIZE]))
    since, asked_at = parse_number(headers.get("footwatch-since", "")), app.now()
    with app.database.read() as connection:
        rows = worklist_rows(connection, _filter(request), paging.limit, paging.offset)
        kept = rows_by_id(connection, shown - {row.id for row in rows[:PAGE_SIZE]})
        arrived = emergencies_since(connection, since) if since else []
        histories = load_histories(connection, [row.id for row in (*rows, *kept)])
        counts = count_by_urgency(connection)
        failing = failed_deliveries(connection, app.now())
        stalled = canary.stalled(connection, app.now())
    return request.render(
        "worklist.html",
        **paging.values(_with_alerts(rows)),
        kept=_with_alerts(kept),
        arrived=_with_alerts(arrived),
        asked_at=asked_at,
        histories=histories,
        counts=counts,
        most=MOST_COUNTED,
        failing=failing,
        stalled=stalled,
        quiet=app.feed_monitor.warnings(),
    )


@routes.get("/worklist.csv", "viewer")
def worklist_csv(request: PageRequest) -> Response:
    with request.app.database.read() as connection:
        rows = worklist_rows(connection, _filter(request))
    cells = partial(_csv_cells, request.app.timezone)
    return export_csv(request, "worklist", rows, _CSV_COLUMNS, cells)


def _filter(request: PageRequest) -> WorklistFilter:
    owner = request.user.name if request.query("mine") else ""
    urgency, kind, state, search = map(request.query, ("urgency", "kind", "state", "q"))
    return WorklistFilter(urgency, kind, state, search, owner)


def _with_alerts(rows: Sequence[Row]) -> list[tuple[Alert, Row]]:
    return [(alert_from(row), row) for row in rows]


def _csv_cells(zone: tzinfo, row: Row) -> list[object]:
    """Its times are the site's, as on the page."""
    alert = alert_from(row)
    kind = kind_of(finding := alert.finding)
    description = [finding.urgency, kind.title, finding.summary, finding.foot, kind.next_step]
    raised, due, closed = (
        at and iso(at, zone) for at in (alert.raised_at, alert.due_at, alert.closed_at)
    )
    return [*description, alert.status, raised, due, alert.owner, closed]
