"""From FHIR history to train, evaluate, shadow, promote and roll back, on running services."""

import json
import time

import httpx2
import pytest

from footwatch.runtime.host import running
from footwatch.runtime.service import Context
from footwatch.runtime.settings import Settings
from footwatch.site import Site
from footwatch_cli.wiring import builder
from footwatch_healing.simulator import Hospital, simulate
from tests.fhir import NOW


def ndjson(stories):
    return "\n".join(json.dumps(resource) for story in stories for resource in story.resources)


def test_a_small_export_is_refused_with_the_reason(footwatch, tmp_path):
    (tmp_path / "export.ndjson").write_text(ndjson(simulate(1, 8, NOW.date(), days=400)))
    refused = footwatch("train", "healing", tmp_path / "export.ndjson", exit_code=2)
    assert "too few events" in refused.stderr
    assert (
        "no healing model is trained"
        in footwatch("models", "promote", "healing", exit_code=2).stderr
    )


@pytest.mark.torch
def test_the_whole_workflow_with_no_restart(footwatch, tmp_path):
    # Healing here is much faster than the published rates, so the site has something to learn.
    hospital = Hospital(healing_rate=0.36, rate_spread=0.1, visit_gap_days=16, measuring_error=0.2)
    stories = list(simulate(7, 400, NOW.date(), days=1500, hospital=hospital))
    patient = next(story.patient for story in stories if story.outcome == "open")
    services = []

    def healing(context):
        services.append(builder("healing")(context))
        return services[0]

    def assessment(wanted):
        deadline = time.monotonic() + 60
        while not ((found := services[0].store.assessment(f"ehr|{patient}")) and wanted(found)):
            assert time.monotonic() < deadline, found
            time.sleep(0.1)
        return found

    settings, site = (
        Settings(data=tmp_path / "data", port=0),
        Site(healing={"show_simulated": True}),
    )
    with Context(settings, site) as context, running(context, [builder("gateway"), healing]):
        token = {"Authorization": f"Bearer {settings.secret('ingest_token')}"}
        for start in range(0, len(stories), 100):
            history = ndjson(stories[start : start + 100])
            httpx2.post(
                f"{settings.url}/fhir", content=history, headers=token, timeout=60
            ).raise_for_status()

        version = footwatch("train", "healing").stdout.strip()
        assert version.startswith("simulated-")
        assert "not been compared" in footwatch("models", "promote", "healing", exit_code=2).stderr
        evaluated = footwatch("evaluate", "healing", "--out", tmp_path / "report.html")
        assert "may be promoted" in evaluated.stdout
        assert "Trained on simulated data" in (tmp_path / "report.html").read_text("utf-8")

        before = assessment(lambda found: found.model.startswith("shipped"))
        footwatch("models", "shadow", "healing")
        shadowed = assessment(lambda found: found.shadow.model == version)
        assert (shadowed.model, shadowed.healing) == (before.model, before.healing)
        assert shadowed.shadow.healing != before.healing
        listed = map(json.loads, footwatch("models", "--json").stdout.splitlines())
        assert next(row for row in listed if row["role"] == "shadow")["shadow"]["worse"]["figures"]

        footwatch("models", "promote", "healing")
        promoted = assessment(lambda found: found.model == version)
        assert (promoted.healing, promoted.HasField("shadow")) == (shadowed.shadow.healing, False)

        footwatch("models", "rollback", "healing")
        assert assessment(lambda found: found.model == before.model).healing == before.healing
