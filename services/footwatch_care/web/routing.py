"""Declaring a view's route, and the steps that every request goes through on its way there."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from footwatch.runtime.rpc import InvalidRequest, NotFound, PeerUnavailable
from footwatch_care.alerts.alert import Conflict, NotAllowed
from footwatch_care.web import access
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import Form, read_form
from footwatch_care.web.request import PageRequest
from footwatch_care.web.sessions import User
from footwatch_care.web.state import WebState

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

View = Callable[[PageRequest], Response]
Authenticator = Callable[[PageRequest], User]
FormReader = Callable[[Request], Awaitable[Form]]


@dataclass(frozen=True)
class _Route:
    method: str
    path: str
    roles: tuple[access.Audience, ...]
    authenticate: Authenticator
    read: FormReader | None
    view: View


class Routes:
    """One module's routes. They hold no state, so several care services can serve them at once.

    A user needs one of a route's `roles`, so a route that names none is closed to everyone.
    `authenticate` says who the user is. A view runs in a thread, and may raise HttpError.
    """

    def __init__(self) -> None:
        self._routes: list[_Route] = []

    def get(
        self, path: str, *roles: access.Audience, authenticate: Authenticator = access.session_user
    ) -> Callable[[View], View]:
        return self._decorator(partial(_Route, "GET", path, roles, authenticate, None))

    def post(
        self,
        path: str,
        *roles: access.Audience,
        authenticate: Authenticator = access.session_user,
        read: FormReader = read_form,
    ) -> Callable[[View], View]:
        """The form must carry the user's nonce. For one with files, give `read=read_upload`."""
        return self._decorator(partial(_Route, "POST", path, roles, authenticate, read))

    def add_to(self, router: APIRouter, state: WebState) -> None:
        for route in self._routes:
            router.add_route(route.path, partial(_respond, route, state), [route.method])

    def _decorator(self, route_for: Callable[[View], _Route]) -> Callable[[View], View]:
        def register(view: View) -> View:
            self._routes.append(route_for(view))
            return view

        return register


async def respond(view: View, state: WebState, http: Request) -> Response:
    """Runs a view that has no route, and is open to anyone."""
    route = _Route("GET", "", (access.ANYONE,), access.session_user, None, view)
    return await _respond(route, state, http)


async def _respond(route: _Route, state: WebState, http: Request) -> Response:
    request = PageRequest(state, http, access.anonymous_user())
    try:
        request.user = await run_in_threadpool(route.authenticate, request)
        if route.read is read_form and not request.user.name:
            # What somebody typed is given back to them if their session has ended.
            with suppress(HttpError, HTTPException):
                request.form = await read_form(http)
        access.require_role(request.user, route.roles, route.path)
        if route.read:
            request.form = await route.read(http)
            access.require_nonce(request)
        response = await run_in_threadpool(route.view, request)
    except (HttpError, NotAllowed, InvalidRequest, NotFound, PeerUnavailable) as error:
        response = _error_page(request, error)
    finally:
        await request.form.data.close()
    response.headers.update(_HEADERS)
    return response


def _error_page(request: PageRequest, error: Exception) -> Response:
    status, message = 400, str(error)
    if isinstance(error, HttpError | Conflict):
        status = error.status
    elif isinstance(error, NotFound):
        status = 404
    elif isinstance(error, PeerUnavailable):
        status, message = 503, "Part of Footwatch is not answering, and nothing was saved."
    return request.render(
        "error.html",
        status,
        message=message,
        signed_out=status == 401,
        sent=_sent_fields(request),
        resend=status in (401, 403, 503) and _has_no_file(request),
    )


def _has_no_file(request: PageRequest) -> bool:
    return all(isinstance(value, str) for value in request.form.data.values())


def _sent_fields(request: PageRequest) -> list[tuple[str, str]]:
    """What one of our own forms held. Another site's is not offered to be sent again."""
    fields = request.form.data.multi_items()
    ours = request.http.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not ours or "nonce" not in request.form.data or request.user.roles == ["home"]:
        return []
    return [(name, value) for name, value in fields if isinstance(value, str) and name != "nonce"]
