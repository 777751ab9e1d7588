"""The request that a view is given."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from starlette.datastructures import UploadFile

from footwatch_care.store.audit import record_audit
from footwatch_care.web.forms import Form, clean_text
from footwatch_care.web.sessions import User
from footwatch_care.web.state import WebState


@dataclass
class PageRequest:
    """By the time a view has it, the user's role and the form's nonce have been checked."""

    app: WebState
    http: Request
    user: User
    form: Form = field(default_factory=Form)

    def query(self, name: str) -> str:
        """A parameter from the URL, or "" if there is none."""
        return clean_text(self.http.query_params.get(name))

    def field(self, name: str) -> str:
        """A field of the posted form, or "" if there is none."""
        return clean_text(self.form.data.get(name))

    def file(self, name: str) -> bytes:
        """An uploaded file, or no bytes if there is none or it did not arrive whole."""
        upload = self.form.data.get(name)
        if not isinstance(upload, UploadFile) or self.form.upload_error:
            return b""
        return upload.file.read()

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        url = self.http.url
        common = {
            "user": self.user,
            "now": self.app.now(),
            "path": url.path,
            "here": f"{url.path}?{url.query}",
            "query": self.http.query_params,
        }
        page = self.app.templates.get_template(template).render(common | values)
        return HTMLResponse(page, status)

    def audit(self, action: str, patient: str | None = None, detail: str = "") -> None:
        """Adds an entry to the audit log, in this user's name."""
        with self.app.database.write() as connection:
            record_audit(connection, self.app.now(), self.user.name, action, patient, detail)
