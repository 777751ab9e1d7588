from collections.abc import Sequence
from datetime import timedelta

from footwatch.chart.chart import Chart
from footwatch.findings import as_input
from footwatch.site import Site
from footwatch.v1.assessment_pb2 import Assessment


class GlucoseModel:
    name = "glucose"
    version = "1"
    measures = ("glucose",)

    def __init__(self, site: Site) -> None:
        self._window = timedelta(days=site.wound_current_days)

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        return [self._assess(chart) for chart in charts]

    def _assess(self, chart: Chart) -> Assessment:
        if latest := chart.latest("glucose", self._window):
            return Assessment(inputs={"glucose": as_input(chart, latest)})
        return Assessment(missing=["Glucose: none lately"])
