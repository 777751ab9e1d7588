"""Starts Footwatch in a temporary folder, and feeds it."""

import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import typer
from pydantic import SecretStr

from footwatch.runtime.host import running
from footwatch.runtime.logs import configure_logs
from footwatch.runtime.service import Context
from footwatch.runtime.settings import load_settings, new_secret
from footwatch.site import Site
from footwatch_care.web.sessions import sign_in_link
from footwatch_cli.commands.serve import until_stopped
from footwatch_cli.demo import hospital
from footwatch_cli.demo.cases import set_cases
from footwatch_cli.demo.checks import Checks
from footwatch_cli.demo.team import Team
from footwatch_cli.errors import fail
from footwatch_cli.wiring import SERVICES, builder

_SITE = Site(
    healing={"show_simulated": True},
    care={
        "notice": "Demo: every patient, and so every figure, is simulated.",
        "referral_contact": "Demo foot clinic",
    },
)
_EARLIER_PATIENTS, _NEW_PATIENTS = 24, 30
_SECONDS_BETWEEN_PATIENTS = 20
_PATIENCE_SECONDS = 120


def run_demo(check: bool, photos: Path | None, port: int) -> bool:
    if not (camera := hospital.camera(photos)):
        fail(f"{photos} holds no JPEG, PNG, WebP, HEIC or DICOM photo")
    stopped = until_stopped()
    configure_logs("warning")
    with ExitStack() as stack:
        webhook_secret = new_secret("webhook_secret")
        webhook_url, notices = stack.enter_context(hospital.pager(webhook_secret))
        # Only the tokens come from the environment: simulated patients must reach no real store.
        given = load_settings()
        settings = given.model_construct(
            data=Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="footwatch-demo-"))),
            port=port,
            ingest_token=given.ingest_token,
            api_token=given.api_token,
            webhook_url=webhook_url,
            webhook_secret=SecretStr(webhook_secret),
        )
        context = stack.enter_context(Context(settings, _SITE))
        stack.enter_context(running(context, [builder(name) for name in SERVICES]))

        def client(token: str = "") -> httpx2.Client:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return stack.enter_context(
                httpx2.Client(base_url=settings.url, headers=headers, timeout=60, trust_env=False)
            )

        gateway = client(settings.secret("ingest_token"))
        cases = set_cases(datetime.now(UTC), camera)
        earlier = list(hospital.simulated_patients(len(cases) + 1, _EARLIER_PATIENTS, days=330))
        records = [case.resources for case in cases] + earlier
        for record in records:
            hospital.send(gateway, record)
        events, pictures = sum(map(len, records)), sum(len(case.photos) for case in cases)
        typer.echo(f"Sent {len(records)} simulated patients: {events} events, {pictures} photos.")
        api = client(settings.secret("api_token"))
        team = Team(settings, api, client)
        for case in cases:
            team.see(case)
        typer.echo(f"A simulated foot team sent {sum(len(case.forms) for case in cases)} forms.")

        if check:
            (browser := client()).get(sign_in_link(settings))
            return _passes(Checks(api, browser, cases, notices, drawn=photos is None))
        typer.echo(f"Sign in: {sign_in_link(settings, 'demo')}")
        typer.echo("A new patient arrives every 20 seconds. Ctrl-C stops the demo.")
        for record in hospital.simulated_patients(len(records) + 1, _NEW_PATIENTS, days=2):
            if stopped.wait(_SECONDS_BETWEEN_PATIENTS):
                break
            hospital.send(gateway, record)
        return stopped.wait()


def _passes(checks: Checks) -> bool:
    deadline, passed = time.monotonic() + _PATIENCE_SECONDS, True
    for name, check in checks.named().items():
        while (faults := check()) and time.monotonic() < deadline:
            time.sleep(0.5)
        typer.echo(f"FAILED  {name}: {'; '.join(faults)}" if faults else f"ok  {name}")
        passed = passed and not faults
    return passed
