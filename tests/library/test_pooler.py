"""What a pooler in transaction mode breaks, tried with one and without."""

from contextlib import ExitStack, closing

import psycopg
import pytest
import sqlalchemy as sa

from footwatch.retrying import TRANSIENT_ERRORS
from footwatch.store import journal, prepared
from footwatch.store.database import Database
from tests.parts.servers import LocalPgBouncer, eventually

pytestmark = pytest.mark.postgres
SCHEMA = sa.select(sa.func.current_schema().label("name"))
LOCKS = "SELECT backend_xmin FROM pg_stat_activity JOIN pg_locks USING (pid) "
LOCKS += "WHERE locktype = 'advisory' AND datname = current_database()"


@pytest.fixture
def urls(direct_postgres, postgres_cluster):
    name = direct_postgres.rpartition("/")[2]
    return {"direct": direct_postgres, "pooled": f"{postgres_cluster.rpartition('/')[0]}/{name}"}


@pytest.fixture
def connect():
    with ExitStack() as opened:
        yield lambda *arguments: opened.enter_context(closing(Database.postgresql(*arguments)))


def test_services_that_share_one_session_keep_to_their_schemas(direct_postgres, connect):
    with LocalPgBouncer(direct_postgres, default_pool_size=1) as pooler:
        databases = {name: connect(pooler.address, name) for name in ("one", "two")}
        for database in databases.values():
            database.migrate(journal.HISTORY)
        # Often enough for the driver to prepare the statement, if it may.
        for name, database in [*databases.items()] * 8:
            with database.write() as connection:
                assert prepared.run(connection, SCHEMA) == [(f"footwatch_{name}",)]
            with database.read() as connection:
                for _ in range(2):
                    assert connection.scalar(SCHEMA) == f"footwatch_{name}"
                    connection.commit()
        with psycopg.connect(pooler.address) as another_program:
            assert another_program.execute("SELECT current_schema()").fetchone() == ("public",)
            assert not another_program.execute("TABLE pg_prepared_statements").fetchall()


def test_a_direct_connection_prepares_statements_and_sets_its_schema_once(direct_postgres, connect):
    database = connect(direct_postgres, "one")
    with database.write() as connection:
        for _ in range(8):
            prepared.run(connection, SCHEMA)
        assert connection.exec_driver_sql("TABLE pg_prepared_statements").all()
    with database.read() as connection:
        driver = connection.connection.driver_connection
        driver.cursor()
        assert driver.info.transaction_status == psycopg.pq.TransactionStatus.IDLE


@pytest.mark.parametrize("way", ["direct", "pooled"])
def test_a_lock_outlasts_the_servers_timeouts_and_holds_up_no_vacuum(way, urls, connect):
    with psycopg.connect(urls["direct"], autocommit=True) as admin:
        name = admin.info.dbname
        admin.execute(f"ALTER DATABASE {name} SET idle_in_transaction_session_timeout = '2s'")
        holder, other = connect(urls[way], "one"), connect(urls[way], "one")
        with holder.lock("backup"):
            admin.execute("SELECT pg_sleep(2.3)")
            assert admin.execute(LOCKS).fetchall() == [(None,)]
            assert all(other.is_locked("backup") for _ in range(3))
            assert not other.is_locked("erase")
        eventually(lambda: not other.is_locked("backup"))


@pytest.mark.parametrize(("service", "command"), [("pooled", "direct"), ("direct", "pooled")])
def test_a_running_service_is_seen_and_a_stopped_one_is_not(service, command, urls, connect):
    asking, serving = connect(urls[command], "one"), connect(urls[service], "two", "serving")
    serving.announce("serving")
    assert asking.is_open_elsewhere("serving")
    serving.close()
    # The pooler keeps the sessions that it used for minutes more.
    eventually(lambda: not asking.is_open_elsewhere("serving"), 10)


def test_a_full_pool_and_a_restarted_pooler_are_passing_faults(direct_postgres, connect):
    with LocalPgBouncer(direct_postgres, default_pool_size=1, query_wait_timeout=2) as pooler:
        database = connect(pooler.address, "one")
        database.migrate(journal.HISTORY)

        def schema():
            with database.read() as connection:
                return prepared.run(connection, SCHEMA)[0].name

        with database.lock("backup"), pytest.raises(TRANSIENT_ERRORS):
            schema()
        assert eventually(schema) == "footwatch_one"
        pooler.stop()
        pooler.start()
        with pytest.raises(TRANSIENT_ERRORS):
            schema()
        assert schema() == "footwatch_one"
