"""With one patient's or one receiver's trouble in place, another's emergency is delivered."""

import json
import threading
import uuid

import pytest

from footwatch_survival.model import SurvivalModel
from tests.fhir import condition, diabetic, media, ulcer
from tests.parts.photo_host import PhotoHost, allowing, inline
from tests.parts.servers import eventually
from tests.parts.stalling import Stalling
from tests.stack import Receiver, live

ON_KAFKA = pytest.param("kafka", marks=[pytest.mark.kafka, pytest.mark.postgres])


def ill(id):
    return [*diabetic(id), condition("E11.52", 0, patient=id, site="left foot")]


def paged(bodies):
    notices = map(json.loads, bodies)
    return {n["patient"].partition("/")[2] for n in notices if n["urgency"] == "emergency"}


@pytest.mark.parametrize("bus", ["embedded", ON_KAFKA])
def test_an_emergency_is_delivered_with_every_blocker_in_place(tmp_path, request, monkeypatch, bus):
    where = {}
    if bus == "kafka":
        kafka, postgres = map(request.getfixturevalue, ("kafka", "postgres"))
        where = {"kafka": kafka, "kafka_prefix": f"{uuid.uuid4().hex}.", "database_url": postgres}
    entered, go, assess = threading.Event(), threading.Event(), SurvivalModel.assess

    def troubled(self, charts):
        """These charts stay heavy, broken and large, however the model improves."""
        names = {chart.record.patient.partition("/")[2] for chart in charts}
        if any(len(chart.record.facts) > 150 for chart in charts):
            entered.set()
            go.wait(120)
        if "broken" in names:
            raise MemoryError
        made = assess(self, charts)
        for chart, assessment in zip(charts, made, strict=True):
            if chart.record.patient.endswith("/large"):
                assessment.survival.notes.extend(["a" * 1_000] * 2_000)
        return made

    monkeypatch.setattr(SurvivalModel, "assess", troubled)
    with (
        Receiver() as pager,
        Stalling("trickled body") as trickling,
        Stalling("headers") as hung,
        PhotoHost("/bad") as host,
    ):
        hooks = {"pager": pager, "trickling": trickling, "hung": hung}
        teams = {name: {"webhook": at.url, "inside_hospital": True} for name, at in hooks.items()}
        site = allowing(host, hung) | {"care": {"teams": teams}}

        def delivered(*ids):
            bodies = [body for _, body in pager.received]
            return paged(bodies) >= set(ids) and paged(trickling.asked) >= set(ids)

        with live(tmp_path, site, ["gateway", "survival", "wound", "care"], **where) as client:
            try:
                urls = [f"{host.url}/bad", *(f"{hung.url}/{n}" for n in range(9))]
                client.send(*diabetic(), *(media({"url": url}) for url in urls))
                client.send(*ill("large"), *ill("broken"))
                client.send(*ill("heavy"), *(ulcer(n, patient="heavy") for n in range(150)))
                assert entered.wait(60)
                client.send(*ill("other"), media(inline(), patient="other"))
                eventually(lambda: delivered("other", "large", "broken"), 30)
                wound = client.services["wound"].store
                eventually(lambda: wound.assessment("ehr|Patient/other").photos.photos[0].wounds)
            finally:
                go.set()
            eventually(lambda: delivered("heavy"))
            hung.release()
