"""Inputs for a site's own models: anything that its terminology can name."""

import math
from collections.abc import Sequence

import numpy as np

from footwatch.chart.chart import Chart
from footwatch.clinical.profile import RESULTS_LAST, Profile, read_profile
from footwatch.errors import ConfigurationError
from footwatch.learning.features import Array


def site_inputs(charts: Sequence[Chart], names: Sequence[str]) -> Array:
    """A row for each chart; NaN is unknown.

    A name is one of the shipped models' inputs (`hba1c`), a measure (`plantar_pressure`), a
    measure with one of its answers (`apoe=e4`), or a diagnosis (`hyperglycaemic_crisis`).
    """
    profiles = ((chart, read_profile(chart)) for chart in charts)
    rows = [[_value(chart, profile, name) for name in names] for chart, profile in profiles]
    return np.array(rows, dtype=float).reshape(len(charts), len(names))


def _value(chart: Chart, profile: Profile, name: str) -> float:
    if name in profile.values:
        return profile.values[name]
    if name in chart.terms.diagnoses.names:
        return chart.has(name)
    question, _, answer = name.partition("=")
    measure = chart.terms.measures.get(question)
    if measure and measure.answers and answer in measure.answers.names:
        given = chart.latest(question)
        return given.answer == answer if given else math.nan
    if measure and measure.quantity and not answer:
        last = chart.latest(question, RESULTS_LAST)
        return last.value if last and last.value is not None else math.nan
    raise ConfigurationError(f"{name!r} is not a known input, measure, answer or diagnosis")
