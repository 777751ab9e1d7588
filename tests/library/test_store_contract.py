"""One contract, run against SQLite and against PostgreSQL."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from footwatch.bus import Message, dead_letters
from footwatch.chart.identity import gather
from footwatch.errors import ConfigurationError
from footwatch.events import Envelope
from footwatch.retrying import TRANSIENT_ERRORS
from footwatch.store import charts
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store import tables as care_tables
from footwatch_gateway.archive import tables as archive
from footwatch_gateway.ehr import fetch_queue
from tests.fhir import fact_of, observation, patient

P1, P2 = "ehr|Patient/p1", "ehr|Patient/p2"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def database(request, tmp_path):
    if request.param == "sqlite":
        opened = Database.sqlite(tmp_path / "test.sqlite")
    else:
        opened = Database.postgresql(request.getfixturevalue("postgres"), "test")
    yield opened
    opened.close()


@pytest.fixture
def store(database):
    database.migrate(charts.HISTORY)
    return charts.ChartStore(database)


def event(stamp, resource, deleted=False):
    name = f"{resource['resourceType']}/{resource['id']}"
    return Envelope("ehr", name, bytes([stamp])), None if deleted else fact_of(resource)


def hba1c(value, patient="p1", id="o1"):
    return observation("4548-4", value, "%", id=id, patient=patient)


def values(store, key=P1):
    with store.database.read() as connection:
        facts = charts.StoredFacts(connection).facts_of([key])[key]
    return [fact.readings[0].value for fact in facts]


def claim(store, now=10, limit=100):
    with store.database.write() as connection:
        return store.claim_due(connection, now, limit)[0]


@pytest.mark.parametrize("owner", [charts, dead_letters, archive, care_tables])
def test_migrations_build_the_tables_that_the_code_uses_and_can_be_rerun(database, owner):
    database.migrate(owner.HISTORY)
    database.migrate(owner.HISTORY)
    with database.read() as connection:
        tables = [owner.metadata, fetch_queue.metadata] if owner is archive else owner.metadata
        assert compare_metadata(MigrationContext.configure(connection), tables) == []


def test_data_from_a_newer_release_is_refused_untouched(store):
    with store.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = 'charts_99'"))
    with pytest.raises(ConfigurationError, match="newer Footwatch"):
        store.database.migrate(charts.HISTORY)


def test_a_failed_transaction_leaves_nothing(store):
    with pytest.raises(KeyError), store.database.write() as connection:
        store.mark_due(connection, {P1: 0})
        raise KeyError
    assert claim(store) == {}


def test_an_older_version_changes_nothing(store):
    store.store([event(2, hba1c(8))], 0)
    claim(store)
    store.store([event(1, hba1c(7))], 0)
    assert (values(store), claim(store)) == ([8], {})


def test_a_tombstone_keeps_an_older_version_out(store):
    store.store([event(2, hba1c(8), deleted=True)], 0)
    store.store([event(1, hba1c(7))], 0)
    assert values(store) == []


def test_a_moved_result_marks_both_patients_due(store):
    store.store([event(1, hba1c(8))], 0)
    claim(store)
    store.store([event(2, hba1c(8, "p2"))], 0)
    assert (values(store), values(store, P2), set(claim(store))) == ([], [8], {P1, P2})


def test_live_events_are_assessed_before_imports_and_the_clock_waits(store):
    with store.database.write() as connection:
        store.mark_due(connection, {"later": 99, "imported": charts.DUE_IMPORT, "live": 99})
        store.mark_due(connection, {"live": charts.DUE_LIVE, "imported": 99})
    assert [list(claim(store, limit=1)) for _ in range(3)] == [["live"], ["imported"], []]


def test_a_merge_is_found_from_either_end_and_can_be_undone(store):
    def people(key):
        with store.database.read() as connection:
            return {r.patient: r.keys for r in gather([key], charts.StoredFacts(connection))}

    link = [{"type": "replaced-by", "other": {"reference": "Patient/p2"}}]
    store.store([event(1, patient("p1", link=link))], 0)
    assert people(P1) == people(P2) == {P2: {P1, P2}}
    claim(store)
    store.store([event(2, patient("p1"))], 0)
    assert (people(P2), claim(store)) == ({P2: {P2}}, {P1: True, P2: True})


def test_only_a_changed_assessment_gets_a_new_revision(store):
    def save(model):
        with store.database.write() as connection:
            return store.save_changed(connection, {P1: Assessment(model=model)}, {})

    assert save("a") == 1
    first = store.assessment(P1).revision
    assert (save("a"), store.assessment(P1).revision) == (0, first)
    assert save("b") == 1
    assert store.assessment(P1).revision > first


def test_no_change_is_missed_when_replicas_store_and_assess_at_once(store):
    """Whatever the interleaving, the last look at each patient sees their final facts."""
    rng = random.Random(1)
    events = [
        event(n, hba1c(5 + n / 100, rng.choice(["p1", "p2"]), f"o{n % 5}")) for n in range(1, 201)
    ]
    seen, storing = {}, True

    def assess():
        while True:
            finishing = not storing
            with store.database.write() as connection:
                due, _ = store.claim_due(connection, 10, 1)
                for key in due:
                    facts = charts.StoredFacts(connection).facts_of([key])[key]
                    time.sleep(0.002)
                    seen[key] = sorted(fact.readings[0].value for fact in facts)
            if finishing and not due:
                return

    with ThreadPoolExecutor(2) as assessors, ThreadPoolExecutor(3) as consumers:
        running = [assessors.submit(assess) for _ in range(2)]
        try:
            list(consumers.map(lambda one: store.store([one], 0), events))
        finally:
            storing = False
        for assessor in running:
            assessor.result()
    assert seen == {key: sorted(values(store, key)) for key in (P1, P2)}
    assert sorted(seen[P1] + seen[P2]) == [5 + n / 100 for n in range(196, 201)]


def test_a_list_may_be_empty_or_long_and_its_text_stays_text(store):
    odd = ["it's", '"quoted"', "back\\slash", "%s :name", "zoë", "123", "null", ""]
    with store.database.write() as connection:
        store.mark_due(connection, dict.fromkeys([*odd, "other"], 0))
        for asked, wanted in ([], []), (odd, odd), ([*map(str, range(50_000))], ["123"]):
            query = sa.select(charts.due.c.patient).where(among(charts.due.c.patient, asked))
            assert sorted(connection.scalars(query)) == sorted(wanted)


@pytest.mark.postgres
def test_a_lost_connection_is_a_passing_fault_and_the_next_try_works(direct_postgres):
    database = Database.postgresql(direct_postgres, "test")
    database.migrate(charts.HISTORY)
    store = charts.ChartStore(database)
    with database.read(), database.read():
        pass
    with psycopg.connect(direct_postgres) as killer:
        others = "datname = current_database() AND pid != pg_backend_pid()"
        killer.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}"
        )
    with pytest.raises(TRANSIENT_ERRORS):
        store.store([event(1, hba1c(8))], 0)
    store.store([event(1, hba1c(8))], 0)
    assert values(store) == [8]
    database.close()


def test_a_dead_letter_is_kept_once_and_replayed_whole(database):
    class Recording(list):
        publish = list.extend

    database.migrate(dead_letters.HISTORY)
    letters, message = dead_letters.DeadLetters(database), Message("t", "k", b"\x00v", b"h")
    for _ in range(2):
        with database.write() as connection:
            letters.add(connection, message, ValueError("why"))
    assert [letter.reason for letter in letters.oldest(9)] == ["ValueError: why"]
    assert letters.replay(bus := Recording()) == 1
    assert (bus, letters.count()) == ([message], 0)
