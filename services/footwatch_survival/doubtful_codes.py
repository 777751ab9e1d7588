"""Codes that may or may not be about an open wound of a foot, so that a person must look."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from footwatch.chart.facts import Diagnosis
from footwatch.chart.implied import is_unplaced_ulcer
from footwatch_survival.limbs import Limbs
from footwatch_survival.signs import Sign, possible_sign, same_foot


def doubtful_wounds(limbs: Limbs) -> Iterator[Sign]:
    chart, window = limbs.chart, timedelta(limbs.settings.words_days)

    def signs(diagnoses: list[Diagnosis], text: str) -> Iterator[Sign]:
        for code in {d.site: d for d in diagnoses}.values():
            wounded = any(same_foot(w.site.side, code.site.side) for w in chart.current_wounds)
            if code.time and chart.within(code.time, window) and not wounded:
                until = chart.window_end(code.time, window)
                yield possible_sign(chart, code, "ulcer", text, 0, until)

    if "leg_ulcer" in limbs.concepts:
        others = chart.facts(Diagnosis)
        unplaced = [d for d in chart.current("leg_ulcer", window) if is_unplaced_ulcer(d, others)]
        yield from signs(unplaced, "foot ulcer (the code says only that it is on the leg or foot)")
    for sign in signs(chart.recoded_ulcers, "recurrence (a healed ulcer was coded again)"):
        yield replace(sign, routine=True)
