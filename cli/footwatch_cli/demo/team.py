"""The demo's foot team: it signs in to the web app, and sends the forms that people would."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx2

from footwatch.runtime.settings import Settings
from footwatch_care.web.sessions import sign_in_link
from footwatch_cli.demo.case import Case, Form
from footwatch_cli.errors import fail
from footwatch_cli.wiring import MODEL_SERVICES

_PATIENCE_SECONDS = 120


@dataclass
class Team:
    settings: Settings
    api: httpx2.Client
    new_browser: Callable[[], httpx2.Client]
    # By name: each one's browser, and the nonce of their session.
    _sessions: dict[str, tuple[httpx2.Client, str]] = field(default_factory=dict)

    def see(self, case: Case) -> None:
        for form in case.forms:
            browser, nonce = self._session(form.who)
            path, fields = self._when_ready(case, form)
            answer = browser.post(path, data={"nonce": nonce, **fields}, files=form.files or None)
            if answer.status_code != 303:
                fail(f"the demo's form to {path} was refused with status {answer.status_code}")

    def _session(self, name: str) -> tuple[httpx2.Client, str]:
        if name not in self._sessions:
            browser, link = self.new_browser(), sign_in_link(self.settings, name, ["clinician"])
            page = browser.get(link, follow_redirects=True).text
            self._sessions[name] = browser, re.findall(r'name="nonce" value="([^"]+)"', page)[0]
        return self._sessions[name]

    def _when_ready(self, case: Case, form: Form) -> tuple[str, dict[str, Any]]:
        """The form's address and fields, once the patient's page would show what it is about."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            patient = self.api.get(f"/api/patients/{case.id}").json()
            assessed = set(patient.get("models", ())) == set(MODEL_SERVICES)
            wounds = [wound["id"] for wound in patient.get("wounds", ())]
            alerts = [a["id"] for a in patient.get("alerts", ()) if a["kind"] == form.alert]
            if assessed and (wounds or not form.wound_in) and (alerts or not form.alert):
                path = f"/patients/{case.id}{form.path}" if form.path else f"/alerts/{alerts[0]}"
                return path, form.fields | ({form.wound_in: wounds[0]} if form.wound_in else {})
            if time.monotonic() > deadline:
                fail(f"{case.id} never showed what the demo's next form is about")
            time.sleep(0.1)
