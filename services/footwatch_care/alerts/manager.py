"""Every change to alerts: from assessments, from people and from the clock."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa

from footwatch.findings import URGENCIES
from footwatch.keys import from_key, key_reference, key_source
from footwatch.runtime import metrics, tracing
from footwatch.store.database import Database
from footwatch.store.in_list import among
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.alerts.actions import Action, apply
from footwatch_care.alerts.alert import CLOCK_SKEW_SECONDS, Alert, Event, Step
from footwatch_care.alerts.goals import may_be_suppressed, unsuppressed
from footwatch_care.alerts.matching import Changes, new_emergencies, reconcile
from footwatch_care.alerts.moves import follow, follows, stays_behind
from footwatch_care.delivery.courier import Lane, write_back_row
from footwatch_care.delivery.notices import NO_TRACES, Notices, Traces
from footwatch_care.settings import CareSettings
from footwatch_care.store import tables
from footwatch_care.store.alerts import (
    alert_from,
    cites_any,
    load_alerts,
    load_histories,
    place,
    save_alerts,
)
from footwatch_care.store.assessments import Assessed, load_assessments
from footwatch_care.store.audit import record_audit
from footwatch_care.store.directory import index_afresh, index_patients
from footwatch_care.store.plans import NO_PLAN, Plan, plans_by_patient, save_plan
from footwatch_care.store.tables import alerts

# How long the survivor of a merge can take over the alerts of the record that it replaced.
_ADOPTION_SECONDS = 3_600
_WRITE_BACK_DELAY_SECONDS = 2

# Changes an alert, given its history, and says what to tell the team.
Change = Callable[[sa.Connection, Alert, list[Step]], Event | None]


class AlertManager:
    """Applies assessments, people's actions and the passing of time to the stored alerts.

    Atomicity: `receive`, `act`, `plan` and `follow_up` each write in one transaction, which saves
    the alerts and their histories and queues the notices and write-backs that they cause. If a
    call raises before its commit, nothing has changed, and it can be made again. (Before its own,
    `receive` may commit one that hands alerts to the patient whom their evidence has moved to.)

    Order: that transaction locks its patients, in sorted order, before it reads the alerts that it
    will change. So any thread or replica may call at any time, and one patient's changes happen
    one after another. `receive` ignores an assessment unless its revision is higher than the
    stored one, so a repeated or late message changes nothing.

    Delivery: it sends nothing itself. After the commit it calls `on_queued` for each lane that has
    a new notice, so that a courier wakes. In silent mode it keeps the alerts and queues nothing.
    """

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
            (from_key(assessment.patient), assessment.service): assessment
            for assessment in sorted(batch, key=lambda each: each.revision)
        }
        if not all(each.service and each.patient.reference for each in newest.values()):
            raise ValueError("an assessment names no patient or no service")
        merged = {
            from_key(key) for assessment in newest.values() for key in assessment.also_known_as
        }
        for assessment in (each for each in newest.values() if each.moved):
            self._follow_move(assessment)
        patients = {patient for patient, _ in newest}
        with self._transaction(patients | merged, traces) as (connection, changes):
            before = load_assessments(connection, patients)
            after: Assessed = {}
            rows, alerting = [], []
            for (patient, service), assessment in newest.items():
                old = before[patient].get(service)
                if old is None or assessment.revision > old.revision:
                    after.setdefault(patient, dict(before[patient]))[service] = assessment
                    stored = {
                        "revision": assessment.revision,
                        "body": assessment.SerializeToString(),
                    }
                    rows.append({"patient": patient, "service": service, **stored})
                    if _may_change_alerts(old or Assessment(), assessment):
                        alerting.append(assessment)
            self.database.save(connection, tables.assessments, rows)
            index_patients(self.database, connection, before, after)
            changes += self._reconcile(connection, alerting)
            self.queue_write_back(connection, after, traces)

    def act(self, shown: Alert, action: Action, channel: str = "") -> Alert:
        """Applies a person's action to the stored alert, which may be newer than `shown`.

        Gives the changed alert, or raises NotAllowed. `channel` is noted in the audit log.
        """
        return self.change(
            shown, lambda _, alert, history: apply(action, alert, history, self.clock()), channel
        )

    def change(self, shown: Alert, make: Change, channel: str) -> Alert:
        """Like `act`, for a caller with rows of its own to write in the same transaction."""
        with self._transaction([shown.patient]) as (connection, changes):
            (alert,) = self._load(connection, alerts.c.id == shown.id)
            if alert.patient == shown.patient:
                history = load_histories(connection, [alert.id])[alert.id]
                changes.append((alert, make(connection, alert, history)))
                detail = f"{alert.id} {channel}".strip()
                for step in alert.new_steps:
                    record_audit(connection, step.at, step.user, step.action, alert.patient, detail)
                return alert
        # A merge has just moved it, and its new patient's lock is the one to hold.
        return self.change(alert, make, channel)

    def plan(
        self, patient: str, user: str, wound: str, items: Plan, seen: Plan = NO_PLAN
    ) -> set[tuple[str, str]]:
        """Saves a wound's checklist and goal, as `save_plan` does. The goal counts at once."""
        with self._transaction([patient]) as (connection, changes):
            clashes = save_plan(
                self.database, connection, patient, wound, items, seen, user, self.clock()
            )
            assessments = load_assessments(connection, [patient])[patient]
            changes += self._reconcile(connection, list(assessments.values()))
        return clashes

    def follow_up(self, was_retracted: Callable[[Alert], bool]) -> bool:
        """Escalates, wakes, reopens or reports the end of a batch of alerts that are due.

        Gives False if none was due. `was_retracted` is called while no lock is held.
        """
        now = self.clock()
        due = (alerts.c.check_at <= now) | (alerts.c.changed_at > now + CLOCK_SKEW_SECONDS)
        # The most urgent come first. Ended alerts have no place on the worklist, and come last.
        first = (alerts.c.place.is_(None), alerts.c.place, alerts.c.check_at)
        with self.database.read() as connection:
            rows = connection.execute(alerts.select().where(due).order_by(*first).limit(20))
            waiting = list(map(alert_from, rows))
        if not waiting:
            return False
        withdrawn = {a.id for a in waiting if a.ended == "resolved" and was_retracted(a)}
        patients = {alert.patient for alert in waiting}
        with self._transaction(patients) as (connection, changes):
            ids = alerts.c.id.in_([alert.id for alert in waiting])
            for alert in self._load(connection, ids, due, among(alerts.c.patient, patients)):
                if alert.check_at is None or alert.check_at > self.clock():
                    changes.append((alert, None))  # Loading it corrected its times.
                    continue
                if alert.id in withdrawn:
                    alert.ended = "withdrawn"
                changes.append((alert, alert.tick(self.clock())))
        return True

    def end_silence(self) -> None:
        """Makes due the open alerts and the emergency repeats that silent mode held back."""
        stalled = (alerts.c.place == place("emergency", "open")) & alerts.c.check_at.is_(None)
        open_places = [place(urgency, "open") for urgency in URGENCIES]
        unheard = alerts.c.place.in_(open_places) & ((alerts.c.notices == 0) | stalled)
        unheard &= alerts.c.peak > 0
        with self.database.write() as connection:
            connection.execute(alerts.update().where(unheard).values(check_at=0))

    @contextmanager
    def _transaction(
        self, patients: Collection[str], traces: Traces = NO_TRACES
    ) -> Iterator[tuple[sa.Connection, Changes]]:
        """Locks the patients, and then saves and announces what the block adds to the list."""
        changes: Changes = []
        with self.database.write() as connection:
            self._lock(connection, patients)
            yield connection, changes
            queued = self._notices.deliveries(connection, changes, self.clock(), traces)
            self.database.save(connection, tables.deliveries, queued)
            save_alerts(self.database, connection, (alert for alert, _ in changes))
            # The lists mark a closed alert.
            relisted = {alert.patient for alert, _ in changes if _may_change_lists(alert)}
            index_afresh(self.database, connection, relisted, tables.listed)
            self.queue_write_back(connection, {alert.patient for alert, _ in changes}, traces)
        for lane in sorted({Lane(row["urgency"], row["team"]) for row in queued}):
            self.on_queued(lane)
        for alert, event in changes:
            if event == "raised":
                metrics.ALERTS.labels(alert.finding.kind, alert.finding.urgency).inc()
                if trace := traces.get((alert.patient, alert.service)):
                    metrics.EVENT_TO_ALERT.labels("raised").observe(tracing.age(trace))

    def _follow_move(self, assessment: Assessment) -> None:
        """Gives this patient the alerts whose evidence has come to them, before it can page."""
        patient, now = from_key(assessment.patient), self.clock()
        recent = (alerts.c.ended != "merged") & (alerts.c.changed_at > now - _ADOPTION_SECONDS)
        live = alerts.c.ended.is_(None) | alerts.c.place.is_not(None) | recent
        kinds = alerts.c.kind.in_({finding.kind for finding in assessment.findings})
        with self.database.read() as connection:
            citing = cites_any(connection, assessment.moved.values())
            found = [
                a for a in load_alerts(connection, kinds, live, citing) if follows(a, assessment)
            ]
        if not found:
            return
        patients = {patient, *(alert.patient for alert in found)}
        with self._transaction(patients) as (connection, changes):
            stored = load_assessments(connection, [patient])[patient].get(assessment.service)
            if stored and stored.revision >= assessment.revision:
                return
            ids = alerts.c.id.in_([alert.id for alert in found])
            histories = load_histories(connection, [alert.id for alert in found])
            for alert in self._load(connection, ids, among(alerts.c.patient, patients)):
                if follows(alert, assessment) and not stays_behind(alert, histories[alert.id]):
                    changes.append((alert, follow(alert, assessment, now)))
            self.queue_write_back(connection, patients)

    def _load(self, connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[Alert]:
        """Loads alerts to change them, and corrects any times that a wrong clock left."""
        loaded = load_alerts(connection, *where)
        for alert in loaded:
            alert.keep_time(self.clock())
        return loaded

    def _lock(self, connection: sa.Connection, patients: Collection[str]) -> None:
        """Locks their rows until the transaction ends. A new patient gets a blank row to lock."""
        blank = {"name": "", "record_number": "", "followed": False}
        rows = [{"patient": p, "reference": key_reference(p), **blank} for p in sorted(patients)]
        self.database.send(connection, self._locking, rows)

    def _reconcile(self, connection: sa.Connection, fresh: Sequence[Assessment]) -> Changes:
        if not fresh:
            return []
        now = self.clock()
        keys = {key for assessment in fresh for key in _keys_of(assessment)}
        adoptable = (alerts.c.ended == "retired") & (alerts.c.changed_at > now - _ADOPTION_SECONDS)
        standing: dict[tuple[str, str], list[Alert]] = defaultdict(list)
        lapsed = (alerts.c.ended == "lapsed") & alerts.c.place.is_not(None)
        wanted = alerts.c.ended.is_(None) | lapsed | adoptable
        for alert in self._load(connection, among(alerts.c.patient, keys), wanted):
            standing[alert.patient, alert.service].append(alert)
        plans = plans_by_patient(connection, keys) if may_be_suppressed(fresh) else {}

        changes: Changes = []
        for assessment in fresh:
            known = _keys_of(assessment)
            findings = unsuppressed(assessment, [r for key in known for r in plans.get(key, ())])
            # An alert that was adopted earlier in this batch is no longer its old patient's.
            own_alerts = [
                a for key in known for a in standing[key, assessment.service] if a.patient in known
            ]
            if assessment.moving:
                others = _other_emergencies(connection, assessment)
                changes += new_emergencies(
                    known[0], assessment.service, findings, own_alerts, others, now
                )
                continue
            set_aside = {item.resource for item in assessment.set_aside}
            for alert in own_alerts:
                alert.doubt(set_aside)
            changes += reconcile(
                known[0],
                assessment.service,
                findings,
                own_alerts,
                now,
                "retired" if assessment.retired else "resolved",
                dead=assessment.demographics.deceased,
                attended=not self._care.silent,
                wounds=assessment.healing.wounds,
            )
        return changes

    def queue_write_back(
        self, connection: sa.Connection, patients: Collection[str], traces: Traces = NO_TRACES
    ) -> None:
        """Each patient has one row in the queue, so a burst of changes is written once."""
        if self._care.silent or not (sources := self._care.write_back):
            return
        now = self.clock()
        trace_of = {patient: trace for (patient, _), trace in traces.items()}
        rows = [
            write_back_row(patient, patient, patient, now)
            | {"attempt_at": now + _WRITE_BACK_DELAY_SECONDS, "trace": trace_of.get(patient)}
            for patient in sorted(patients)
            if key_source(patient) in sources
        ]
        self.database.save(connection, tables.deliveries, rows)


def _keys_of(assessment: Assessment) -> list[str]:
    """The patient's own key, and then the other keys that they are known by."""
    return [from_key(key) for key in (assessment.patient, *assessment.also_known_as)]


def _other_emergencies(connection: sa.Connection, assessment: Assessment) -> list[Alert]:
    """The alerts, of any patient from its source, that rest on evidence of its emergencies."""
    emergencies = [each for each in assessment.findings if each.urgency == "emergency"]
    cited = {name for each in emergencies for sign in each.signs for name in sign.resources}
    if not cited:
        return []
    alike = alerts.c.kind.in_({each.kind for each in emergencies})
    standing = alerts.c.ended.is_(None) | (alerts.c.ended == "lapsed")
    found = load_alerts(connection, alike, standing, cites_any(connection, cited))
    return [alert for alert in found if key_source(alert.patient) == assessment.patient.source]


def _may_change_alerts(old: Assessment, new: Assessment) -> bool:
    """With no findings now or before, only a death, retirement, move or merge changes an alert."""
    gone = new.retired or new.demographics.deceased or old.moving
    return bool(new.findings or old.findings or gone or new.also_known_as != old.also_known_as)


def _may_change_lists(alert: Alert) -> bool:
    return alert.closed or any(step.action != "raised" for step in alert.new_steps)
