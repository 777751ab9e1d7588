"""Codes, measurements and photos in words, for a person who must say which wound they are of."""

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Diagnosis
from footwatch.chart.values import Measured
from footwatch.findings import day_text
from footwatch.v1.healing_pb2 import WoundEvidence
from footwatch_healing.course import as_charted

_MOST_UNASSIGNED = 100
_UNITS = {"cm2": " cm²", "cm": " cm", "%": "%"}


def code(chart: Chart, diagnosis: Diagnosis) -> WoundEvidence:
    return WoundEvidence(
        key=diagnosis.key,
        date=day_text(chart, diagnosis.time),
        text=f"{as_charted(diagnosis)}, {diagnosis.site.label}",
        foot=diagnosis.site.side or "",
    )


def unassigned(chart: Chart) -> list[WoundEvidence]:
    return [
        WoundEvidence(
            key=seen.resource,
            date=day_text(chart, seen.time),
            text=", ".join(
                [
                    f"{'Photo' if seen.from_photo else 'Charted'}, {seen.site.label}",
                    *(_said(chart, v) for v in seen.values if "tissue" not in v.measure),
                ]
            ),
            foot=seen.site.side or "",
        )
        for seen in chart.wound_history.homeless[-_MOST_UNASSIGNED:]
    ]


def _said(chart: Chart, value: Measured) -> str:
    name = value.measure.removeprefix("wound_").replace("_", " ")
    if value.value is None:
        return f"{name} {value.answer}".replace("_", " ")
    unit = _UNITS.get(chart.terms.measures[value.measure].unit, "")
    return f"{name} {value.bound or ''}{value.value:.3g}{unit}"
