"""A time in the future earns no rank, whoever's clock gave it."""

import json
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import sqlalchemy as sa
from alembic import command
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch import events
from footwatch.bus import Message
from footwatch.runtime.service import Context
from footwatch.site import Site
from footwatch.store.charts import StoredFacts
from footwatch_cli.offline import OfflineRecord
from footwatch_gateway.archive.tables import HISTORY, archive
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.parsing.unpacking import unpack, unpack_at
from tests.fhir import NOW, ago, diabetic, media, observation
from tests.gateway.messages import FEED, at, by_number, obr, obx, oru
from tests.gateway.running import gateway
from tests.parts.servers import empty_database, eventually
from tests.stack import settings_for, stepped

SITE = {"timezone": "America/New_York", "sources": {"ehr": {"hl7v2": FEED | {"ports": []}}}}
HL7_FEED = Site.model_validate(SITE).source("ehr").hl7v2
AHEAD = [ago(-16_000), ago(-1), ago(-1 / 24), "9999-12-31T00:00:00Z"]
DATABASES = ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
_names = count()


@contextmanager
def our_clock(days):
    """The gateway's clock is so many days ahead."""

    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days)

    real = time.time
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("footwatch_gateway.archive.store.datetime", Shifted)
        patch.setattr(time, "time", lambda: real() + days * 86_400)
        yield


class Result:
    """One HbA1c result of a patient of its own, and the value that the risk service holds."""

    def __init__(self, run, name=None):
        self.run, self.name = run, name or f"r{next(_names)}"

    def body(self, value, updated, version=None, **fields):
        meta = {"lastUpdated": updated, "versionId": version}
        sent = observation("4548-4", value, "%", id=self.name, patient=self.name, meta=meta)
        return json.dumps(sent | fields).encode()

    def send(self, *arguments, import_id=None, **fields):
        return self.take(unpack(self.body(*arguments, **fields)), import_id)

    def delete(self):
        return self.take(unpack_at("Observation", self.name, None))

    def take(self, document, import_id=None):
        (response,) = self.run.services["gateway"].receive("ehr", [document], import_id)
        assert response.status_code == 200, response.body
        return self.held()

    def held(self, patient=None):
        self.run.settle()
        key = patient or f"ehr|Patient/{self.name}"
        with self.run.services["risk"].database.read() as connection:
            facts = StoredFacts(connection).facts_of([key]).get(key, [])
        values = [r.value for fact in facts for r in getattr(fact, "readings", ())]
        return values[0] if len(values) == 1 else values or None

    def hl7(self, value, sent, status="F", number=None):
        number = number or self.name
        text = oru(obr(self.name, days=70), obx(value=value, status=status), number=number)
        self.take(unpack_hl7(text.replace(at(0), sent, 1).encode(), HL7_FEED))
        return self.held(by_number(number))


@pytest.fixture(scope="module", autouse=True)
def no_gathering():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("footwatch_gateway.archive.publishing._GATHER_SECONDS", 0)
        yield


@pytest.fixture(scope="module", params=DATABASES)
def run(request, tmp_path_factory):
    folder, services = tmp_path_factory.mktemp("clocks"), ["gateway", "risk"]
    if request.param == "sqlite":
        with stepped(folder, SITE, services) as running:
            yield running
    else:
        with (
            empty_database(request.getfixturevalue("postgres_cluster")) as url,
            stepped(folder, SITE, services, database_url=url) as running,
        ):
            yield running


@pytest.mark.parametrize("version", [None, "3"])
@pytest.mark.parametrize("future", AHEAD, ids=range(len(AHEAD)))
def test_a_correction_wins_and_no_repeat_undoes_it(run, future, version):
    result = Result(run)
    assert result.send(6, ago(2), version) == 6
    assert result.send(7, future, version) == 7
    assert result.send(6, ago(2), version) == result.send(5, ago(3), version) == 7
    assert result.send(8, ago(1), version) == 8
    assert result.send(7, future, version) == result.send(6, ago(2), version) == 8
    assert result.send(9, future, version) == 9
    assert result.delete() is None
    assert result.send(9, future, version) is result.send(8, ago(1), version) is None


def test_a_repeat_still_loses_once_its_time_has_come(run):
    result = Result(run)
    result.send(7, ago(-1))
    assert result.send(7, ago(0), status="entered-in-error") is None
    with our_clock(2):
        assert result.send(7, ago(-1)) is None


def test_imports_neither_gain_by_a_future_time_nor_undo_one_with_history(run):
    imported, live = Result(run), Result(run)
    assert imported.send(7, AHEAD[0], import_id="a") == 7
    assert imported.send(8, ago(1)) == imported.send(9, AHEAD[1], import_id="b") == 8
    assert live.send(7, AHEAD[0]) == live.send(6, ago(300), import_id="c") == 7
    assert live.send(8, ago(0), import_id="d") == 8


@pytest.mark.parametrize("days", [16_000, 1 / 24, -400])
def test_our_own_clock_may_be_set_wrong_and_put_right(run, days):
    undated, dated = Result(run), Result(run)
    for result in (undated, dated):
        result.send(6, ago(2))
        with our_clock(days):
            assert result.send(7, None) == 7
    assert undated.send(8, None) == 8
    assert dated.send(6, ago(2)) == 7
    assert dated.send(8, ago(0)) == 8


def test_the_repeated_hour_keeps_the_order_of_sending(run):
    result = Result(run)
    sent = [(6, "0120"), (7, "0150"), (8, "0110"), (7, "0150"), (6, "0120"), (9, "0155")]
    held = [result.hl7(value, f"20241103{clock}") for value, clock in sent]
    assert held == [6, 7, 8, 8, 8, 9]
    assert result.hl7(5, "202411030059") == result.hl7(5, "202411030130-0400") == 9


@pytest.mark.parametrize("days", [0, 2])
def test_a_future_correction_that_is_sent_again_withdraws_nothing(run, days):
    result = Result(run)
    assert result.hl7(7, at(-1), "C") == result.hl7(7, at(-1), "C") == 7
    assert result.hl7(8, at(0), "C", number=f"right-{result.name}") == 8
    with our_clock(days):
        assert result.hl7(7, at(-1), "C") is None
    assert result.held(by_number(f"right-{result.name}")) == 8


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=1, max_size=7))
def test_the_last_new_event_stands_live_and_in_files_alike(run, steps):
    result, sent, standing = Result(run), [], None
    files = [OfflineRecord(Site()), OfflineRecord(Site())]
    lines = []
    for ahead, choice in steps:
        if choice >= len(sent):
            standing = 5 + len(sent)
            sent.append(result.body(standing, ago(-1 - choice if ahead else 20 - len(sent))))
        lines.append(sent[min(choice, len(sent) - 1)])
        assert result.take(unpack(lines[-1])) == standing
        files[0].add(unpack(lines[-1]))
    files[1].add(unpack(b"\n".join(lines)))
    for record in files:
        with closing(record):
            [(_, fact)] = record._newest.values()
            assert fact.readings[0].value == standing


def test_a_corrected_photo_outranks_the_analysis_of_its_future_version(tmp_path):
    with stepped(tmp_path, services=["gateway"]) as run:
        run.context.bus.publish = (sent := []).extend
        for updated in (AHEAD[0], ago(0)):
            run.send(media({"url": "Binary/b"}, id="m1", meta={"lastUpdated": updated}))
    first, second = (events.decode_envelope(m.header) for m in sent if m.topic == events.MEDIA)
    assert second.stamp > first.stamp


@pytest.mark.parametrize("database", DATABASES)
def test_future_ranks_from_before_the_upgrade_give_way(tmp_path, request, monkeypatch, database):
    where = {"database_url": request.getfixturevalue("postgres")} if database != "sqlite" else {}
    earlier = {
        "uncorrected": [(6, ago(2)), (7, AHEAD[0])],
        "corrected": [(6, ago(2)), (7, AHEAD[0]), (8, ago(1)), (7, AHEAD[0])],
        "repeated": [(6, ago(2)), (7, AHEAD[0]), (6, ago(2))],
    }
    with (
        Context(settings_for(tmp_path, **where), Site()) as context,
        monkeypatch.context() as patch,
    ):
        upgrade, old = command.upgrade, context.database("gateway")
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "gateway_1"))
        old.migrate(HISTORY)
        messages, sequence = [], count(1)
        with old.write() as connection:
            for name, (value, updated) in ((n, v) for n in earlier for v in earlier[n]):
                body, resource = Result(None, name).body(value, updated), f"Observation/{name}"
                rank = events.rank(0, datetime.fromisoformat(updated))
                row = {"source": "ehr", "resource": resource, "version": 0, "rank": rank}
                row |= {"origin": "1-live", "subject": f"Patient/{name}", "body": body}
                row |= {"received_at": time.time(), "published": True}
                connection.execute(archive.insert().values(row))
                event = events.Envelope("ehr", resource, events.stamp(rank, next(sequence)))
                messages.append(Message(events.LIVE, name, body, events.encode_envelope(event)))
    with stepped(tmp_path, services=["gateway", "risk"], **where) as run:
        run.context.bus.publish(messages)
        uncorrected, corrected, repeated = (Result(run, name) for name in earlier)
        assert (uncorrected.held(), corrected.held(), repeated.held()) == (7, 8, 7)
        assert uncorrected.send(6, ago(2)) == 7
        assert uncorrected.send(8, ago(1)) == uncorrected.send(7, AHEAD[0]) == 8
        assert corrected.send(7, AHEAD[0]) == 8
        assert repeated.delete() is repeated.send(7, AHEAD[0]) is None


def test_a_source_is_not_heard_from_in_the_future(run):
    with our_clock(400):
        Result(run).send(7, None)
    Result(run).send(7, None)
    assert run.services["gateway"].archive.last_heard("ehr") <= datetime.now(UTC)


def test_pulls_that_a_wrong_clock_left_in_the_future_are_done(tmp_path, ehr, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.service._WATCH_SECONDS", 0, raising=False)
    server = {"url": ehr.url, "types": ["Observation"], "history": False}
    with gateway(tmp_path, {"sources": {"ehr": {"fhir": server}}}) as served:
        eventually(served.idle)
        ehr.save(observation("4548-4", 7, "%", id="missed"))
        ehr.save(diabetic()[0])
        ahead = (NOW + timedelta(hours=2)).timestamp()
        read = {"source": "ehr", "kind": fetch_queue.READ, "name": "Patient/p1", "due": ahead}
        with served.service.database.write() as connection:
            connection.execute(sa.insert(fetch_queue.table).values(read))
            connection.execute(
                fetch_queue.table.update().values(due=ahead, held_until=ahead, mark=ahead)
            )
        eventually(lambda: served.held("Observation/missed") and served.held("Patient/p1"), 10)
