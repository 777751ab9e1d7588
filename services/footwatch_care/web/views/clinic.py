"""The clinic page: how alerts were answered, who was screened, and what healed."""

from fastapi import Response

from footwatch_care.store.clinic import CLINIC_DAYS, clinic_figures
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

routes = Routes()


@routes.get("/clinic", "viewer", "auditor")
def clinic_page(request: PageRequest) -> Response:
    with request.app.database.read() as connection:
        figures = clinic_figures(connection, request.app.now(), request.app.today())
    return request.render("clinic.html", figures=figures, days=CLINIC_DAYS)
