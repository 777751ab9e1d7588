"""The worklist, the ready lists, their CSV exports, the clinic page and the audit log."""

import csv
import io
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Response

from footwatch.findings import KINDS
from footwatch.keys import split_key
from footwatch.runtime.rpc import PeerUnavailable
from footwatch.v1.common_pb2 import Finding
from footwatch.v1.gateway_pb2 import ListSourcesRequest
from footwatch.v1.gateway_pb2_grpc import GatewayServiceStub
from footwatch_care.delivery.notices import iso
from footwatch_care.ready_lists import LISTS
from footwatch_care.store import canary
from footwatch_care.store.alerts import alert_from
from footwatch_care.store.clinic import CLINIC_DAYS, clinic_figures
from footwatch_care.store.deliveries import failed_deliveries
from footwatch_care.store.listing import Query, with_people
from footwatch_care.store.ready_lists import ready_list
from footwatch_care.store.search import narrowed
from footwatch_care.store.tables import alerts, audit, listed, patients
from footwatch_care.store.worklist import MOST_COUNTED, active_alerts, count_by_urgency
from footwatch_care.web.pages import Pages, Problem, Visit
from footwatch_care.web.wording import span

PAGE_SIZE = 50
_FEEDS_SECONDS = 5


def add_lists(pages: Pages) -> None:
    feeds = _Feeds(pages)

    def searched(visit: Visit, table: sa.Table) -> sa.FromClause:
        with pages.database.read() as connection:
            return narrowed(connection, table, visit.query("q"))

    def alerts_asked_for(visit: Visit) -> Query:
        filters = (visit.query("urgency"), visit.query("kind"), visit.query("state"))
        return with_people(active_alerts(*filters, searched(visit, alerts)))

    def list_asked_for(visit: Visit) -> tuple[str, Query]:
        if (name := visit.request.path_params["name"]) not in LISTS:
            raise Problem(404, "There is no such list.")
        query = ready_list(name, pages.today, searched(visit, listed))
        return name, with_people(query)

    def paged(visit: Visit, query: Query) -> dict[str, Any]:
        asked = visit.query("page")[:7]
        number = max(1, int(asked)) if asked.isdecimal() else 1
        with pages.database.read() as connection:
            rows = connection.execute(
                query.limit(PAGE_SIZE + 1).offset((number - 1) * PAGE_SIZE)
            ).all()

        def link(page: int) -> str:
            return "?" + urlencode({**visit.request.query_params, "page": page})

        return {
            "rows": rows[:PAGE_SIZE],
            "earlier": link(number - 1) if number > 1 else None,
            "later": link(number + 1) if len(rows) > PAGE_SIZE else None,
        }

    @pages.route("GET", "/", "viewer")
    def alerts_page(visit: Visit) -> Response:
        page = paged(visit, alerts_asked_for(visit))
        with pages.database.read() as connection:
            failing = failed_deliveries(connection, pages.manager.clock())
            stalled = canary.stalled(connection, pages.manager.clock())
            counts = count_by_urgency(connection)
        page["rows"] = [(alert_from(row), row) for row in page["rows"]]
        page |= {"counts": counts, "most": MOST_COUNTED, "failing": failing}
        return pages.render(visit, "worklist.html", **page, stalled=stalled, quiet=feeds.quiet())

    @pages.route("GET", "/worklist.csv", "viewer")
    def alerts_csv(visit: Visit) -> Response:
        header = ["urgency", "alert", "summary", "foot", "next_step", "state", "raised", "due"]

        def cells(row: Any) -> list[object]:
            finding, kind = Finding.FromString(row.finding), KINDS[row.kind]
            said = [finding.urgency, kind.title, finding.summary, finding.foot, kind.next_step]
            return [*said, row.state, iso(row.raised_at), iso(row.due_at)]

        return export(visit, "worklist", alerts_asked_for(visit), header, cells)

    @pages.route("GET", "/lists/{name}.csv", "viewer")
    def list_csv(visit: Visit) -> Response:
        return export(visit, *list_asked_for(visit), ["note"], lambda row: [row.note])

    def export(visit: Visit, name: str, query: Query, header: list[str], cells: Any) -> Response:
        with pages.database.read() as connection:
            rows = connection.execute(query).all()
        pages.audit(visit, "export", None, f"{name}, {len(rows)} rows")
        table = [
            [*split_key(row.patient), row.name, row.record_number, row.category, *cells(row)]
            for row in rows
        ]
        person = ["source", "patient", "name", "record_number", "risk_category"]
        return _csv(name, [person + header, *table])

    @pages.route("GET", "/lists/{name}", "viewer")
    def list_page(visit: Visit) -> Response:
        name, query = list_asked_for(visit)
        return pages.render(visit, "list.html", name=name, **paged(visit, query))

    @pages.route("GET", "/clinic", "viewer auditor")
    def clinic_page(visit: Visit) -> Response:
        with pages.database.read() as connection:
            figures = clinic_figures(connection, pages.manager.clock(), pages.today)
        return pages.render(visit, "clinic.html", figures=figures, days=CLINIC_DAYS)

    @pages.route("GET", "/audit", "auditor")
    def audit_page(visit: Visit) -> Response:
        query = audit.select().order_by(audit.c.id.desc())
        if text := visit.query("q"):
            theirs = (patients.c.record_number == text) | (
                patients.c.reference == f"Patient/{text}"
            )
            keys = patients.select().with_only_columns(patients.c.patient).where(theirs)
            query = query.where((audit.c.user == text) | audit.c.patient.in_(keys))
        return pages.render(visit, "audit.html", **paged(visit, query))


class _Feeds:
    """Asks the gateway now and then, however many worklists are open."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._asked_at = -float("inf")
        self._warnings: list[str] = []

    def quiet(self) -> list[str]:
        if time.monotonic() - self._asked_at > _FEEDS_SECONDS:
            self._asked_at = time.monotonic()
            self._warnings = self._ask()
        return self._warnings

    def _ask(self) -> list[str]:
        pages = self._pages
        try:
            answer = pages.context.peers.call(
                "gateway", lambda c: GatewayServiceStub(c).ListSources, ListSourcesRequest(), 1
            )
        except PeerUnavailable:
            return ["The gateway is not answering, so new results may not be arriving."]
        heard = {
            s.name: datetime.fromisoformat(s.last_event) for s in answer.sources if s.last_event
        }
        if not heard:
            return ["No live event has arrived from the EHR yet."]
        silences = {name: pages.manager.clock() - at.timestamp() for name, at in heard.items()}
        return [
            f"Nothing has come from '{name}' for {span(silence)}, so this list may be out of date."
            for name, silence in silences.items()
            if silence > pages.care.quiet_feed_hours * 3_600
        ]


def _csv(name: str, rows: Iterable[Sequence[object]]) -> Response:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows([map(_inert, row) for row in rows])
    disposition = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(out.getvalue().encode("utf-8-sig"), headers=disposition, media_type="text/csv")


def _inert(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
