"""Every change to alerts: from assessments, from people and from the clock.

Each is one transaction, which holds the patients' locks and queues what must be sent.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from footwatch.assessing import from_key
from footwatch.findings import URGENCIES
from footwatch.runtime import metrics, tracing
from footwatch.store.database import Database
from footwatch.store.lists import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care import records, tables
from footwatch_care.alerts import Alert, Ending, Event, reconcile
from footwatch_care.delivery import WRITE_BACK_LANE, Lane
from footwatch_care.directory import index_patients
from footwatch_care.notices import NO_CAUSES, Causes, Notices
from footwatch_care.settings import WRITE_BACK, CareSettings
from footwatch_care.tables import alerts

# What each goal of care quiets.
GOALS = {
    "heal": (),
    "maintenance": ("not_healing",),
    "palliative": ("not_healing", "worsening", "visit_overdue"),
}
_QUIETABLE = set().union(*GOALS.values())
# How long the survivor of a merge can take over the alerts of the record that it replaced.
_ADOPTION_SECONDS = 3_600
_WRITE_BACK_DELAY_SECONDS = 2

Changes = list[tuple[Alert, Event | None]]


class Desk:
    def __init__(self, database: Database, care: CareSettings, notices: Notices) -> None:
        self.database, self._care, self._notices = database, care, notices
        self.clock: Callable[[], float] = time.time
        self.on_queued: Callable[[Lane], None] = lambda lane: None
        insert = database.bulk_insert(tables.patients)
        touch = {"followed": tables.patients.c.followed}
        self._locking = insert.on_conflict_do_update(index_elements=["patient"], set_=touch)

    def receive(self, batch: Sequence[Assessment], causes: Causes = NO_CAUSES) -> None:
        """Keeps the highest revision from each service, and reconciles its findings."""
        newest = {
            (from_key(it.patient), it.service): it for it in sorted(batch, key=lambda a: a.revision)
        }
        if not all(service and it.patient.reference for (_, service), it in newest.items()):
            raise ValueError("an assessment names no patient or no service")
        merged = {from_key(key) for it in newest.values() for key in it.also_known_as}
        patients = {patient for patient, _ in newest}
        with self._changing(patients | merged, causes) as (connection, changes):
            before = records.load_assessments(connection, patients)
            after: records.Assessed = {}
            rows, alerting = [], []
            for (patient, service), it in newest.items():
                old = before[patient].get(service)
                if old is None or it.revision > old.revision:
                    after.setdefault(patient, dict(before[patient]))[service] = it
                    stored = {"revision": it.revision, "body": it.SerializeToString()}
                    rows.append({"patient": patient, "service": service, **stored})
                    # With no finding now or before, there is no alert to raise or to end.
                    if it.findings or (old and old.findings):
                        alerting.append(it)
            self.database.save(connection, tables.assessments, rows)
            index_patients(self.database, connection, before, after)
            changes += self._reconcile(connection, alerting)
            self._queue_write_back(connection, after, causes)

    def act(
        self, seen: Alert, user: str, action: str, change: Callable[[Alert, float], None]
    ) -> None:
        """Applies what a person did to the alert as it is now. Raises NotAllowed."""
        with self._changing([seen.patient]) as (connection, changes):
            (alert,) = records.load_alerts(connection, alerts.c.id == seen.id)
            change(alert, now := self.clock())
            detail = f"{alert.finding.kind} {alert.id} {alert.note}".strip()
            records.record_audit(connection, now, user, action, alert.patient, detail)
            changes.append((alert, None))

    def plan(
        self, patient: str, user: str, wound: str, items: Mapping[str, Mapping[str, str]]
    ) -> None:
        """Saves a wound's checklist and goal. The goal takes effect at once."""
        about = {"source": patient.partition("|")[0], "wound": wound, "patient": patient}
        with self._changing([patient]) as (connection, changes):
            rows = [{**about, "item": item, **entry} for item, entry in items.items()]
            self.database.save(connection, tables.plans, rows)
            detail = "; ".join(
                f"{item}: {' '.join(e.values()).strip()}" for item, e in items.items()
            )
            records.record_audit(
                connection, self.clock(), user, "plan", patient, f"{wound} {detail}"
            )
            held = records.load_assessments(connection, [patient])[patient]
            changes += self._reconcile(connection, list(held.values()))

    def follow_up(self, was_retracted: Callable[[Alert], bool]) -> bool:
        """Escalates, wakes and brings back the alerts whose time has come, and reports endings."""
        due = alerts.c.check_at <= self.clock()
        # An escalation must not wait behind routine alerts, or endings, which have no place.
        first = (alerts.c.place.is_(None), alerts.c.place, alerts.c.check_at)
        with self.database.read() as connection:
            rows = connection.execute(alerts.select().where(due).order_by(*first).limit(20))
            waiting = list(map(records.alert_from, rows))
        if not waiting:
            return False
        withdrawn = {a.id for a in waiting if a.ended == "resolved" and was_retracted(a)}
        with self._changing({alert.patient for alert in waiting}) as (connection, changes):
            ids = alerts.c.id.in_([alert.id for alert in waiting])
            for alert in records.load_alerts(connection, ids, due):
                if alert.id in withdrawn:
                    alert.ended = "withdrawn"
                changes.append((alert, alert.tick(self.clock())))
        return True

    def end_silence(self) -> None:
        """Open alerts that were raised in silent mode go out, and emergencies repeat again."""
        stalled = (alerts.c.place == records.place("emergency", "open")) & alerts.c.check_at.is_(
            None
        )
        open_places = [records.place(urgency, "open") for urgency in URGENCIES]
        unheard = alerts.c.place.in_(open_places) & ((alerts.c.notices == 0) | stalled)
        with self.database.write() as connection:
            connection.execute(alerts.update().where(unheard).values(check_at=0))

    @contextmanager
    def _changing(
        self, patients: Collection[str], causes: Causes = NO_CAUSES
    ) -> Iterator[tuple[sa.Connection, Changes]]:
        changes: Changes = []
        with self.database.write() as connection:
            self._lock(connection, patients)
            yield connection, changes
            queued = self._notices.deliveries(connection, changes, self.clock(), causes)
            self.database.save(connection, tables.deliveries, queued)
            records.save_alerts(self.database, connection, (alert for alert, _ in changes))
            self._queue_write_back(connection, {alert.patient for alert, _ in changes}, causes)
        for lane in sorted({Lane(row["urgency"], row["team"]) for row in queued}):
            self.on_queued(lane)
        for alert, event in changes:
            if event == "raised":
                metrics.ALERTS.labels(alert.finding.kind, alert.finding.urgency).inc()
                if cause := causes.get((alert.patient, alert.service)):
                    metrics.EVENT_TO_ALERT.labels("raised").observe(tracing.age(cause))

    def _lock(self, connection: sa.Connection, patients: Collection[str]) -> None:
        """Until the transaction ends. A patient who is new gets an empty row to hold the lock."""
        blank = {"name": "", "record_number": "", "followed": False}
        rows = [{"patient": p, "reference": p.partition("|")[2], **blank} for p in sorted(patients)]
        self.database.send(connection, self._locking, rows)

    def _reconcile(self, connection: sa.Connection, fresh: Sequence[Assessment]) -> Changes:
        if not fresh:
            return []
        now = self.clock()
        keys = {from_key(key) for it in fresh for key in (it.patient, *it.also_known_as)}
        adoptable = (alerts.c.ended == "retired") & (alerts.c.closed_at > now - _ADOPTION_SECONDS)
        standing: dict[tuple[str, str], list[Alert]] = defaultdict(list)
        for alert in records.load_alerts(
            connection,
            among(alerts.c.patient, keys),
            alerts.c.ended.is_(None) | adoptable,
        ):
            standing[alert.patient, alert.service].append(alert)
        quietable = any(f.kind in _QUIETABLE for it in fresh for f in it.findings)
        quiet = _quieted(connection, keys) if quietable else set()

        changes: Changes = []
        for it in fresh:
            known = [from_key(key) for key in (it.patient, *it.also_known_as)]
            findings = [
                f for f in it.findings if quiet.isdisjoint((k, f.wound, f.kind) for k in known)
            ]
            # An alert that was adopted earlier in this batch is no longer its old patient's.
            mine = [a for key in known for a in standing[key, it.service] if a.patient in known]
            ending: Ending = "retired" if it.retired else "resolved"
            changes += reconcile(known[0], it.service, findings, mine, now, ending)
        return changes

    def _queue_write_back(
        self, connection: sa.Connection, patients: Collection[str], causes: Causes
    ) -> None:
        """One row a patient, so that a burst of changes is written once."""
        if self._care.silent or not (sources := self._care.write_back):
            return
        now = self.clock()
        cause_of = {patient: cause for (patient, _), cause in causes.items()}
        rows = [
            {
                "id": f"{WRITE_BACK}|{patient}",
                "team": WRITE_BACK,
                "patient": patient,
                "alert": None,
                "urgency": WRITE_BACK_LANE.urgency,
                "digest": False,
                "payload": patient.encode(),
                "queued_at": now,
                "attempt_at": now + _WRITE_BACK_DELAY_SECONDS,
                "failures": 0,
                "error": "",
                "cause": cause_of.get(patient),
            }
            for patient in sorted(patients)
            if patient.partition("|")[0] in sources
        ]
        self.database.save(connection, tables.deliveries, rows)


def _quieted(connection: sa.Connection, patients: Collection[str]) -> set[tuple[str, str, str]]:
    """Each patient, wound and kind of finding that a goal of care quiets."""
    plans = tables.plans
    goals = plans.select().where(among(plans.c.patient, patients), plans.c.item == "goal")
    return {(r.patient, r.wound, k) for r in connection.execute(goals) for k in GOALS[r.value]}
