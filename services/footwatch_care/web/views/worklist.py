"""The worklist of active alerts, and its export."""

from fastapi import Response

from footwatch.findings import kind_of
from footwatch.runtime.outbox import Row
from footwatch.v1.common_pb2 import Finding
from footwatch_care.alerts.reports import iso
from footwatch_care.store import canary
from footwatch_care.store.alerts import alert_from
from footwatch_care.store.deliveries import failed_deliveries
from footwatch_care.store.worklist import (
    MOST_COUNTED,
    WorklistFilter,
    count_by_urgency,
    worklist_rows,
)
from footwatch_care.web.csv_export import export_csv
from footwatch_care.web.paging import Paging
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

_CSV_COLUMNS = ("urgency", "alert", "summary", "foot", "next_step", "state", "raised", "due")

routes = Routes()


@routes.get("/", "viewer")
def worklist_page(request: PageRequest) -> Response:
    app, paging = request.app, Paging(request)
    with app.database.read() as connection:
        rows = worklist_rows(connection, _filter(request), paging.limit, paging.offset)
        counts = count_by_urgency(connection)
        failing = failed_deliveries(connection, app.now())
        stalled = canary.stalled(connection, app.now())
    return request.render(
        "worklist.html",
        **paging.values([(alert_from(row), row) for row in rows]),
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
    return export_csv(request, "worklist", rows, _CSV_COLUMNS, _csv_cells)


def _filter(request: PageRequest) -> WorklistFilter:
    return WorklistFilter(
        request.query("urgency"), request.query("kind"), request.query("state"), request.query("q")
    )


def _csv_cells(row: Row) -> list[object]:
    kind = kind_of(finding := Finding.FromString(row.finding))
    description = [finding.urgency, kind.title, finding.summary, finding.foot, kind.next_step]
    return [*description, row.state, iso(row.raised_at), iso(row.due_at)]
