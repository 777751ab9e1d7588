"""The risk service's model: who is likely to get an ulcer, and who needs seeing."""

from collections.abc import Sequence

from footwatch.chart.chart import Chart
from footwatch.learning import profile
from footwatch.learning.profile import read_profile, record_results
from footwatch.site import Site
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.risk_pb2 import Risk
from footwatch_risk.iwgdf import stratify
from footwatch_risk.settings import RiskSettings


class RiskModel:
    name = "risk"
    version = "0"
    measures = profile.MEASURES

    def __init__(self, site: Site) -> None:
        self.settings = site.section("risk", RiskSettings)

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        return [self._assess(chart) for chart in charts]

    def _assess(self, chart: Chart) -> Assessment:
        person = read_profile(chart)
        stratum = stratify(person.feet)
        risk = Risk(
            iwgdf_category=stratum.category,
            iwgdf_is_minimum=stratum.is_minimum,
            care_category=stratum.care_category,
        )
        assessment = Assessment(risk=risk, missing=stratum.to_examine)
        record_results(chart, person, assessment)
        return assessment
