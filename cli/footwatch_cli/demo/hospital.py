"""The demo's EHR: it sends FHIR to the gateway, and receives the webhook."""

import hmac
import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count, cycle
from pathlib import Path
from typing import Any

import httpx2

from footwatch.fhir.extensions import FIRST_PRESENTED_EXTENSION
from footwatch_care.delivery.channels import signature
from footwatch_cli.demo.case import Camera, Resource, label
from footwatch_healing.simulator import simulate

_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".dcm")
_SEED = 7
# Days from showing an ulcer to any professional until the clinic saw it, for the audit.
_WAITS = (0, 1, 2, 5, 8, 12, 21, 70)


def camera(folder: Path | None) -> Camera | None:
    """Draws each picture, or takes the folder's in turn. None if the folder has no photos."""
    if folder is None:
        from footwatch_wound.photo.scenes import draw_scene

        return draw_scene
    files = sorted(p for p in folder.rglob("*") if p.suffix.lower() in _PICTURES and p.is_file())
    photos = cycle(files)
    return (lambda _area, _seed: next(photos).read_bytes()) if files else None


def send(gateway: httpx2.Client, resources: Iterable[Resource]) -> None:
    entries = [{"resource": resource} for resource in resources]
    bundle = {"resourceType": "Bundle", "type": "transaction", "entry": entries}
    gateway.post("/fhir", json=bundle).raise_for_status()


def simulated_patients(first_number: int, patients: int, days: int) -> Iterator[list[Resource]]:
    """People whose ulcer was first seen within so many days, each with their whole story."""
    today = datetime.now(UTC).date()
    stories = simulate(_SEED + days, patients, today, days=days, prefix=f"sim-{days}")
    for number, story in zip(count(first_number), stories):
        ulcer = next(r for r in story.background if f"Condition/{r['id']}" == story.wound)
        _add_first_presentation(ulcer, story.visits[0].time, _WAITS[number % len(_WAITS)])
        yield [label(r, number) if r["resourceType"] == "Patient" else r for r in story.resources]


def _add_first_presentation(ulcer: Resource, first_visit: datetime, wait: int) -> None:
    shown = max(str((first_visit - timedelta(wait)).date()), ulcer["onsetDateTime"][:10])
    ulcer["extension"] = [{"url": FIRST_PRESENTED_EXTENSION, "valueDate": shown}]


@contextmanager
def pager(secret: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """A webhook receiver on loopback: its URL, and the notices that came properly signed."""
    notices: list[dict[str, Any]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            headers = self.headers
            body = self.rfile.read(int(headers["content-length"]))
            expected = signature(secret, headers["webhook-id"], headers["webhook-timestamp"], body)
            if genuine := hmac.compare_digest(expected, headers["webhook-signature"]):
                notices.append(json.loads(body))
            self.send_response(204 if genuine else 401)
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", notices
        finally:
            server.shutdown()
