"""The audit log's page."""

from fastapi import Response

from footwatch_care.store.audit import audit_rows
from footwatch_care.web.paging import Paging
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

routes = Routes()


@routes.get("/audit", "auditor")
def audit_page(request: PageRequest) -> Response:
    paging = Paging(request)
    with request.app.database.read() as connection:
        rows = audit_rows(connection, request.query("q"), paging.limit, paging.offset)
    return request.render("audit.html", **paging.values(rows))
