"""A page for a person who asks for an address that Footwatch does not have."""

from fastapi import Request, Response
from fastapi.exception_handlers import http_exception_handler
from starlette.exceptions import HTTPException

from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import respond
from footwatch_care.web.state import WebState

# 405 is for the address of a form, opened from a bookmark or the browser's history.
STATUSES = (404, 405)
_FOR_PROGRAMS = ("api", "fhir", "hl7v2", "cds-services", "metrics", "healthz", "readyz")


async def unknown_address(state: WebState, http: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if http.url.path.strip("/").partition("/")[0] in _FOR_PROGRAMS:
        return await http_exception_handler(http, error)

    def refuse(_: PageRequest) -> Response:
        raise HttpError(error.status_code, "Footwatch has no page at this address.")

    response = await respond(refuse, state, http)
    response.headers.update(error.headers or {})
    return response
