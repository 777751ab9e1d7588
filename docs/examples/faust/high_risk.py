"""A hospital's own Faust agent: keeps a table of each patient's foot risk category.

    BROKER=kafka://127.0.0.1:9092 TOPIC=assessments DATABASE=risk.sqlite python high_risk.py worker

Faust commits an event's offset even when the agent raised on it. So this agent lets no exception
out: it tries again until the event is stored, and only then takes the next.
"""

import asyncio
import logging
import os
import sqlite3
from contextlib import closing

import faust

from footwatch.v1.assessment_pb2 import Assessment

app = faust.App(
    "hospital-foot-risk",
    broker=os.environ["BROKER"],
    consumer_auto_offset_reset="earliest",
    # Or it would not stop while an event is failing.
    stream_wait_empty=False,
    topic_disable_leader=True,
    web_enabled=False,
)
# `internal=False` leaves the topic's settings to Footwatch.
assessments = app.topic(
    os.environ["TOPIC"], key_serializer="raw", value_serializer="raw", internal=False
)

TABLE = "CREATE TABLE IF NOT EXISTS risk (patient TEXT PRIMARY KEY, revision INT, category INT)"
# An assessment may come twice or out of order, so only a higher revision is kept.
KEEP_NEWEST = """
    INSERT INTO risk VALUES (?, ?, ?) ON CONFLICT (patient) DO UPDATE
    SET revision = excluded.revision, category = excluded.category
    WHERE excluded.revision > risk.revision
"""


def store(message: bytes) -> None:
    it = Assessment.FromString(message)
    if it.service != "risk":
        return
    # Absent for a foot that nobody examined, and for a patient who is no longer followed.
    category = it.risk.care_category if it.risk.HasField("care_category") else None
    patient = f"{it.patient.source}|{it.patient.reference}"
    with closing(sqlite3.connect(os.environ["DATABASE"])) as database, database:
        database.execute(TABLE)
        database.execute(KEEP_NEWEST, (patient, it.revision, category))


@app.agent(assessments)
async def follow(stream: faust.StreamT[bytes]) -> None:
    # With `noack`, an event that is in hand when the worker stops is read again.
    async for event in stream.noack().events():
        while True:
            try:
                await asyncio.to_thread(store, event.value)
                break
            except Exception as error:
                logging.warning("not stored; trying again: %s", type(error).__name__)
                await asyncio.sleep(1)
        await stream.ack(event)


if __name__ == "__main__":
    app.main()
