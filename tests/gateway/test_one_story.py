"""One patient's story gives the same assessment by every way in."""

import json
import uuid
from contextlib import ExitStack, closing

import pytest

from footwatch_cli.wiring import SERVICES, builder
from tests.fhir import bundle
from tests.gateway import story
from tests.gateway.broker import produce
from tests.gateway.ehr_server import EhrServer
from tests.gateway.messages import FEED, by_number, notification
from tests.gateway.running import exchange, footwatch, gateway
from tests.parts.servers import eventually

OTHERS = [builder(name) for name in SERVICES if name != "gateway"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    file = tmp_path_factory.mktemp("story") / "story.json"
    file.write_text(json.dumps(bundle(story.resources())))
    report = json.loads(footwatch("assess", file, "--json").stdout)
    assert {"limb_threat", "not_healing"} <= {alert["kind"] for alert in report["alerts"]}
    assert report["risk"]["iwgdf_category"] == 3
    return story.clinical(report)


def assert_same(served, source, expected, id="p1"):
    reader = {"Authorization": f"Bearer {served.context.settings.secret('api_token')}"}

    def same():
        reply = served.http.get(f"/api/patients/{id}", params={"source": source}, headers=reader)
        assert story.clinical(reply.raise_for_status().json()) == expected, source
        return True

    eventually(same, 30)


def test_by_every_way_that_needs_no_broker(tmp_path, monkeypatch, expected):
    pushed = [
        "hooks",
        "transaction",
        "full",
        "id_only",
        "ping",
        "history",
        "bulk",
        "files",
        "mixed",
    ]
    sources = {name: {"token_env": name.upper()} for name in pushed}
    for name in pushed:
        monkeypatch.setenv(name.upper(), name)
    told = story.resources()
    with ExitStack() as stack:
        old, new = stack.enter_context(EhrServer()), stack.enter_context(EhrServer())
        for resource in told:
            old.save(resource, days_ago=9)
        types = ["Patient", "Condition", "Observation"]
        for name, server in [("id_only", old), ("history", old), ("bulk", old), ("ping", new)]:
            sources[name]["fhir"] = {
                "url": server.url,
                "types": types,
                "history": name == "history",
            }
        sources["mixed"]["hl7v2"] = FEED
        sources["mllp"] = {"hl7v2": FEED}
        served = stack.enter_context(gateway(tmp_path, {"sources": sources}, OTHERS))

        def post(source, content):
            served.post(content, Authorization=f"Bearer {source}").raise_for_status()

        for resource in reversed(told):
            post("hooks", resource)
            new.save(resource)
        post("transaction", bundle(told, "transaction"))
        post("full", notification(told, len(told)))
        post("id_only", notification(told, len(told), "id-only"))
        post("ping", b"")
        post("history", old.current()["Observation/o2"])
        assert served.command("import", "--bulk", "--source", "bulk").exit_code == 0
        (tmp_path / "story.ndjson").write_text("\n".join(map(json.dumps, told)))
        assert (
            served.command("import", tmp_path / "story.ndjson", "--source", "files").exit_code == 0
        )
        post("mixed", told[:4])
        for listener, texts in enumerate([story.messages()[2:], story.messages()]):
            with closing(served.mllp(listener)) as connection:
                assert {exchange(connection, text)[1][1] for text in texts} == {"AA"}

        for source in pushed:
            assert_same(served, source, expected)
        assert_same(
            served, "mllp", expected, id="~" + by_number().removeprefix("ehr|").encode().hex()
        )


def test_from_a_file_of_messages(tmp_path, expected):
    (tmp_path / "story.hl7").write_text("".join(story.messages()))
    assert story.clinical(json.loads(footwatch("assess", tmp_path, "--json").stdout)) == expected


@pytest.mark.kafka
def test_by_the_hospitals_own_topic(tmp_path, kafka, expected):
    topic = uuid.uuid4().hex
    produce(kafka, topic, [(None, resource) for resource in story.resources()])
    site = {"sources": {"ehr": {"kafka": {"servers": [kafka], "topics": [topic], "group": topic}}}}
    with gateway(tmp_path, site, OTHERS) as served:
        assert_same(served, "ehr", expected)
