"""A wound stays open until someone closes it, and only sound evidence does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evidence.records import LISTED, SURVIVAL, billed, fever, threatened
from tests.fhir import ago, area, assess, condition, diabetic, observation, procedure, ulcer
from tests.healing.wounds import MODEL, alerts, course, ruler

HEEL = "left heel"


def listed(days, site=HEEL, **fields):
    return ulcer(days, site, category=LISTED, **fields)


def healed(days, **fields):
    return observation("39123-5", "healed", None, days, **fields)


def statuses(resources):
    return [wound.status for wound in assess(MODEL, [*diabetic(), *resources]).healing.wounds]


@pytest.mark.parametrize(
    ("resources", "status", "emergency"),
    [
        ([listed(91)], "open", True),
        ([listed(3000)], "open", True),
        ([billed("L97.422", 365)], "open", True),
        ([billed("L97.422", 366)], "unknown", False),
        ([billed("L97.422", 500), procedure("312775003", 300, site="left foot")], "open", True),
        ([area(2, 365, site=HEEL)], "open", True),
        ([area(2, 366, site=HEEL)], "open", False),
    ],
)
def test_time_alone_closes_no_wound(resources, status, emergency):
    assert statuses(resources) == [status]
    assert set(alerts(resources)) == ({"visit_overdue"} if status == "open" else set())
    assert bool(threatened(*resources, fever())) == emergency


def test_a_problem_list_entry_counts_even_with_no_date():
    assert threatened(listed(None), fever()) == ["left"]


def test_a_stale_wound_has_no_forecast():
    resources = [listed(130), area(4, 130), area(3, 100)]
    wound = course(resources)
    assert wound["status"] == "open"
    assert wound.keys().isdisjoint({"path", "margolis", "healing_1y"})
    survival = assess(SURVIVAL, [*diabetic(), *resources]).survival
    assert survival.wounds and not survival.HasField("amputation_1y")


def test_a_depth_from_years_ago_raises_no_urgent_alert():
    assert not assess(SURVIVAL, [*diabetic(), condition("L97.424", 900, category=LISTED)]).findings


@pytest.mark.parametrize(
    "again",
    [
        [billed("L97.422", 30)],
        [area(1, 30, site=HEEL)],
        [area(1, 30, wound="u")],
        [billed("L97.422", 250), billed("L97.422", 30)],
    ],
)
def test_a_wound_that_returns_leaves_no_twin(again):
    resources = [listed(500, id="u"), area(4, 500), *again]
    assert statuses(resources).count("open") == 1
    assert "open" not in statuses([*resources, healed(2, site=HEEL)])


def test_a_later_code_does_not_make_a_listed_wound_lapse():
    assert threatened(listed(2000), billed("L97.422", 900), fever()) == ["left"]


@pytest.mark.parametrize(
    ("closure", "status"),
    [
        (healed(2, site=HEEL), "healed"),
        (area(0, 2, site=HEEL), "healed"),
        (procedure("88312006", 2, site="left leg"), "amputated"),
    ],
)
def test_a_wound_long_unheard_of_can_be_closed(closure, status):
    assert statuses([listed(400), area(4, 400), closure]) == [status]


OPEN = [listed(40, id="u"), area(5, 12)]
NOT_CLOSED = {
    "an end of 1900": [listed(40, abatementDateTime="1900-01-01")],
    "an end of 1970, with no onset": [listed(None, recordedDate=ago(9), abatementDateTime="1970")],
    "an end before the onset": [listed(40, abatementDateTime=ago(300))],
    "an end in words that is none": [listed(40, abatementString="ongoing")],
    "an old wound recorded today": [
        area(5, 12, site=HEEL),
        listed(None, status="resolved", recordedDate=ago(1), abatementDateTime=ago(900)),
    ],
    "a length of 0 beside a width": [*OPEN, *ruler(0, 2, 1)],
    "a size of 0 beside pus": [*OPEN, area(0, 1), observation("72290-0", "purulent", days=1)],
    "a size of 0 on the first day": [listed(1), *ruler(0, 0, 1)],
    "a size of 0 days after a large one": [*OPEN, area(0, 9)],
    "the sacrum, or this": [*OPEN, condition("L89.153", 20), healed(1)],
    "another diagnosis": [*OPEN, healed(1, site="left foot", wound="blister")],
    "the other foot": [*OPEN, healed(1, site="right heel", wound="u")],
    "the toe, charted again": [
        *OPEN,
        listed(30, "left great toe"),
        healed(8, site="left great toe"),
        healed(1, site="left foot"),
    ],
    "a vague later code, resolved": [listed(400), billed("E11.621", 9, status="resolved")],
    "a later entry, resolved": [listed(400), listed(90, abatementDateTime=ago(9))],
}


@pytest.mark.parametrize("case", NOT_CLOSED)
def test_doubtful_healing_ends_no_emergency(case):
    assert threatened(*NOT_CLOSED[case], fever()) == ["left"]


def test_a_resolved_status_outlasts_a_placeholder_date():
    wound = course([listed(40, status="resolved", abatementDateTime="1900-01-01")])
    assert wound["status"] == "healed" and "ended" not in wound


days, sites = st.integers(0, 1500), st.sampled_from([None, HEEL, "left foot", "right heel"])
mentions = st.one_of(
    st.builds(billed, st.sampled_from(["E11.621", "L97.422", "L97.511"]), days),
    st.builds(area, st.integers(1, 9), days, site=sites),
    st.builds(ulcer, days, sites),
)


@given(days, st.lists(mentions, max_size=8))
def test_no_mention_and_no_silence_ends_a_listed_wound(age, later):
    assert threatened(listed(age), *later, fever())
