"""What counts as a foot screening, and what ends a deformity or a callus."""

import random
from datetime import timedelta

import pytest

from footwatch.site import Site
from footwatch_care.web.entries import own_concept
from footwatch_risk.model import RiskModel
from tests.fhir import NOW, assess, condition, diabetic, observation, procedure
from tests.risk.charts import monofilament, pulse

MODEL = RiskModel(Site())
PARTS = [(test, side) for test in ("sensation", "pulses") for side in ("left", "right")]


def assessed(*resources):
    return assess(MODEL, [*diabetic(), *resources])


def done(test, side, days=0):
    if test == "sensation":
        return monofilament("normal", days=days, side=side)
    return pulse("present", days=days, side=side)


def none_found(what, side, days=0):
    return observation("x", "no", days=days, site=f"{side} foot") | {"code": own_concept(what)}


def test_a_screening_is_as_old_as_its_oldest_part_and_says_what_it_lacks():
    chance = random.Random(16)
    for _ in range(40):
        ages = {part: chance.choice([0, 10, 400]) for part in PARTS if chance.random() < 0.8}
        found = assessed(*(done(*part, days) for part, days in ages.items()))
        oldest, whole = max(ages.values()), len(ages) == 4
        assert found.risk.last_screening == (str((NOW - timedelta(oldest)).date()) if whole else "")
        assert bool(found.risk.next_screening) == whole
        assert [f.kind for f in found.findings] == ["screening_overdue"] * (oldest == 400)
        said = " ".join(found.missing)
        for test, side in PARTS:
            lacking = ages.get((test, side), 999) - min(ages.values()) > 31
            assert (f"{test} of the {side} foot" in said) == lacking


def test_a_foot_that_is_gone_needs_no_screening():
    right = [done("sensation", "right"), done("pulses", "right")]
    assert not assessed(*right).risk.last_screening
    assert assessed(*right, procedure("721060009", 400)).risk.last_screening


@pytest.mark.parametrize(
    ("codes", "whole"),
    [
        (["401191002"], True),
        (["134388005"], False),
        (["91161007"], False),
        (["134388005", "91161007"], True),
    ],
)
def test_a_procedure_counts_for_what_it_names(codes, whole):
    assert bool(assessed(*(procedure(code, 3) for code in codes)).risk.last_screening) == whole


@pytest.mark.parametrize(
    ("site", "looks", "stands"),
    [
        ("left foot", [("left", 1)], False),
        ("left foot", [("right", 1)], True),
        ("left foot", [("left", 20)], True),
        (None, [("left", 1)], True),
        (None, [("left", 1), ("right", 1)], False),
    ],
)
@pytest.mark.parametrize(("what", "code"), [("deformity", "229844004"), ("callus", "201040000")])
def test_a_later_look_at_that_foot_ends_a_deformity_or_callus(what, code, site, looks, stands):
    cleared = (none_found(f"foot_{what}", side, days) for side, days in looks)
    found = assessed(
        monofilament("absent"), pulse("present"), condition(code, 10, site=site), *cleared
    )
    assert found.risk.nice_group == ("high" if stands else "moderate")


def test_no_deformity_does_not_end_a_charcot_foot():
    charcot = condition("201724008", 900, site="left foot")
    numb = monofilament("absent"), pulse("present")
    assert assessed(*numb, charcot, none_found("foot_deformity", "left")).risk.iwgdf_category == 2
