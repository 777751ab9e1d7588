"""What every page shares: sign-in, roles, forms, templates and safe headers."""

import hmac
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from footwatch.findings import KINDS, URGENCIES
from footwatch.keys import split_key
from footwatch.runtime.rpc import InvalidRequest, NotFound, PeerUnavailable
from footwatch.runtime.service import Context
from footwatch.v1.healing_pb2 import WoundCourse
from footwatch_care.alerts.alert import NotAllowed
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.patient_ids import path_id, reference_of
from footwatch_care.ready_lists import LISTS
from footwatch_care.settings import CareSettings
from footwatch_care.store import tables
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.audit import record_audit
from footwatch_care.store.patients import find_patients
from footwatch_care.web import wording
from footwatch_care.web.sessions import COOKIE, SESSION_SECONDS, Signer, User

LARGEST_UPLOAD = 40 << 20
LONGEST_TEXT = 1_000
_LARGEST_FORM = 100_000
# How far an upload that is too large is read, for the fields that are sent with it.
_LONGEST_SALVAGE = 5 * LARGEST_UPLOAD
TOO_LARGE = f"That is too large. A photo may be {LARGEST_UPLOAD >> 20} MB."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Problem(Exception):
    """Ends a request with a page that says what went wrong."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Visit:
    request: Request
    user: User
    form: FormData
    # Only on a route that salvages: why its files were dropped, if they were.
    upload_fault: str = ""

    def query(self, name: str) -> str:
        return _text(self.request.query_params.get(name))

    def field(self, name: str) -> str:
        return _text(self.form.get(name))

    def file(self, name: str) -> bytes:
        upload = self.form.get(name)
        return (
            upload.file.read() if isinstance(upload, UploadFile) and not self.upload_fault else b""
        )


def number(text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise Problem(400, f"'{text}' is not a number.") from None


def _text(value: object) -> str:
    text = value.replace("\x00", "").strip() if isinstance(value, str) else ""
    if len(text) > LONGEST_TEXT:
        raise Problem(
            400, f"That is longer than {LONGEST_TEXT} characters. Go back and shorten it."
        )
    return text


def patient_url(patient: str, path: str = "", **query: str) -> str:
    source, reference = split_key(patient)
    given = urlencode({"source": source} | {name: v for name, v in query.items() if v})
    return f"/patients/{quote(path_id(reference), safe='')}{path}?{given}"


def local_path(url: str) -> str:
    """Where a form may send someone back to: this site only."""
    here = url.startswith("/") and url[1:2] not in ("/", "\\") and url.isprintable()
    return url if here else "/"


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)


ANYONE = "anyone"
Handler = Callable[[Visit], Response]


class Pages:
    def __init__(self, context: Context, manager: AlertManager, care: CareSettings) -> None:
        self.context, self.manager, self.care = context, manager, care
        self.database = manager.database
        self.signer = Signer(context.settings)
        self.router = APIRouter()
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= wording.FILTERS | {"clock": self._clock}
        self._templates.globals |= {
            "KINDS": KINDS,
            "URGENCIES": URGENCIES,
            "LISTS": LISTS,
            "care": care,
            "largest": LARGEST_UPLOAD - _LARGEST_FORM,
            "patient_url": patient_url,
        }

    @property
    def today(self) -> date:
        return datetime.fromtimestamp(self.manager.clock(), self.context.site.timezone).date()

    def route(
        self,
        method: str,
        path: str,
        role: str,
        upload: bool = False,
        admit: Callable[[Request], User] | None = None,
        salvage: bool = False,
    ) -> Callable[[Handler], Handler]:
        """`role` is who may use it. `admit` replaces the session as the way of knowing them.

        With `salvage`, the handler gets a form's fields even if its upload is too large or cut off.
        """

        def register(handler: Handler) -> Handler:
            async def endpoint(request: Request) -> Response:
                visit = Visit(request, User("", []), FormData())
                try:
                    visit.user = await run_in_threadpool(admit or self._signed_in, request)
                    self._check_role(visit, role, path)
                    if method == "POST":
                        limit = LARGEST_UPLOAD if upload else _LARGEST_FORM
                        visit.form = await _form(visit, limit, salvage)
                        _check_nonce(visit)
                    response = await run_in_threadpool(handler, visit)
                except (Problem, NotAllowed, InvalidRequest, NotFound, PeerUnavailable) as error:
                    response = self._problem_page(visit, error)
                finally:
                    await visit.form.close()
                response.headers.update(_HEADERS)
                return response

            self.router.add_route(path, endpoint, [method])
            return handler

        return register

    def render(self, visit: Visit, template: str, status: int = 200, **values: Any) -> Response:
        url = visit.request.url
        shared = {"user": visit.user, "now": self.manager.clock(), "path": url.path}
        shared |= {"here": f"{url.path}?{url.query}", "query": visit.request.query_params}
        return HTMLResponse(self._templates.get_template(template).render(shared | values), status)

    def patient(self, visit: Visit) -> str:
        """The key of the patient in the path, whom this user may see."""
        reference = reference_of(visit.request.path_params["id"])
        with self.database.read() as connection:
            found = find_patients(connection, reference, visit.query("source") or None)
        if len(found) > 1:
            raise Problem(409, "Several sources use this id. Find the patient by name instead.")
        return self.permitted(visit, found[0] if found else None)

    def permitted(self, visit: Visit, patient: str | None) -> str:
        if visit.user.patient not in (None, patient):
            raise Problem(403, "You opened Footwatch for another patient.")
        if patient is None:
            raise Problem(404, "Footwatch follows no such patient, or has no such alert.")
        return patient

    def wound(self, patient: str, wound_id: str) -> WoundCourse:
        with self.database.read() as connection:
            held = current_assessments(connection, patient)
        for wound in held["healing"].healing.wounds if "healing" in held else ():
            if wound.id == wound_id:
                return wound
        raise Problem(400, "That wound is not on this patient's chart.")

    def audit(
        self, visit: Visit, action: str, patient: str | None = None, detail: str = ""
    ) -> None:
        with self.database.write() as connection:
            now = self.manager.clock()
            record_audit(connection, now, visit.user.name, action, patient, detail)

    def _signed_in(self, request: Request) -> User:
        if session := self.signer.open(COOKIE, request.cookies.get(COOKIE, ""), SESSION_SECONDS):
            signed_out = sa.exists().where(tables.used_nonces.c.nonce == session["nonce"])
            with self.database.read() as connection:
                if not connection.scalar(sa.select(signed_out)):
                    return User(**session)
        return User("", [])

    def _check_role(self, visit: Visit, role: str, path: str) -> None:
        user = visit.user
        if role == ANYONE:
            return
        if not user.name:
            raise Problem(401, "Sign in to see this page.")
        if not any(map(user.may, role.split())):
            raise Problem(403, "Your role does not allow this.")
        if user.patient and "{id}" not in path:
            raise Problem(403, "You opened Footwatch for one patient, and can see only them.")

    def _problem_page(self, visit: Visit, error: Exception) -> Response:
        status = getattr(error, "status", 404 if isinstance(error, NotFound) else 400)
        message = str(error)
        if isinstance(error, PeerUnavailable):
            status, message = 503, "Part of Footwatch is not answering, and nothing was saved."
        return self.render(visit, "problem.html", status, message=message, signed_out=status == 401)

    def _clock(self, seconds: float) -> str:
        moment = datetime.fromtimestamp(seconds, self.context.site.timezone)
        return f"{wording.day(str(moment.date()))} {moment:%H:%M}"


async def _form(visit: Visit, limit: int, salvage: bool) -> FormData:
    request = visit.request
    if salvage and request.headers.get("content-type", "").startswith("multipart/"):
        parser = MultiPartParser(request.headers, _salvaged(visit), max_files=2, max_fields=100)
        try:
            return await parser.parse()
        except MultiPartException as error:
            raise Problem(400, "The form did not arrive whole. Please send it again.") from error
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > limit:
        raise Problem(413, TOO_LARGE)
    return await request.form(max_files=2, max_fields=100)


async def _salvaged(visit: Visit) -> AsyncGenerator[bytes]:
    size = 0
    with suppress(ClientDisconnect):
        async for part in visit.request.stream():
            yield part
            if (size := size + len(part)) > _LONGEST_SALVAGE:
                break
        visit.upload_fault = TOO_LARGE if size > LARGEST_UPLOAD else ""
        return
    visit.upload_fault = "The photo did not arrive whole."


def _check_nonce(visit: Visit) -> None:
    if not hmac.compare_digest(str(visit.form.get("nonce")).encode(), visit.user.nonce.encode()):
        raise Problem(403, "This form is out of date. Reload the page and try again.")
