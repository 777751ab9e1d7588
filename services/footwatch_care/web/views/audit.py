"""The audit log's page."""

from fastapi import Response

from footwatch_care.store.audit import audit_entries
from footwatch_care.web.paging import Paging, whole
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

routes = Routes()


@routes.get("/audit", "auditor")
def audit_page(request: PageRequest) -> Response:
    paging, search, export = Paging(request), request.query("q"), whole(request.query("export"))
    with request.app.database.read() as connection:
        rows = audit_entries(connection, search, export, paging.limit, paging.offset)
    return request.render("audit.html", export=export, **paging.values(rows))
