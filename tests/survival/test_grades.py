from collections import Counter
from itertools import product

import numpy as np
import pytest

from footwatch.report import as_json
from footwatch.site import Site
from footwatch_survival import wifi
from footwatch_survival.model import SurvivalModel
from tests.fhir import area, assess, condition, diabetic, observation, ulcer
from tests.risk.charts import abi, monofilament

MODEL = SurvivalModel(Site())
# As published: a row for each wound grade, and a group for each ischaemia grade.
PUBLISHED = """
    1 1 2 3 | 1 2 3 4 | 2 2 3 4 | 2 3 3 4
    1 1 2 3 | 1 2 3 4 | 2 3 4 4 | 3 3 4 4
    2 2 3 4 | 3 3 4 4 | 3 4 4 4 | 4 4 4 4
    3 3 4 4 | 4 4 4 4 | 4 4 4 4 | 4 4 4 4
"""
STAGES = np.array(PUBLISHED.replace("|", "").split(), dtype=int).reshape(4, 4, 4)
CLEAN = observation("72301-5", "intact", wound="u")


def grade(*resources, site="left hallux", depth="skin"):
    chart = [*diabetic(), ulcer(20, site, id="u"), *resources]
    chart += [observation("39114-4", depth, wound="u")] if depth else []
    return as_json(assess(MODEL, chart).survival.wounds[0])


def test_all_64_cells():
    stages = np.array([wifi.stage(*cell) for cell in product(range(4), repeat=3)]).reshape(4, 4, 4)
    assert (stages == STAGES).all()
    assert Counter(stages.ravel().tolist()) == {1: 6, 2: 10, 3: 16, 4: 32}
    assert all((np.diff(stages, axis=axis) >= 0).all() for axis in range(3))


@pytest.mark.parametrize(("wound", "flow"), list(product((1, 2, 3), range(4))))
def test_every_cell_with_a_wound_is_reached_from_a_chart(wound, flow):
    site, depth = {1: ("left hallux", "skin"), 2: ("left heel", "skin"), 3: ("left heel", "bone")}[
        wound
    ]
    for infection in range(4):
        stated = observation("infection_grade", infection + 1, site="left foot")
        found = grade(abi((1, 0.7, 0.5, 0.3)[flow]), stated, site=site, depth=depth)
        # An infection that reaches bone is never mild.
        infection = 2 if (wound, infection) == (3, 1) else infection
        parts = found["wifi_wound"], found["wifi_ischaemia"], found["wifi_infection"]
        assert parts == (wound, flow, infection)
        assert found["wifi_stage"] == STAGES[parts]


@pytest.mark.parametrize(
    ("measure", "values"),
    [
        ("abi", (0.8, 0.79, 0.6, 0.59, 0.4, 0.39)),
        ("ankle_pressure", (101, 100, 70, 69, 50, 49)),
        ("toe_pressure", (60, 59, 40, 39, 30, 29)),
        ("tcpo2", (60, 59, 40, 39, 30, 29)),
    ],
)
def test_ischaemia_bands(measure, values):
    unit = None if measure == "abi" else "mmHg"
    found = [grade(observation(measure, value, unit, site="left")) for value in values]
    assert [it["wifi_ischaemia"] for it in found] == [0, 1, 1, 2, 2, 3]


def test_a_stiff_ankle_never_reassures():
    found = grade(CLEAN, abi(1.31), observation("ankle_pressure", 200, "mmHg", 1, site="left"))
    assert "wifi_stage" not in found
    assert "toe pressure" in found["grounds"]["wifi"]["missing"][0]


def test_an_undescribed_wound_has_no_grades_and_says_what_is_missing():
    found = grade(depth=None)
    assert not found.keys() & {"wifi_stage", "sinbad", "wagner", "texas", "infection_grade"}
    assert all(grounds["missing"] for grounds in found["grounds"].values())


def test_the_mildest_and_a_severe_wound():
    mild = grade(CLEAN, abi(1), monofilament("normal"), area(0.99, 0, wound="u"))
    systems = ("wifi_stage", "sinbad", "wagner", "texas", "infection_grade")
    assert [mild[name] for name in systems] == [1, 0, 1, "1A", 1]
    chart = [abi(0.5), monofilament("absent"), area(1, 0, wound="u"), condition("M86.172", 2)]
    severe = grade(*chart, site="left heel", depth="bone")
    assert [severe[name] for name in systems] == [4, 6, 3, "3D", 3]
    assert all(grounds["evidence"] for grounds in severe["grounds"].values())


def test_wagner_and_texas_by_depth_and_gangrene():
    tendon = grade(CLEAN, abi(0.7), depth="tendon")
    assert (tendon["wagner"], tendon["texas"]) == (2, "2C")
    assert grade(condition("I96", 1, site="left hallux"))["wagner"] == 4


def test_infection_grades():
    infected = condition("L03.032", 2)
    sirs = [observation("8867-4", 95, "/min"), observation("9279-1", 24, "/min")]
    red = [observation("erythema_width", cm, "cm", site="left foot") for cm in (1.9, 2)]
    charts = ([CLEAN, *sirs], [infected, red[0]], [infected, red[1]], [infected, *sirs])
    assert [grade(*chart)["infection_grade"] for chart in charts] == [1, 2, 3, 4]
