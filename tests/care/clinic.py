"""Patients' records, assessed by the real survival model, and given to care on its test clock."""

from datetime import UTC, datetime

from footwatch.assessor import Assessor
from footwatch.chart.chart import Moment
from footwatch.chart.memory import records_of
from footwatch_survival.model import SurvivalModel
from tests.fhir import READER, fact_of

ASSESSOR = Assessor(SurvivalModel(READER.site), READER)


class Clinic:
    def __init__(self, care):
        self.care, self.resources, self.followed = care, {}, set()

    @property
    def now(self):
        return datetime.fromtimestamp(self.care.now, UTC)

    def chart(self, *resources, order=list):
        """`order` arranges the assessments, each of which reaches care by itself."""
        self.resources |= {(r["resourceType"], r["id"]): r for r in resources}
        records = records_of(filter(None, map(fact_of, self.resources.values())))
        moment = Moment.live(self.now, READER.site)
        made = ASSESSOR.assess([ASSESSOR.chart(record, moment) for record in records])
        gone = [ASSESSOR.retired(patient) for patient in sorted(self.followed - made.keys())]
        self.followed = set(made)
        for assessment in order([*made.values(), *gone]):
            assessment.revision = next(self.care.revisions)
            self.care.deliver(assessment)

    def wait(self, seconds):
        self.care.now += seconds
        self.chart()
