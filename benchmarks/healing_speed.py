"""Time one prediction against the published LSTM in PyTorch, and whole assessments, in one run.

python benchmarks/healing_speed.py
"""

import json
import timeit
from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import torch

from footwatch.chart.chart import Chart, Moment
from footwatch.chart.memory import records_of
from footwatch.events import Envelope
from footwatch.fhir.reader import FactReader
from footwatch.site import Site
from footwatch_healing.inputs import inputs_of
from footwatch_healing.model import HealingModel
from footwatch_healing.sequence import WEIGHTS, SequenceModel, padded
from footwatch_healing.simulator import Hospital, simulate
from footwatch_healing.training.networks import PublishedLstm

TODAY = date(2025, 12, 31)
SITE = Site()
READER = FactReader(SITE)


def seconds(work: Callable[[], object], calls: int) -> float:
    """The best of several rounds, since other work on the machine can only add time."""
    return min(timeit.repeat(work, number=calls, repeat=9)) / calls


def chart_maker(visits: int) -> Callable[[], Chart]:
    """Of a patient whose wound has had this many visits."""
    slow = Hospital(healing_rate=0, infections_a_year=0, visit_gap_days=2)
    story = next(
        s for s in simulate(0, 999, TODAY, days=700, hospital=slow) if len(s.visits) > visits
    )
    resources = replace(story, visits=story.visits[:visits], closing=[]).resources
    facts = (
        READER.read(Envelope("ehr", f"{r['resourceType']}/{r['id']}", b""), json.dumps(r).encode())
        for r in resources
        if visits or not r["id"].endswith("ulcer")
    )
    (record,) = records_of(filter(None, facts))
    moment = Moment.end_of(story.visits[visits].time.date() + timedelta(days=1), SITE)
    return partial(Chart, record, moment, SITE, READER.terms)


def main() -> None:
    torch.set_num_threads(1)
    plain, ours = HealingModel(SITE), SequenceModel(WEIGHTS.read_bytes())
    for visits in (2, 3, 5):
        inputs = inputs_of(plain.courses(chart_maker(visits)())[0])
        tensors = [torch.from_numpy(part) for part in padded([inputs]).values()]
        with torch.inference_mode():
            published = seconds(partial(PublishedLstm(visits).eval(), *tensors), 50)
        served = seconds(partial(ours.predict, [inputs]), 200)
        print(
            f"{visits} visits: {served * 1e6:.0f} µs against {published * 1e6:.0f} µs,"
            f" {published / served:.1f} times as fast"
        )

    explaining = HealingModel(Site(healing={"show_simulated": True}))
    for visits in (0, 5, 20, 200):
        chart = chart_maker(visits)
        times = [seconds(lambda m=m, c=chart: m.assess([c()]), 3) for m in (plain, explaining)]
        print(
            f"An assessment with {visits} visits: {times[0] * 1e3:.2f} ms, or"
            f" {times[1] * 1e3:.2f} ms with the sequence model and its reasons"
        )


if __name__ == "__main__":
    main()
