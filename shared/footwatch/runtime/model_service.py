"""A model service: events become facts, due patients are assessed, and changes are published."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

import sqlalchemy as sa
import structlog

from footwatch import events
from footwatch.assessing import Assessor, Model, from_key
from footwatch.bus import Message
from footwatch.chart.chart import Chart, Moment
from footwatch.chart.facts import AnyFact
from footwatch.chart.identity import Record, gather
from footwatch.fhir.reader import NoPatient
from footwatch.runtime import metrics, model_metrics, tracing
from footwatch.runtime.logs import fault
from footwatch.runtime.outbox import Row, relay
from footwatch.runtime.rpc import NotFound, Servicer
from footwatch.runtime.service import Context, Service
from footwatch.runtime.worker import PASSING_FAULTS
from footwatch.store import charts
from footwatch.store.dead_letters import UNASSESSED
from footwatch.v1.assessment_pb2 import (
    Assessment,
    GetAssessmentRequest,
    GetAssessmentResponse,
    ListRetractedRequest,
    ListRetractedResponse,
)
from footwatch.v1.assessment_pb2_grpc import add_AssessmentServiceServicer_to_server
from footwatch.v1.common_pb2 import PatientKey

_BATCH = 200
_MODEL_CHECK_SECONDS = 3
_RETRY_UNASSESSED_SECONDS = 600

log = structlog.get_logger()


class ModelService(Service):
    def __init__(self, context: Context, current_model: Callable[[], Model]) -> None:
        """`current_model` is asked every few seconds, so it must be cheap when nothing changed."""
        model = current_model()
        super().__init__(context, model.name, charts.HISTORY)
        self.store = charts.ChartStore(self.database)
        self.clock: Callable[[], datetime] = partial(datetime.now, UTC)
        self._current_model = current_model
        self._model_checked_at = time.monotonic()
        # The model, the site file or the code may have changed since the last run.
        self._use(model)

        self.consume(events.LIVE, partial(self._keep, charts.DUE_LIVE))
        self.consume(events.BACKFILL, partial(self._keep, charts.DUE_IMPORT))
        self._assessing = self.work("assess", self._assess_due)
        table = charts.assessments
        self._publishing = self.work(
            "publish", relay(self.database, context.bus, table, [table.c.patient], _published)
        )
        self.servicers.append(
            Servicer(
                "footwatch.v1.AssessmentService", add_AssessmentServiceServicer_to_server, self
            )
        )

    def GetAssessment(self, request: GetAssessmentRequest, _: object) -> GetAssessmentResponse:
        assessment = self.store.assessment(from_key(request.patient))
        if assessment is None or assessment.retired:
            raise NotFound("this patient has no assessment")
        return GetAssessmentResponse(assessment=assessment)

    def ListRetracted(self, request: ListRetractedRequest, _: object) -> ListRetractedResponse:
        record = self._record(request.patient)
        standing = self.store.standing(record.keys, request.resources) if record else set()
        return ListRetractedResponse(resources=sorted(set(request.resources) - standing))

    def chart(self, key: PatientKey) -> Chart:
        """A patient's chart as it stands, for a call that works something out on request."""
        if record := self._record(key):
            chart = self.assessor.chart(record, Moment.live(self.clock(), self.context.site))
            if chart.in_scope:
                return chart
        raise NotFound("no patient with diabetes has this id")

    def _record(self, key: PatientKey) -> Record | None:
        patient = from_key(key)
        with self.database.read() as connection:
            records = gather([patient], charts.StoredFacts(connection))
        return next((record for record in records if patient in record.keys), None)

    def _use(self, model: Model) -> None:
        self.store.mark_all_due()
        self.assessor = Assessor(model, self.context.reader)
        metrics.MODEL.labels(self.name, model.version).set(1)

    def _keep(self, due_at: float, batch: Sequence[Message]) -> None:
        used = []
        for message in batch:
            event = events.decode_envelope(message.header)
            if self.context.reader.reads(event.resource_type):
                fact = self._fact(event, message.value)
                if fact or not event.only_version:
                    used.append((event, fact))
        if used:
            self.store.store(used, due_at)
            self._assessing.wake()

    def _fact(self, event: events.Envelope, body: bytes) -> AnyFact | None:
        try:
            fact = event.fact or self.context.reader.read(event, body)
        except NoPatient:
            return None  # The gateway told the sender.
        return fact if fact and self.assessor.uses(fact) else None

    def _assess_due(self) -> bool:
        if time.monotonic() - self._model_checked_at > _MODEL_CHECK_SECONDS:
            self._model_checked_at = time.monotonic()
            if (model := self._current_model()) is not self.assessor.model:
                metrics.MODEL.labels(self.name, self.assessor.model.version).set(0)
                self._use(model)

        now = self.clock()
        with self.database.write() as connection:
            claimed, causes = self.store.claim_due(connection, now.timestamp(), _BATCH)
            if not claimed:
                return False
            changed = self._assess(connection, claimed, causes, Moment.live(now, self.context.site))
        if changed:
            metrics.ASSESSED.labels(self.name).inc(changed)
            self._publishing.wake()
        return len(claimed) == _BATCH

    def _assess(
        self,
        connection: sa.Connection,
        claimed: dict[str, bool],
        causes: dict[str, str],
        moment: Moment,
    ) -> int:
        """Only the holder of a patient's lock writes their assessment; others mark them due."""
        began = time.time_ns()
        records = gather(claimed, charts.StoredFacts(connection))
        causes |= {r.patient: causes[key] for r in records for key in r.keys if key in causes}
        mine = []
        for record in (record for record in records if record.patient in claimed):
            mine.append(chart := self.assessor.chart(record, moment))
            if len(chart.record.facts) < len(record.facts):
                # Key by key, since a merge can be undone.
                for key in record.keys.intersection(claimed):
                    own = [fact for fact in record.facts if fact.patient == key]
                    self.store.shelve(connection, self.assessor.surplus(own, moment))
        if any(claimed.values()):
            # A changed link can change who is who anywhere in its neighbourhood.
            others = {key for record in records for key in record.keys}
        else:
            others = {r.patient for r in records if not r.keys.isdisjoint(claimed)}
        passed_on = {patient: causes.get(patient) for patient in others - claimed.keys()}
        if due := dict.fromkeys(passed_on, charts.DUE_LIVE):
            self._assessing.wake()

        self.dead_letters.clear_unassessed(connection, list(claimed))
        made, failed = self._assess_or_set_aside(connection, mine)
        due |= dict.fromkeys(failed, moment.now.timestamp() + _RETRY_UNASSESSED_SECONDS)
        midnight = _next_midnight(moment)
        for chart in mine:
            assessment = made.get(patient := chart.record.patient)
            if patient not in failed and (chart.awaits_future or (assessment and not chart.dead)):
                due[patient] = _next_look(assessment, moment, midnight)
        self.store.mark_due(connection, due, causes=passed_on)
        model_metrics.observe(self.name, made.values())

        gone = claimed.keys() - made.keys() - failed
        return self.store.save_changed(
            connection,
            made | {patient: self.assessor.retired(patient) for patient in gone},
            tracing.followed("assess", causes, began),
        )

    def _assess_or_set_aside(
        self, connection: sa.Connection, batch: Sequence[Chart]
    ) -> tuple[dict[str, Assessment], set[str]]:
        """A chart that breaks the model keeps its last assessment, and holds up no other."""
        try:
            return self.assessor.assess(batch), set()
        except PASSING_FAULTS:
            raise
        except Exception as error:
            if len(batch) == 1:
                patient = batch[0].record.patient
                self.dead_letters.add(connection, Message(UNASSESSED, patient), error)
                log.error("a chart could not be assessed", service=self.name, **fault(error))
                return {}, {patient}
        singly = [self._assess_or_set_aside(connection, [chart]) for chart in batch]
        made = {patient: it for part, _ in singly for patient, it in part.items()}
        return made, {patient for _, failed in singly for patient in failed}


def _next_midnight(moment: Moment) -> float:
    tomorrow = moment.now.date() + timedelta(days=1)
    return datetime.combine(tomorrow, datetime.min.time(), moment.now.tzinfo).timestamp()


def _next_look(assessment: Assessment | None, moment: Moment, midnight: float) -> float:
    """When time alone could next change the assessment: midnight, or a finding's end."""
    if not (findings := assessment and assessment.findings):
        return midnight
    ends = [datetime.fromisoformat(f.expires).timestamp() + 1 for f in findings if f.expires]
    return max(min([midnight, *ends]), moment.now.timestamp() + 1)


def _published(row: Row) -> list[Message]:
    body = charts.revised(row.body, row.revision)
    return [Message(events.ASSESSMENTS, row.patient, body, (row.cause or "").encode())]
