"""What the gateway puts on the bus, and what it leaves in the archive."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch import events
from footwatch.store.charts import StoredFacts
from footwatch_gateway.archive.publishing import replayed
from footwatch_gateway.parsing.unpacking import unpack
from tests.fhir import diabetic, observation, patient
from tests.stack import stepped

CLAIM = {"resourceType": "Claim", "id": "c1", "patient": {"reference": "Patient/p1"}}


def result(code, version=1, id="o1", **fields):
    return observation(code, 8, "%", id=id, meta={"versionId": str(version)}, **fields)


@pytest.fixture
def published(tmp_path):
    """Sends each resource in turn, and gives the envelopes and values that were published."""
    with stepped(tmp_path, services=["gateway"]) as run:

        def send(*resources, **options):
            run.context.bus.publish = (sent := []).extend
            for resource in resources:
                run.send(resource, **options)
            return [(events.decode_envelope(m.header), m.value) for m in sent]

        send.run = run
        yield send


def test_what_no_service_could_use_is_archived_and_not_published(published):
    assert published(result("1234-5"), CLAIM, CLAIM) == []
    assert len(list(published.run.services["gateway"].archive.rows())) == 3


@pytest.mark.parametrize("import_id", [None, "history"])
def test_a_message_carries_the_fact_that_its_resource_gives(published, import_id):
    found = published(*diabetic(), result("4548-4"), import_id=import_id)
    assert len(found) == 3
    for event, body in found:
        assert event.fact and event.fact == published.run.context.reader.read(event, body)


def test_a_fact_too_large_for_a_header_is_left_for_the_services_to_read(published):
    [(event, body)] = published(patient("p1", name=[{"text": "n" * 100_000}]))
    assert event.fact is None
    assert len(published.run.context.reader.read(event, body).name) == 100_000


@pytest.fixture(scope="module")
def with_risk(tmp_path_factory):
    with stepped(tmp_path_factory.mktemp("versions"), services=["gateway", "risk"]) as run:
        run.patients = iter(range(10_000))
        yield run


@settings(max_examples=25)
@given(st.permutations(range(1, 4)), st.lists(st.booleans(), min_size=6, max_size=6))
def test_only_the_newest_version_counts_whether_or_not_it_is_of_use(with_risk, order, choices):
    used, relayed, id = choices[:3], choices[3:], f"p{next(with_risk.patients)}"
    for version in order:
        resource = result("4548-4" if used[version - 1] else "1234-5", version, id, patient=id)
        with_risk.services["gateway"].receive("ehr", [unpack(json.dumps(resource).encode())], None)
        if relayed[version - 1]:
            with_risk.settle()
    with_risk.settle()
    with with_risk.services["risk"].database.read() as connection:
        assert bool(StoredFacts(connection).facts_of([f"ehr|Patient/{id}"])) == used[-1]


def test_a_replay_outranks_its_first_message_and_no_later_version(tmp_path):
    local = {"code": {"coding": [{"system": "urn:lab", "code": "a1c"}]}}
    unitless = observation("4548-4", 64, None, id="o1") | local
    mapped = {"system": "urn:lab", "code": "a1c", "means": "hba1c"}
    with stepped(tmp_path, {"codes": [mapped | {"unit": "%"}]}, ["gateway"]) as run:
        run.context.bus.publish = (first := []).extend
        run.send(unitless)
    with stepped(tmp_path, {"codes": [mapped | {"unit": "mmol/mol"}]}, ["gateway", "risk"]) as run:
        # The test replays by hand, so as to choose the order.
        workers = run.services["gateway"].workers
        workers[:] = [worker for worker in workers if worker.name != "gateway.reread"]

        def value_after(messages):
            run.context.bus.publish(messages)
            run.settle()
            with run.services["risk"].database.read() as connection:
                [[fact]] = StoredFacts(connection).facts_of(["ehr|Patient/p1"]).values()
            return fact.readings[0].value

        again = [replayed(r, run.context.reader) for r in run.services["gateway"].archive.rows()]
        assert value_after(first) is None
        assert value_after(again) == value_after(first) == pytest.approx(8, abs=0.01)
        run.send(observation("4548-4", 9, "%", id="o1"))
        assert value_after(again) == 9
