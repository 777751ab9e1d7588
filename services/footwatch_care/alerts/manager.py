"""Every change to alerts: from assessments, from people and from the clock.

Each is one transaction, which holds the patients' locks and queues what must be sent.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.keys import from_key, key_reference, key_source
from footwatch.runtime import metrics, tracing
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.alerts.actions import Action, apply
from footwatch_care.alerts.alert import CLOCK_SKEW_SECONDS, Alert
from footwatch_care.alerts.matching import Changes, reconcile
from footwatch_care.delivery.courier import WRITE_BACK_LANE, Lane
from footwatch_care.delivery.notices import NO_TRACES, Notices, Traces
from footwatch_care.settings import WRITE_BACK, CareSettings
from footwatch_care.store import tables
from footwatch_care.store.alerts import alert_from, load_alerts, place, save_alerts
from footwatch_care.store.assessments import Assessed, load_assessments
from footwatch_care.store.audit import record_audit
from footwatch_care.store.directory import index_patients
from footwatch_care.store.tables import alerts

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


class AlertManager:
    def __init__(self, database: Database, care: CareSettings, notices: Notices) -> None:
        self.database, self._care, self._notices = database, care, notices
        self.clock: Callable[[], float] = time.time
        self.on_queued: Callable[[Lane], None] = lambda lane: None
        insert = database.bulk_insert(tables.patients)
        touch = {"followed": tables.patients.c.followed}
        self._locking = insert.on_conflict_do_update(index_elements=["patient"], set_=touch)

    def receive(self, batch: Sequence[Assessment], traces: Traces = NO_TRACES) -> None:
        """Keeps the highest revision from each service, and reconciles its findings."""
        newest = {
            (from_key(it.patient), it.service): it for it in sorted(batch, key=lambda a: a.revision)
        }
        if not all(service and it.patient.reference for (_, service), it in newest.items()):
            raise ValueError("an assessment names no patient or no service")
        merged = {from_key(key) for it in newest.values() for key in it.also_known_as}
        patients = {patient for patient, _ in newest}
        with self._changing(patients | merged, traces) as (connection, changes):
            before = load_assessments(connection, patients)
            after: Assessed = {}
            rows, alerting = [], []
            for (patient, service), it in newest.items():
                old = before[patient].get(service)
                if old is None or it.revision > old.revision:
                    after.setdefault(patient, dict(before[patient]))[service] = it
                    stored = {"revision": it.revision, "body": it.SerializeToString()}
                    rows.append({"patient": patient, "service": service, **stored})
                    if _may_change_alerts(old or Assessment(), it):
                        alerting.append(it)
            self.database.save(connection, tables.assessments, rows)
            index_patients(self.database, connection, before, after)
            changes += self._reconcile(connection, alerting)
            self._queue_write_back(connection, after, traces)

    def act(self, shown: Alert, action: Action, channel: str = "") -> Alert:
        """Applies what a person did to the alert as it is now. Raises NotAllowed."""
        with self._changing([shown.patient]) as (connection, changes):
            (alert,) = self._load(connection, alerts.c.id == shown.id)
            if alert.patient == shown.patient:
                changes.append((alert, apply(action, alert, self.clock())))
                at, user, name, reason, note, _ = alert.new_steps[-1]
                said = (alert.finding.kind, alert.id, channel, reason, note)
                detail = " ".join(filter(None, said))
                record_audit(connection, at, user, name, alert.patient, detail)
                return alert
        # A merge has just moved it, and its new patient's lock is the one to hold.
        return self.act(alert, action, channel)

    def plan(
        self, patient: str, user: str, wound: str, items: Mapping[str, Mapping[str, str]]
    ) -> None:
        """Saves a wound's checklist and goal. The goal takes effect at once."""
        about = {"source": key_source(patient), "wound": wound, "patient": patient}
        with self._changing([patient]) as (connection, changes):
            rows = [{**about, "item": item, **entry} for item, entry in items.items()]
            self.database.save(connection, tables.plans, rows)
            detail = "; ".join(
                f"{item}: {' '.join(e.values()).strip()}" for item, e in items.items()
            )
            record_audit(connection, self.clock(), user, "plan", patient, f"{wound} {detail}")
            held = load_assessments(connection, [patient])[patient]
            changes += self._reconcile(connection, list(held.values()))

    def follow_up(self, was_retracted: Callable[[Alert], bool]) -> bool:
        """Escalates, wakes and brings back the alerts whose time has come, and reports endings."""
        now = self.clock()
        due = (alerts.c.check_at <= now) | (alerts.c.changed_at > now + CLOCK_SKEW_SECONDS)
        # An escalation must not wait behind routine alerts, or endings, which have no place.
        first = (alerts.c.place.is_(None), alerts.c.place, alerts.c.check_at)
        with self.database.read() as connection:
            rows = connection.execute(alerts.select().where(due).order_by(*first).limit(20))
            waiting = list(map(alert_from, rows))
        if not waiting:
            return False
        withdrawn = {a.id for a in waiting if a.ended == "resolved" and was_retracted(a)}
        patients = {alert.patient for alert in waiting}
        with self._changing(patients) as (connection, changes):
            ids = alerts.c.id.in_([alert.id for alert in waiting])
            for alert in self._load(connection, ids, due, among(alerts.c.patient, patients)):
                if alert.check_at is None or alert.check_at > self.clock():
                    changes.append((alert, None))  # Only its times were put right.
                    continue
                if alert.id in withdrawn:
                    alert.ended = "withdrawn"
                changes.append((alert, alert.tick(self.clock())))
        return True

    def end_silence(self) -> None:
        """Open alerts that were raised in silent mode go out, and emergencies repeat again."""
        stalled = (alerts.c.place == place("emergency", "open")) & alerts.c.check_at.is_(None)
        open_places = [place(urgency, "open") for urgency in URGENCIES]
        unheard = alerts.c.place.in_(open_places) & ((alerts.c.notices == 0) | stalled)
        with self.database.write() as connection:
            connection.execute(alerts.update().where(unheard).values(check_at=0))

    @contextmanager
    def _changing(
        self, patients: Collection[str], traces: Traces = NO_TRACES
    ) -> Iterator[tuple[sa.Connection, Changes]]:
        changes: Changes = []
        with self.database.write() as connection:
            self._lock(connection, patients)
            yield connection, changes
            queued = self._notices.deliveries(connection, changes, self.clock(), traces)
            self.database.save(connection, tables.deliveries, queued)
            save_alerts(self.database, connection, (alert for alert, _ in changes))
            self._queue_write_back(connection, {alert.patient for alert, _ in changes}, traces)
        for lane in sorted({Lane(row["urgency"], row["team"]) for row in queued}):
            self.on_queued(lane)
        for alert, event in changes:
            if event == "raised":
                metrics.ALERTS.labels(alert.finding.kind, alert.finding.urgency).inc()
                if trace := traces.get((alert.patient, alert.service)):
                    metrics.EVENT_TO_ALERT.labels("raised").observe(tracing.age(trace))

    def _load(self, connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Alert]:
        """Alerts that are about to be changed."""
        loaded = load_alerts(connection, *where)
        for alert in loaded:
            alert.keep_time(self.clock())
        return loaded

    def _lock(self, connection: sa.Connection, patients: Collection[str]) -> None:
        """Until the transaction ends. A patient who is new gets an empty row to hold the lock."""
        blank = {"name": "", "record_number": "", "followed": False}
        rows = [{"patient": p, "reference": key_reference(p), **blank} for p in sorted(patients)]
        self.database.send(connection, self._locking, rows)

    def _reconcile(self, connection: sa.Connection, fresh: Sequence[Assessment]) -> Changes:
        if not fresh:
            return []
        now = self.clock()
        keys = {from_key(key) for it in fresh for key in (it.patient, *it.also_known_as)}
        adoptable = (alerts.c.ended == "retired") & (alerts.c.changed_at > now - _ADOPTION_SECONDS)
        standing: dict[tuple[str, str], list[Alert]] = defaultdict(list)
        lapsed = (alerts.c.ended == "lapsed") & alerts.c.place.is_not(None)
        wanted = alerts.c.ended.is_(None) | lapsed | adoptable
        for alert in self._load(connection, among(alerts.c.patient, keys), wanted):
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
            set_aside = {item.resource for item in it.set_aside}
            for alert in mine:
                alert.doubt(set_aside)
            changes += reconcile(
                known[0],
                it.service,
                findings,
                mine,
                now,
                "retired" if it.retired else "resolved",
                dead=it.demographics.deceased,
                attended=not self._care.silent,
            )
        return changes

    def _queue_write_back(
        self, connection: sa.Connection, patients: Collection[str], traces: Traces
    ) -> None:
        """One row a patient, so that a burst of changes is written once."""
        if self._care.silent or not (sources := self._care.write_back):
            return
        now = self.clock()
        trace_of = {patient: trace for (patient, _), trace in traces.items()}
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
                "trace": trace_of.get(patient),
            }
            for patient in sorted(patients)
            if key_source(patient) in sources
        ]
        self.database.save(connection, tables.deliveries, rows)


def _may_change_alerts(old: Assessment, new: Assessment) -> bool:
    """With no finding now or before, only a lapsed alert is left: to end, or to carry over."""
    gone = new.retired or new.demographics.deceased
    return bool(new.findings or old.findings or gone or new.also_known_as != old.also_known_as)


def _quieted(connection: sa.Connection, patients: Collection[str]) -> set[tuple[str, str, str]]:
    """Each patient, wound and kind of finding that a goal of care quiets."""
    plans = tables.plans
    goals = plans.select().where(among(plans.c.patient, patients), plans.c.item == "goal")
    return {(r.patient, r.wound, k) for r in connection.execute(goals) for k in GOALS[r.value]}
