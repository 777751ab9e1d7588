"""Whether a patient is in hospital, and when they were last discharged and last seen."""

from datetime import timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Encounter
from footwatch.findings import day_text
from footwatch.v1.assessment_pb2 import Stay

# An older stay that is still open was never closed in the record.
_LONGEST_STAY = timedelta(days=180)


def hospital_stay(chart: Chart) -> Stay:
    stay, last_visit = Stay(), None
    for visit in chart.facts(Encounter):
        if visit.setting == "other":
            last_visit = visit.time
        elif visit.setting == "inpatient" and visit.end and chart.day(visit.end) <= chart.today:
            stay.admitted, stay.discharged = "", day_text(chart, visit.end)
        elif visit.setting == "inpatient" and (visit.end or not visit.finished):
            stay.admitted = (
                day_text(chart, visit.time) if chart.within(visit.time, _LONGEST_STAY) else ""
            )
    stay.last_visit = day_text(chart, last_visit)
    return stay
