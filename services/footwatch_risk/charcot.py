"""The finding `suspected_charcot`."""

from collections.abc import Iterator
from datetime import timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Diagnosis, Side
from footwatch.clinical.feet import SIDES, Feet, Source, began, latest_by_foot
from footwatch.findings import evidence, finding, sign
from footwatch.v1.common_pb2 import Evidence, Finding, Sign
from footwatch_risk.hot_spots import HotSpot
from footwatch_risk.settings import RiskSettings

MEASURES = ("foot_warmth", "foot_swelling")
_CODED, _NUMB = "Charcot arthropathy", "Neuropathy"


def suspected_charcot(
    chart: Chart, feet: Feet, spots: list[HotSpot], settings: RiskSettings
) -> list[Finding]:
    signs: dict[Side | None, tuple[str, list[Evidence]]] = {}
    if feet.lost_sensation.present:
        numb = evidence(chart, feet.lost_sensation.sources[-1], _NUMB)
        for side, shown in _hot_and_swollen(chart, spots, timedelta(settings.hot_swollen_days)):
            signs[side] = "hot and swollen, with neuropathy", [*shown, numb]
        # A numb foot that breaks at its arch is collapsing, whatever the code calls it.
        for fracture in chart.current("foot_fracture", timedelta(settings.charcot_days)):
            shown = [evidence(chart, fracture, "Fracture or dislocation of the midfoot"), numb]
            signs.setdefault(fracture.site.side, ("midfoot fracture, with neuropathy", shown))
    for diagnosis in chart.current("hot_swollen_foot", timedelta(settings.hot_swollen_days)):
        shown = [evidence(chart, diagnosis, "Hot, swollen foot")]
        signs.setdefault(diagnosis.site.side, ("hot and swollen", shown))
    for diagnosis in chart.current("charcot", timedelta(settings.charcot_days)):
        if (diagnosis.site.on_foot is not False or diagnosis.site.on_leg) and _is_new(
            chart, diagnosis, settings
        ):
            # A code with no side is about the foot that is already under suspicion.
            side = diagnosis.site.side or (next(iter(signs)) if len(signs) == 1 else None)
            earlier = signs[side][1] if side in signs else []
            coded = evidence(chart, diagnosis, _CODED)
            signs[side] = "Charcot arthropathy newly coded", [*earlier, coded]
    if None in signs and len(signs) == 2:
        _, shown = signs.pop(None)
        next(iter(signs.values()))[1].extend(shown)
    return [
        finding(
            "suspected_charcot",
            f"{f'{side} foot'.capitalize() if side else 'Foot'}: {text}; no weight-bearing",
            shown,
            foot=side,
            signs=list(_signs(shown)),
        )
        for side, (text, shown) in signs.items()
    ]


def _signs(shown: list[Evidence]) -> Iterator[Sign]:
    if coded := [item for item in shown if item.text.startswith(_CODED)]:
        yield sign("charcot", "Charcot arthropathy", coded)
    if examined := [item for item in shown if not item.text.startswith((_CODED, _NUMB))]:
        yield sign("hot_swollen_foot", "a hot, swollen foot", examined, measurements=examined)


def _is_new(chart: Chart, diagnosis: Diagnosis, settings: RiskSettings) -> bool:
    """Charcot deformity is lifelong and is coded again each year, so only an onset counts."""
    if diagnosis.onset and not diagnosis.per_encounter:
        return True
    window, side = timedelta(settings.charcot_days), diagnosis.site.side
    old = [d for d in chart.diagnoses("charcot") if not chart.within(began(d), window)]
    # What was coded before the foot was said to have settled is another episode.
    here = [d for d in old if d.site.could_be(diagnosis.site)]
    settled = max((d.ended for d in here if d.ended), default=None)
    here = [d for d in here if d.active and not (settled and d.time and d.time <= settled)]
    if side and any(d.site.side not in (None, side) for d in old):
        # The old codes that name no foot were about the other one.
        here = [d for d in here if d.site.side]
    return not here


def _hot_and_swollen(
    chart: Chart, spots: list[HotSpot], window: timedelta
) -> Iterator[tuple[Side | None, list[Evidence]]]:
    def said(measure: str) -> list[tuple[Side | None, Source]]:
        latest = latest_by_foot(chart, chart.series(measure))
        return [
            (v.site.side, v) for v in latest if v.answer == "yes" and chart.within(v.time, window)
        ]

    swollen = said("foot_swelling") + [
        (d.site.side, d) for d in chart.current("swollen_foot", window)
    ]
    hot = [(side, [evidence(chart, source, "Hot foot")]) for side, source in said("foot_warmth")]
    hot += [(spot.side, spot.evidence(chart)) for spot in spots if spot.confirmed]
    for side, source in swollen:
        for warm_side, shown in hot:
            if {side, warm_side} != set(SIDES):
                yield side or warm_side, [*shown, evidence(chart, source, "Swollen foot")]
