"""Connections to one PostgreSQL schema, made directly or through a pooler such as PgBouncer.

A pooler in transaction mode lends each transaction whichever server session is free. So nothing
may rest on the session there: no setting, no prepared statement and no lock.
"""

from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import sql
from psycopg.pq import TransactionStatus

# A pooler makes up the process id that it gives a client, so only a session of our own matches.
_CLAIM_SESSION = """
    SELECT set_config('search_path', %s, false), set_config('application_name', %s, false)
    WHERE pg_backend_pid() = %s
"""


class _Connection(psycopg.Connection[Any]):
    # Through a pooler, the statement that each transaction begins with.
    preamble: sql.Composed | None = None

    def cursor(self, *args: Any, **kwargs: Any) -> Any:
        if self.preamble and self.pgconn.transaction_status == TransactionStatus.IDLE:
            super().cursor().execute(self.preamble)
        return super().cursor(*args, **kwargs)


def create_engine(url: str, schema: str, client: str) -> sa.Engine:
    """The server lists a direct connection under the name `client`."""
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 10, "application_name": "footwatch"},
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, parameters: Any) -> _Connection:
        connection = _Connection.connect(*args, **parameters | {"autocommit": True})
        claim = connection.execute(_CLAIM_SESSION, (schema, client, connection.info.backend_pid))
        if not claim.rowcount:
            connection.prepare_threshold = None
            connection.preamble = sql.SQL("SET LOCAL search_path = {}").format(schema)
        connection.autocommit = False
        return connection

    return engine


def is_pooled(connection: sa.Connection) -> bool:
    driver = connection.connection.driver_connection
    return isinstance(driver, _Connection) and driver.preamble is not None
