"""The care service alone, fed with assessments and run on a clock that the test moves."""

import itertools
from contextlib import contextmanager
from datetime import UTC, datetime

from footwatch import events
from footwatch.bus import Message
from footwatch.findings import finding
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Evidence, PatientKey
from footwatch_care.alerts.actions import Action
from footwatch_care.store.alerts import load_alerts, load_histories
from tests.stack import stepped

MONDAY_NOON = datetime(2027, 1, 4, 12, tzinfo=UTC).timestamp()
MINUTE, HOUR, DAY = 60, 3_600, 86_400


def found(kind, evidence="Condition/c1", **fields):
    return finding(kind, "Something is wrong", [Evidence(resource=evidence)], **fields)


def key(id):
    return PatientKey(source="ehr", reference=f"Patient/{id}")


class Bench:
    revisions = itertools.count(1)

    def __init__(self, stack, now):
        self.stack, self.now = stack, now
        self.care = stack.services["care"]
        self.care.manager.clock = lambda: self.now

    def assessment(self, *findings, patient="p1", **fields):
        fields = {"service": "healing", "revision": next(self.revisions)} | fields
        return Assessment(patient=key(patient), findings=findings, **fields)

    def deliver(self, *assessments):
        messages = [
            Message(events.ASSESSMENTS, "k", each.SerializeToString()) for each in assessments
        ]
        self.stack.context.bus.publish(messages)
        self.stack.settle()

    def finds(self, *findings, **fields):
        self.deliver(self.assessment(*findings, **fields))

    def wait(self, seconds):
        self.now += seconds
        self.stack.settle()

    def alerts(self):
        with self.care.database.read() as connection:
            return load_alerts(connection)

    def statuses(self):
        return sorted(alert.status for alert in self.alerts())

    def act(self, action, user="nurse", alert=None, **fields):
        """On the one alert whose finding stands, unless another is given."""
        if alert is None:
            (alert,) = [alert for alert in self.alerts() if alert.ended in (None, "lapsed")]
        self.care.manager.act(alert, Action(action, user, **fields))
        self.stack.settle()

    def history(self, alert=None):
        (alert,) = [alert] if alert else self.alerts()
        with self.care.database.read() as connection:
            return load_histories(connection, [alert.id])[alert.id]


@contextmanager
def bench(folder, care=None, now=MONDAY_NOON, site=None, **settings):
    with stepped(folder, {"care": care or {}} | (site or {}), ["care"], **settings) as stack:
        yield Bench(stack, now)
