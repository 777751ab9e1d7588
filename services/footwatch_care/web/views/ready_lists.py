"""The ready lists, and their exports."""

from fastapi import Response

from footwatch_care.ready_lists import DUE_NOW, LISTS
from footwatch_care.store.ready_lists import ready_list_rows, ready_list_size
from footwatch_care.web.csv_export import export_csv
from footwatch_care.web.errors import HttpError
from footwatch_care.web.paging import Paging
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

routes = Routes()


# This comes first, or the page's route would take "everyone.csv" for the name of a list.
@routes.get("/lists/{name}.csv", "viewer")
def list_csv(request: PageRequest) -> Response:
    name = _list_in_path(request)
    with request.app.database.read() as connection:
        rows = ready_list_rows(connection, name, request.app.today(), request.query("q"))
    return export_csv(request, name, rows, ["note"], lambda row: [row.note])


@routes.get("/lists/{name}", "viewer")
def list_page(request: PageRequest) -> Response:
    name, paging = _list_in_path(request), Paging(request)
    with request.app.database.read() as connection:
        rows = ready_list_rows(
            connection, name, request.app.today(), request.query("q"), paging.limit, paging.offset
        )
        counts = {DUE_NOW: ready_list_size(connection, DUE_NOW, request.app.today())}
    return request.render("list.html", name=name, counts=counts, **paging.values(rows))


def _list_in_path(request: PageRequest) -> str:
    name: str = request.http.path_params["name"]
    if name not in LISTS:
        raise HttpError(404, "There is no such list.")
    return name
