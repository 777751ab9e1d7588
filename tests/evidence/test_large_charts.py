"""The work on one chart grows in step with its size."""

import cProfile
import pstats

import pytest

from tests.evidence.records import LISTED, SURVIVAL, billed
from tests.fhir import area, assess, diabetic, fact_of, observation, procedure, ulcer
from tests.healing.wounds import MODEL

CHARTS = {
    "wounds": lambda n: [ulcer(5 * n, category=LISTED)],
    "measured wounds": lambda n: [ulcer(n / 3, id=f"u{n}"), area(2, n / 3, wound=f"u{n}")],
    "visits": lambda n: [
        billed("I70.244", n / 3, id=f"c{n}"),
        observation("77194-9", 0.5, "1", n / 3, site="left leg"),
        procedure("112828007", n / 3, site="right leg"),
    ],
    "debridements": lambda n: [
        billed("L97.422", n, id=f"c{n}"),
        area(2, n, wound=f"c{n}"),
        procedure("312775003", n, site="left heel"),
    ],
}


def calls(model, case, size):
    resources = [*diabetic(), *(resource for n in range(size) for resource in CHARTS[case](n))]
    facts = list(map(fact_of, resources))
    with cProfile.Profile() as profile:
        assess(model, facts)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("model", [MODEL, SURVIVAL], ids=["healing", "survival"])
@pytest.mark.parametrize("case", CHARTS)
def test_four_times_the_chart_is_about_four_times_the_work(model, case):
    assert calls(model, case, 200) < 5.5 * calls(model, case, 50)
