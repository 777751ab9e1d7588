"""Every HTTP route and gRPC method, at a small embedded site and a large one, as a Markdown table.

    python -m benchmarks.pages

Two patients go through every service. The rest are copies of their assessments, handed to care.
"""

import base64
import io
import itertools
import re
import statistics
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np
from google.protobuf import descriptor_pool, message_factory
from PIL import Image

from benchmarks import workloads
from footwatch.runtime.host import http_app
from footwatch.runtime.logs import configure_logs
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.alerts.actions import Action
from footwatch_care.ehr.cds_hooks import SERVICE
from footwatch_care.store.assessments import load_assessments
from footwatch_care.store.audit import record_audit
from footwatch_care.store.worklist import load_active_alerts
from footwatch_care.web.sessions import sign_in_link
from footwatch_wound.photo.scenes import draw_scene
from tests.care.web import Hospital, Visitor
from tests.evidence.records import report
from tests.fhir import area, diabetic, media, observation, ulcer
from tests.gateway.messages import obr, obx, oru
from tests.parts.servers import eventually
from tests.stack import bearer, live
from tests.wound.files import saved
from tests.wound.test_thermograms import LEFT, RIGHT, csv


@dataclass(frozen=True)
class Size:
    patients: int
    visits: int
    resources: int
    megapixels: int
    # How many times finer than a thermogram of 165 by 63.
    thermal: int

    def photo(self) -> bytes:
        side = round(250 * (self.megapixels / 0.75) ** 0.5)
        return saved(Image.open(io.BytesIO(draw_scene(3, 1))).resize((3 * side, 4 * side)))

    def soles(self) -> dict[str, bytes]:
        finer = np.ones((self.thermal, self.thermal))
        return {
            n: csv(np.kron(sole, finer)).encode() for n, sole in (("left", LEFT), ("right", RIGHT))
        }


SIZES = (Size(1_000, 5, 1, 1, 1), Size(100_000, 500, 1_000, 12, 4))
PATIENTS, VISITS, RESOURCES = "1,000; 100,000 patients", "5; 500 visits", "1; 1,000 resources"
PHOTO, SOLES = "1; 12 megapixels", "10,000; 170,000 pixels"
# One patient in so many has an ulcer and an alert.
_ULCERS = 10
# One of their alerts in so many is closed.
_CLOSED = 5
_QUOTE = "New ulcer on the left heel."
_TURNS = 7
_KEY = {"patient": {"source": "ehr", "reference": "Patient/p1"}}
_MEDIA = {"params": {"resource": "Media/m"}}
_CDS = f"/cds-services/{SERVICE}"


class Site(ExitStack):
    """A running Footwatch, in which p1 has an ulcer, and the parts of requests to it."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size, self.photo = size, size.photo()
        self.reviews = itertools.count()
        self.hospital = self.enter_context(Hospital())
        self.hospital.claims = {"groups": ["all"]}
        url = self.hospital.url
        care = {
            "sign_in": {"issuer": url, "client_id": "web", "roles": {"viewer": "all"}},
            "launch": [{"fhir_url": url, "client_id": "app"}],
            "cds": [{"issuer": url, "jwks_url": f"{url}/keys"}],
        }
        site = {"care": care, "sources": {"ehr": {"fhir": {"url": url, "history": False}}}}
        folder = Path(self.enter_context(TemporaryDirectory()))
        self.client = self.enter_context(live(folder, site))
        self._fill()
        self.http = self.enter_context(httpx2.Client(timeout=60))
        self.session = self.new_session()
        self.alert = self.client.patient()["alerts"][0]["id"]

    def _fill(self) -> None:
        client, visits = self.client, range(self.size.visits)
        areas = [area(4 + n / 50, 1 + 7 * n, wound="w") for n in visits]
        content = {"data": base64.b64encode(self.photo).decode()}
        photos = [media(content, id=id, site="left foot") for id in ("m", "n")]
        client.send(*diabetic(), ulcer(2 + 7 * len(visits), id="w"), *areas, *photos)
        for id in (f"noted{turn}" for turn in range(_TURNS)):
            client.send(*diabetic(id), report(_QUOTE, subject={"reference": f"Patient/{id}"}))
        eventually(lambda: len(client.alerts("possible_foot_problem")) == _TURNS)
        self.quoting = [alert["id"] for alert in client.alerts("possible_foot_problem")]
        client.send(*diabetic("well"), observation("4548-4", 8, "%", patient="well"))
        client.send(*diabetic("new"), ulcer(1, patient="new"), area(2, 1, patient="new"))
        eventually(lambda: all(len(client.patient(id)["models"]) == 4 for id in ("well", "new")))
        eventually(lambda: all(photo["wounds"] for photo in client.patient()["photos"]))
        eventually(lambda: client.patient()["alerts"])
        manager = client.services["care"].manager
        with manager.database.read() as connection:
            held = load_assessments(connection, ["ehr|Patient/new", "ehr|Patient/well"])
        for start in range(0, self.size.patients, 500):
            batch, numbers = [], range(start, start + 500)
            for number in numbers:
                for model in held[f"ehr|Patient/{'well' if number % _ULCERS else 'new'}"].values():
                    batch.append(copy := Assessment())
                    copy.CopyFrom(model)
                    copy.patient.reference = f"Patient/{number}"
                    copy.demographics.name = f"Patient {number:06}"
            manager.receive(batch)
            with manager.database.write() as connection:
                for number in numbers:
                    record_audit(connection, 0, "nurse", "view", f"ehr|Patient/{number}")
        with manager.database.read() as connection:
            alerts = load_active_alerts(connection)
        for alert in [a for a in alerts if a.patient.split("/")[1].isdecimal()][::_CLOSED]:
            manager.act(alert, Action("resolve", "administrator", "Seen"))

    def new_session(self) -> dict[str, Any]:
        with closing(Visitor(self.client)) as visitor:
            visitor.arrive(sign_in_link(self.client.context.settings))
            return {"cookies": visitor.cookies, "data": {"nonce": visitor.nonce}}

    def form(self, **fields: str) -> dict[str, Any]:
        return {"data": self.session["data"] | fields}

    def results(self) -> bytes:
        count = self.size.resources
        return workloads.bundled(list(workloads.new_results(range(count), 1)), count)[0]

    def cds(self, path: str, **body: object) -> dict[str, Any]:
        token = self.hospital.token(self.client.url + path)
        return {"headers": {"Authorization": f"Bearer {token}"}, "json": body}

    def callback(self) -> dict[str, Any]:
        begun = self.http.get(f"{self.client.url}/sign-in")
        back = self.http.get(begun.headers["location"])
        return {"url": back.headers["location"], "cookies": begun.cookies}

    def home(self) -> dict[str, Any]:
        with closing(Visitor(self.client, "clinician")) as nurse:
            link = re.findall(r'value="(http[^"]+)"', nurse.submit("/patients/p1/home-link").text)
            nurse.arrive(link[0])
            return {"url": link[0], "data": {"nonce": nurse.nonce}}

    def request(self, name: str, parts: dict[str, Any]) -> Callable[[], object]:
        method, path = name.split()
        path = re.sub(r"(?<=alerts/)\{\w+\}", self.alert, path).replace("{name}", "everyone")
        path = re.sub(r"\{\w+\}", "p1", path.replace("{type}", "Observation"))
        headers = bearer("ingest" if path.startswith(("/fhir", "/hl7v2")) else "api")
        headers |= {"Footwatch-Import": "none"} if "$import" in path else {}
        usual = {"url": self.client.url + path, "headers": headers}
        usual |= self.session if method == "POST" else {"cookies": self.session["cookies"]}
        if parts.keys() & {"content", "json"}:
            usual.pop("data", None)
        request = httpx2.Request(method, **usual | parts)

        def send() -> None:
            response = self.http.send(request)
            assert response.status_code in (200, 303), (name, response.text[-500:])

        return send

    def methods(self) -> dict[str, tuple[str, Any]]:
        """Each gRPC method, with a service that has it."""
        return {
            method.name: (name, method)
            for name, service in self.client.services.items()
            for servicer in service.servicers
            for method in descriptor_pool.Default().FindServiceByName(servicer.name).methods
        }

    def call(self, name: str, fields: dict[str, Any]) -> Callable[[], object]:
        service, method = self.methods()[name]
        request = message_factory.GetMessageClass(method.input_type)(**fields).SerializeToString()
        path = f"/{method.containing_service.full_name}/{name}"
        peers = self.client.context.peers
        return partial(peers.channel(service).unary_unary(path), request, timeout=60)

    def offered(self) -> set[str]:
        routers = [
            router for service in self.client.services.values() for router in service.routers
        ]
        routers.append(http_app(self.client.context, []).router)
        routes = {
            f"{method} {route.path}"
            for router in routers
            for route in router.routes
            for method in getattr(route, "methods", {"GET"}) - {"HEAD"}
        }
        return routes | self.methods().keys()


def _one(_: Site) -> dict[str, Any]:
    return {"json": observation("4548-4", 8, "%", id="p1")}


def _upload(site: Site) -> dict[str, Any]:
    return {"files": {"photo": site.photo}}


def _patient_view(site: Site) -> dict[str, Any]:
    return site.cds(_CDS, hook="patient-view", context={"patientId": "p1"})


def _feedback(site: Site) -> dict[str, Any]:
    card = str(uuid.UUID(site.alert))
    return site.cds(f"{_CDS}/feedback", feedback=[{"card": card, "outcome": "accepted"}])


def _pager_action(_: Site) -> dict[str, Any]:
    action = {"action": "record", "user": "pager", "note": "Seen"}
    return {"headers": bearer("action"), "json": action}


def _another_day(days: Iterator[int]) -> str:
    """So that no entry is taken for a repeat."""
    return str(datetime.now(UTC).date() - timedelta(next(days)))


def _examination(site: Site) -> dict[str, Any]:
    return site.form(**{"left.abi": "1", "date": _another_day(_DAYS)})


def _visit(site: Site) -> dict[str, Any]:
    return site.form(wound_depth="0.3", date=_another_day(_RECENT_DAYS)) | _WOUND


def _clinic_photo(site: Site) -> dict[str, Any]:
    return site.form(of="left", date=_another_day(_RECENT_DAYS)) | _upload(site)


def _thermogram(site: Site) -> dict[str, Any]:
    return site.form(date=_another_day(_RECENT_DAYS)) | {"files": site.size.soles()}


def _review(site: Site) -> dict[str, Any]:
    """Each corrects the one before."""
    version = next(site.reviews)
    fields = {"1.area_cm2": str(3 + version / 10), "entry.version": str(version)}
    return site.form(**fields) | _MEDIA


def _withdrawal(site: Site) -> dict[str, Any]:
    entry = {"entry.id": uuid.uuid4().hex}
    site.request(f"POST {_EXAMINATION}", {"data": _examination(site)["data"] | entry})()
    return site.form(**entry, **{"entry.version": "1"})


def _verdict(site: Site) -> dict[str, Any]:
    url = f"{site.client.url}/alerts/{site.quoting.pop()}/quote"
    return site.form(verdict="confirmed", quote=_QUOTE) | {"url": url}


def _evidence(site: Site) -> dict[str, Any]:
    cited = site.client.patient()["alerts"][0]["evidence"]
    return {"params": {"resource": cited[0]["resource"]}}


def _results(site: Site) -> dict[str, Any]:
    return {"content": site.results()}


def _messages(site: Site) -> dict[str, Any]:
    return {"content": "".join(oru(obr(n), obx()) for n in range(site.size.resources))}


_EXAMINATION = "/patients/{id}/entries/examination"
_VISIT = "/patients/{id}/entries/wound-visit"
_WOUND = {"params": {"subject": "Condition/w"}}
_DAYS, _RECENT_DAYS = itertools.cycle(range(2, 300)), itertools.cycle(range(30))
# What differs between the sites, and the request: httpx2's arguments, or a message's fields.
Table = dict[str, tuple[str, dict[str, Any] | Callable[[Site], dict[str, Any]]]]
READS: Table = {
    "GET /": (PATIENTS, {}),
    "GET /?q=patient+000770": (PATIENTS, {}),
    "GET /?kind=hot_spot": (PATIENTS, {}),
    "GET /?state=closed": (PATIENTS, {}),
    "GET /?mine=1": (PATIENTS, {}),
    "GET /worklist.csv": ("80; 8,000 rows", {}),
    "GET /lists/{name}": (PATIENTS, {}),
    "GET /lists/{name}?q=patient+000770": (PATIENTS, {}),
    "GET /lists/{name}.csv": ("1,000; 100,000 rows", {}),
    "GET /clinic": (PATIENTS, {}),
    "GET /clinic/ulcers": (PATIENTS, {}),
    "GET /clinic/ulcers.csv": (PATIENTS, {}),
    "GET /patients/{id}/referral": (VISITS, {}),
    "GET /audit": ("1,000; 100,000 entries", {}),
    "GET /audit?q=770": ("1,000; 100,000 entries", {}),
    "GET /alerts/{id}": (PATIENTS, {}),
    "GET /alerts/{id}/history": (PATIENTS, {}),
    "GET /patients/{id}": (VISITS, {}),
    "GET /patients/{id}/evidence": (VISITS, _evidence),
    "GET /patients/{id}/compare": (VISITS, {"params": {"wound": "Condition/w"}}),
    "GET /patients/{id}/entries/wound": (VISITS, {}),
    "GET /patients/{id}/entries/wound-split": (VISITS, _WOUND),
    "GET /patients/{id}/entries/photo-review": (VISITS, {"params": {"subject": "Media/m"}}),
    f"GET {_VISIT}": (VISITS, _WOUND),
    f"GET {_EXAMINATION}": (VISITS, {}),
    "GET /patients/{id}/plan": (VISITS, {"params": {"wound": "Condition/w"}}),
    "GET /patients/{id}/camera": (VISITS, {}),
    "GET /patients/{id}/review": (VISITS, _MEDIA),
    "GET /patients/{id}/reading": (VISITS, _MEDIA),
    "GET /patients/{id}/home-link": (VISITS, {}),
    "GET /patients/{id}/photo": (PHOTO, _MEDIA),
    "GET /home/{token}": (PATIENTS, lambda s: {"url": s.home()["url"]}),
    "GET /static": (PATIENTS, lambda s: {"url": f"{s.client.url}/static/style.css"}),
    "GET /sign-in": (PATIENTS, lambda s: {"url": sign_in_link(s.client.context.settings)}),
    "GET /sign-in/callback": (PATIENTS, Site.callback),
    "GET /launch": (PATIENTS, lambda s: {"params": {"iss": s.hospital.url}}),
    "GET /api/patients/{patient_id}": (VISITS, {}),
    "GET /api/alerts": ("90; 1,000 alerts", {}),
    "GET /api/alerts/{alert_id}": (PATIENTS, {}),
    "GET /cds-services": (PATIENTS, {}),
    "GET /fhir/metadata": (PATIENTS, {}),
    "GET /healthz": (PATIENTS, {}),
    "GET /readyz": (PATIENTS, {}),
    "GET /metrics": (PATIENTS, {}),
    "ListAlerts": ("90; 1,000 alerts", {}),
    "GetAssessment": (VISITS, _KEY),
    "ListRetracted": (VISITS, _KEY | {"resources": ["Condition/w"]}),
    "ExplainRisk": (VISITS, _KEY),
    "WhatIfRisk": (VISITS, _KEY | {"changes": {"hba1c": 7}}),
    "GetReferral": (VISITS, _KEY),
    "ExplainSurvival": (VISITS, _KEY),
    "WhatIfSurvival": (VISITS, _KEY | {"changes": {"hba1c": 7}}),
    "GetOverlay": (PHOTO, _KEY | {"photo": "Media/m"}),
    "CheckPhoto": (PHOTO, lambda s: {"photo": s.photo}),
    "ReviewPhoto": (PHOTO, _KEY | {"photo": "Media/m", "outline": 1}),
    "CompareSoles": (SOLES, lambda s: s.size.soles()),
    "GetResource": (VISITS, {"source": "ehr", "resource": "Condition/w"}),
    "ListSources": (VISITS, {}),
}
# These answer once the picture has been read, so they need the workers.
AWAITED: Table = {
    "POST /patients/{id}/review": (PHOTO, _review),
    "POST /patients/{id}/camera": (PHOTO, _clinic_photo),
    "POST /patients/{id}/thermogram": (SOLES, _thermogram),
}
# These are timed with the workers stopped, so that one's work does not slow the next.
WRITES: Table = {
    "POST /alerts/{id}": (PATIENTS, lambda s: s.form(action="acknowledge")),
    "POST /api/alerts/{alert_id}/actions": (PATIENTS, _pager_action),
    "POST /patients/{id}/plan": (VISITS, lambda s: s.form(wound="Condition/w", goal="heal")),
    "POST /alerts/{id}/quote": (PATIENTS, _verdict),
    f"POST {_EXAMINATION}": (VISITS, _examination),
    f"POST {_EXAMINATION}/withdrawal": (VISITS, _withdrawal),
    f"POST {_VISIT}": (VISITS, _visit),
    "POST /patients/{id}/home-link": (VISITS, {}),
    "POST /home/{token}": (PHOTO, lambda s: s.home() | _upload(s)),
    "POST /sign-out": (PATIENTS, Site.new_session),
    f"POST {_CDS}": (PATIENTS, _patient_view),
    f"POST {_CDS}/feedback": (PATIENTS, _feedback),
    "POST /fhir": (RESOURCES, _results),
    "POST /fhir/{type}": (VISITS, _one),
    "PUT /fhir/{type}?identifier=1": (VISITS, _one),
    "PUT /fhir/{type}/{id}": (VISITS, _one),
    "DELETE /fhir/{type}/{id}": (VISITS, {}),
    "POST /fhir/$import-complete": (VISITS, {"content": b""}),
    "POST /hl7v2": ("1; 1,000 messages", _messages),
    "Submit": (RESOURCES, lambda s: {"source": "ehr", "fhir_json": s.results()}),
    "CallEhr": (VISITS, {"source": "ehr", "method": "GET", "url": "Patient/p1"}),
    "WriteBack": (RESOURCES, lambda s: {"source": "ehr", "fhir_json": s.results()}),
}
LEFT_OUT = {
    "POST /fhir/": "the handler of `POST /fhir`",
    "PUT /fhir/{type}/{id}/_history/{version}": "the handler of `PUT /fhir/{type}/{id}`",
    "DELETE /fhir/{type}/{id}/_history/{version}": "the handler of `DELETE /fhir/{type}/{id}`",
}


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def require_all(offered: set[str], timed: Collection[str], left_out: Collection[str]) -> None:
    if wrong := offered ^ {*timed, *left_out}:
        raise SystemExit(f"neither timed nor left out, or gone: {', '.join(sorted(wrong))}")


def show(rows: list[tuple[str, str, list[float]]], left_out: dict[str, str], unit: str) -> None:
    print(f"| | Small; large | Small, {unit} | Large, {unit} | Ratio |\n|---|---|---|---|---|")
    for name, sizes, (small, *large) in rows:
        rest = f"{large[0]:,.1f} | {large[0] / small:.1f}" if large else " |"
        print(f"| `{name}` | {sizes} | {small:,.1f} | {rest} |")
    print("\nLeft out:", *(f"- `{name}`: {why}" for name, why in left_out.items()), sep="\n")


def _timed(sites: list[Site], table: Table) -> list[tuple[str, str, list[float]]]:
    """Medians in milliseconds. The sites take turns, so that noise falls on both."""

    def once(site: Site, name: str, given: Any) -> float:
        prepare = site.request if " " in name else site.call
        return 1e3 * seconds(prepare(name, given(site) if callable(given) else given))

    rows = []
    for name, (sizes, given) in table.items():
        turns = [[once(site, name, given) for site in sites] for _ in range(_TURNS)]
        rows.append((name, sizes, [statistics.median(times) for times in zip(*turns, strict=True)]))
    return rows


def main() -> None:
    configure_logs("error")
    with ExitStack() as stack:
        sites = [stack.enter_context(Site(size)) for size in SIZES]
        timed = [name.partition("?")[0] for name in READS | AWAITED | WRITES]
        # Every kind of entry has the same handlers, so a few stand for all.
        offered = {name for name in sites[0].offered() if "/entries/" not in name or name in timed}
        require_all(offered, timed, LEFT_OUT)
        rows = _timed(sites, READS | AWAITED)
        for service in (service for site in sites for service in site.client.services.values()):
            for worker in service.workers:
                worker.stop()
        show(rows + _timed(sites, WRITES), LEFT_OUT, "ms")


if __name__ == "__main__":
    main()
