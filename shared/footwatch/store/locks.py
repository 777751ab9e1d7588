"""PostgreSQL's advisory locks. Each belongs to a transaction, so a pooler keeps it whole."""

import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

_BEAT_SECONDS = 0.5
_WATCH_SECONDS = 4 * _BEAT_SECONDS
_NO_TIMEOUTS = sa.text(
    "SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN ('lock_timeout', "
    "'statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"
)
_LISTED_OR_WAITING = sa.text(
    """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = :client
    UNION ALL
    SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database
    WHERE datname = current_database() AND locktype = 'advisory' AND mode = 'ShareLock'
        AND classid = 0 AND objid = :number
    """
)


@contextmanager
def holding(engine: sa.Engine, name: str) -> Iterator[sa.Connection]:
    """Waits for the lock. The server's time-outs end neither the wait nor the hold."""
    with engine.connect() as connection:
        connection.execute(_NO_TIMEOUTS)
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_number(name))))
        # The last query's snapshot is kept until the next, and would hold up VACUUM.
        connection.exec_driver_sql("SHOW lock_timeout")
        try:
            yield connection
        finally:
            connection.invalidate()


def is_held(connection: sa.Connection, name: str) -> bool:
    return not connection.scalar(sa.select(sa.func.pg_try_advisory_xact_lock_shared(_number(name))))


class Heartbeat:
    """Shows a client that is behind a pooler, where the server cannot list it.

    Each beat takes the lock of the client's name for an instant. `is_connected` holds that lock,
    so that a beat has to wait where it can be seen.
    """

    def __init__(self, engine: sa.Engine, client: str) -> None:
        self._engine, self._client, self._stopped = engine, client, threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(_WATCH_SECONDS)

    def _run(self) -> None:
        beat = sa.select(sa.func.pg_advisory_xact_lock_shared(_number(self._client)))
        while not self._stopped.wait(_BEAT_SECONDS):
            # The workers report an outage.
            with suppress(sa.exc.SQLAlchemyError), self._engine.connect() as connection:
                connection.execute(beat)


def is_connected(engine: sa.Engine, client: str) -> bool:
    """Whether a client of this name is connected directly, or has a `Heartbeat`."""
    asked = {"client": client, "number": _number(client)}
    with holding(engine, client) as connection:
        deadline = time.monotonic() + _WATCH_SECONDS
        while not connection.execute(_LISTED_OR_WAITING, asked).first():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    return True


def _number(name: str) -> int:
    return zlib.crc32(name.encode()) >> 1
