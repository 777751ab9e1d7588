"""Assesses the patients who are due. A chart that is heavy, or that fails, holds up no other."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa
import structlog

from footwatch.assessor import Assessor
from footwatch.bus import Message
from footwatch.bus.dead_letters import UNASSESSED, DeadLetters
from footwatch.chart.chart import Moment
from footwatch.chart.facts import Diagnosis
from footwatch.chart.identity import Record, gather
from footwatch.chart.wounds import is_foot_wound
from footwatch.retrying import TRANSIENT_ERRORS, isolate
from footwatch.runtime import metrics, model_metrics, tracing
from footwatch.runtime.background import yielding
from footwatch.runtime.history_signs import mark_history
from footwatch.runtime.logs import fault
from footwatch.runtime.moves import mark_moves
from footwatch.store import charts
from footwatch.store.heavy_charts import HeavyCharts, Job
from footwatch.v1.assessment_pb2 import Assessment

RETRY_SECONDS = 600
# A chart's weight is its number of facts. A wound's code counts for more, since every wound is
# compared with the others.
HEAVY, _WOUND_WEIGHT = 1_000, 10
_BATCH = 200
# Live events wait for a batch. One that takes longer than this makes the next smaller.
_SLOW_SECONDS = 1.0

log = structlog.get_logger()


@dataclass
class _Outcome:
    records: dict[str, Record] = field(default_factory=dict)
    assessments: dict[str, Assessment] = field(default_factory=dict)
    next_look: dict[str, float] = field(default_factory=dict)
    failed: dict[str, Exception] = field(default_factory=dict)


class AssessmentWorker:
    """Builds the charts of the patients who are due, assesses them, and saves what changed.

    Call `assess_batch` from one thread, and `assess_heavy` from any number of others.

    Delivery: a patient stays due until the transaction that saves their assessment commits, so a
    crash loses nobody. Only an assessment that differs from the last one goes to the outbox.

    Order: live events go first, then imports, then those who are due by the clock. Only the holder
    of a patient's lock writes their assessment, and anyone else marks them due. So an older result
    never replaces a newer one, however many replicas run.

    Batching: a batch holds up to 200 patients, and is halved after one that took over a second.
    A heavy chart leaves its batch for a queue, from which `assess_heavy` computes it with no lock
    held. If an event comes meanwhile, the chart is assessed once more.

    Errors: a transient error of the database is raised, and the whole batch stays due. A chart
    that cannot be read, or that breaks the model, becomes a dead letter and holds up no other.
    That patient gets their findings with no forecast if those can still be worked out, and
    otherwise keeps their last assessment. They are tried at their next event and every ten minutes.
    """

    def __init__(self, service: str, store: charts.ChartStore, dead_letters: DeadLetters) -> None:
        self._service, self._store, self._letters = service, store, dead_letters
        self._heavy = HeavyCharts(store.database)
        self.on_changed: Callable[[], None] = lambda: None
        self.on_heavy: Callable[[], None] = lambda: None
        self._batch_size = _BATCH
        # Patients whose charts seem to have made a batch slow. They count as heavy.
        self._slow: set[str] = set()
        self._in_progress: set[str] = set()
        self._choosing = threading.Lock()

    def assess_batch(self, assessor: Assessor, moment: Moment) -> bool:
        """Returns whether more patients may be due."""
        began, most = time.time_ns(), self._batch_size
        with self._store.database.write() as connection:
            claimed, traces = self._store.claim_due(connection, moment.now.timestamp(), most)
            if not claimed:
                return False
            outcome = _Outcome()
            records = _read_records(connection, list(claimed), outcome)
            traces |= {r.patient: traces[key] for r in records for key in r.keys if key in traces}
            light, heavy = [], {}
            for record in (record for record in records if record.patient in claimed):
                used = self._used(connection, assessor, record, claimed, moment, outcome)
                if used and self._is_heavy(used):
                    heavy[used.patient] = _weight(used)
                elif used:
                    light.append(used)
            self._assess_timed(assessor, light, moment, outcome)

            if any(claimed.values()):
                # A changed link can change who is who anywhere in its neighbourhood.
                others = {key for record in records for key in record.keys}
            else:
                others = {r.patient for r in records if not r.keys.isdisjoint(claimed)}
            passed_on = {patient: traces.get(patient) for patient in others - claimed.keys()}
            due = dict.fromkeys(passed_on, charts.DUE_LIVE) | _next_looks(outcome, moment)
            relinked = [patient for patient in outcome.failed if claimed[patient]]
            self._store.mark_due(connection, due, relinked, passed_on)
            settled = claimed.keys() - heavy.keys()
            self._heavy.add(connection, heavy, traces)
            self._heavy.withdraw(connection, settled)
            traced = tracing.followed("assess", traces, began)
            changed = self._save(connection, assessor, moment, settled, outcome, traced)
        self._announce(changed)
        if heavy:
            self.on_heavy()
        return len(claimed) == most or bool(passed_on)

    def assess_heavy(
        self, current: Callable[[], tuple[Assessor, Moment]], heaviest: int | None
    ) -> bool:
        """Assesses one heavy chart while holding no lock, and says whether there was one."""
        with self._choosing:
            if not (job := self._heavy.first(list(self._in_progress), heaviest)):
                return False
            self._in_progress.add(job.patient)
        try:
            with yielding():
                # Read after the job is chosen, so that the model and the date are no older than it.
                self._assess_job(job, *current())
        finally:
            self._in_progress.remove(job.patient)
        return True

    def _assess_job(self, job: Job, assessor: Assessor, moment: Moment) -> None:
        began, outcome = time.time_ns(), _Outcome()
        with self._store.database.read() as connection:
            records = _read_records(connection, [job.patient], outcome)
        own = [record for record in records if record.patient == job.patient]
        if self._assess(assessor, own, moment, outcome, bounded=False) < _SLOW_SECONDS / 4:
            self._slow.discard(job.patient)
        with self._store.database.write() as connection:
            # Always mark the patient due, because that is what takes their lock.
            due = {job.patient: next_midnight(moment.now)} | _next_looks(outcome, moment)
            self._store.mark_due(connection, due)
            if not self._heavy.finish(connection, job):
                connection.rollback()
                return
            traces = tracing.followed(
                "assess", {job.patient: job.trace} if job.trace else {}, began
            )
            changed = self._save(connection, assessor, moment, {job.patient}, outcome, traces)
        self._announce(changed)

    def _used(
        self,
        connection: sa.Connection,
        assessor: Assessor,
        record: Record,
        claimed: Collection[str],
        moment: Moment,
        outcome: _Outcome,
    ) -> Record | None:
        """The part of the record that its chart holds. The rest is shelved, and not read again."""
        try:
            used = assessor.trim(record, moment)
        except Exception as error:
            outcome.failed[record.patient] = error
            return None
        if len(used.facts) < len(record.facts):
            # Key by key, since a merge can be undone.
            for key in record.keys.intersection(claimed):
                own = [fact for fact in record.facts if fact.patient == key]
                self._store.shelve(connection, assessor.surplus(own, moment))
        return used

    def _is_heavy(self, record: Record) -> bool:
        large = len(record.facts) * _WOUND_WEIGHT > HEAVY and _weight(record) > HEAVY
        return large or record.patient in self._slow

    def _assess_timed(
        self, assessor: Assessor, records: Sequence[Record], moment: Moment, outcome: _Outcome
    ) -> None:
        seconds = self._assess(assessor, records, moment, outcome, bounded=True)
        if records and seconds > _SLOW_SECONDS:
            self._slow.add(max(records, key=_weight).patient)
            self._batch_size = max(1, self._batch_size // 2)
        else:
            self._batch_size = min(_BATCH, self._batch_size + _BATCH // 10)

    def _assess(
        self,
        assessor: Assessor,
        records: Sequence[Record],
        moment: Moment,
        outcome: _Outcome,
        bounded: bool,
    ) -> float:
        """Returns the seconds that it took. It does no I/O, so any error is caused by a chart."""
        began, midnight = time.monotonic(), next_midnight(moment.now)
        build = assessor.chart_of_trimmed if bounded else assessor.chart

        def assess(part: Sequence[Record]) -> None:
            built = [build(record, moment) for record in part]
            made, looks = assessor.assess(built), {}
            for chart in built:
                assessment = made.get(patient := chart.record.patient)
                if chart.awaits_future or (assessment and not chart.dead):
                    looks[patient] = _next_look(assessment, moment, midnight)
            outcome.assessments |= made
            outcome.next_look |= looks

        for record, error in isolate(records, assess):
            outcome.failed[record.patient] = error
            try:
                if alone := assessor.assess_without_forecasts(build(record, moment)):
                    outcome.assessments[record.patient] = alone
            except Exception:
                continue  # The patient keeps their last assessment.
        return time.monotonic() - began

    def _save(
        self,
        connection: sa.Connection,
        assessor: Assessor,
        moment: Moment,
        patients: set[str],
        outcome: _Outcome,
        traces: Mapping[str, str],
    ) -> int:
        self._letters.clear_unassessed(connection, patients)
        for patient, error in outcome.failed.items():
            self._letters.add(connection, Message(UNASSESSED, patient), error)
            log.error("a chart could not be assessed", service=self._service, **fault(error))
        model_metrics.observe(self._service, outcome.assessments.values())
        mark_history(connection, outcome.assessments)
        gone = patients - outcome.assessments.keys() - outcome.failed.keys()
        retired = {patient: assessor.retired(patient) for patient in gone}
        made = outcome.assessments | retired
        records = [outcome.records[patient] for patient in made.keys() & outcome.records.keys()]
        self._store.mark_due(connection, mark_moves(connection, assessor, moment, records, made))
        return self._store.save_changed(connection, made, traces)

    def _announce(self, changed: int) -> None:
        if changed:
            metrics.ASSESSED.labels(self._service).inc(changed)
            self.on_changed()


def _read_records(
    connection: sa.Connection, keys: Sequence[str], outcome: _Outcome
) -> list[Record]:
    records = outcome.records

    def read(part: Sequence[str]) -> None:
        records.update((r.patient, r) for r in gather(part, charts.StoredFacts(connection)))

    outcome.failed.update(isolate(keys, read, TRANSIENT_ERRORS))
    return list(records.values())


def _weight(record: Record) -> int:
    wounds = sum(isinstance(fact, Diagnosis) and is_foot_wound(fact) for fact in record.facts)
    return len(record.facts) + (_WOUND_WEIGHT - 1) * wounds


def next_midnight(now: datetime) -> float:
    tomorrow = now.date() + timedelta(days=1)
    return datetime.combine(tomorrow, datetime.min.time(), now.tzinfo).timestamp()


def _next_look(assessment: Assessment | None, moment: Moment, midnight: float) -> float:
    """When time alone could next change the assessment: midnight, or a finding's end."""
    if not (findings := assessment and assessment.findings):
        return midnight
    ends = [datetime.fromisoformat(f.expires).timestamp() + 1 for f in findings if f.expires]
    return max(min([midnight, *ends]), moment.now.timestamp() + 1)


def _next_looks(outcome: _Outcome, moment: Moment) -> dict[str, float]:
    return outcome.next_look | dict.fromkeys(outcome.failed, moment.now.timestamp() + RETRY_SECONDS)
