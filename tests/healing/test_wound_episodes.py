"""Which diagnoses and measurements the chart takes for one wound."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fhir import ago, area, chart_of, condition, diabetic, observation, procedure, ulcer
from tests.healing.wounds import alerts, photo, ruler

LISTED = [{"coding": [{"code": "problem-list-item"}]}]
BILLED = [{"coding": [{"code": "encounter-diagnosis"}]}]
TOE_AMPUTATION, BELOW_KNEE = "371186005", "88312006"


def billed(code, days, **fields):
    return condition(code, None, recordedDate=ago(days), category=BILLED, **fields)


def healed(days, **fields):
    return observation("39123-5", "healed", None, days, **fields)


def story(resources):
    """Each wound's state and areas, oldest wound first."""
    return [
        (
            "stump" if w.stump else "open" if w.open else "healed" if w.healed else "amputated",
            [value.value for value in w.series("wound_area")],
        )
        for w in chart_of([*diabetic(), *resources]).wounds
    ]


def set_aside(resources):
    return dict(chart_of([*diabetic(), *resources]).set_aside)


@pytest.mark.parametrize(
    "coded",
    [
        lambda days: [billed("E11.621", days), billed("L97.422", days)],
        lambda days: [ulcer(days, category=BILLED)],
        lambda days: [ulcer(days, encounter={"reference": f"Encounter/e{days}"})],
        lambda days: [ulcer(days)],
        lambda days: [ulcer(None, recordedDate=ago(days))],
        lambda days: [ulcer(70, recordedDate=ago(days), category=LISTED)],
    ],
)
def test_an_ulcer_coded_at_every_visit_is_one_wound_and_not_new(coded):
    resources = [item for days in range(70, -1, -14) for item in coded(days)]
    assert story(resources) == [("open", [])]
    assert "new_ulcer" not in alerts(resources)


def test_each_visits_code_may_be_the_focus_of_that_visits_size():
    visits = {28: 4, 14: 3.8, 0: 3.7}
    resources = [billed("L97.422", days, id=f"c{days}") for days in visits]
    resources += [area(cm2, days, wound=f"c{days}") for days, cm2 in visits.items()]
    assert story(resources) == [("open", [4, 3.8, 3.7])]


@pytest.mark.parametrize(
    "resources",
    [
        [ulcer(30), ulcer(2, "right heel")],
        [ulcer(30), ulcer(2, "left great toe")],
        [ulcer(30, "left foot"), ulcer(2, "left great toe")],
        [ulcer(30, category=LISTED), ulcer(2, category=LISTED)],
        [ulcer(30, id="a"), area(4, 20, wound="a"), ulcer(2, id="b"), area(1, 2, wound="b")],
        [billed("L97.422", 30), billed("E11.621", 2), billed("L97.511", 2)],
        [ulcer(900), billed("L97.422", 2)],
    ],
)
def test_a_second_ulcer_is_new(resources):
    assert len(story(resources)) == 2
    assert "new_ulcer" in alerts(resources)


@pytest.mark.parametrize(
    "again",
    [
        [billed("L97.422", 3), area(1, 3)],
        [area(1, 3, wound="u")],
        [area(1, 3, site="left heel")],
        [ulcer(3), area(1, 3)],
    ],
)
@pytest.mark.parametrize(
    "closed",
    [
        [ulcer(120, id="u"), healed(60)],
        [ulcer(120, id="u"), *ruler(0, 0, 60)],
        [ulcer(120, id="u", status="resolved", abatementDateTime=ago(60))],
    ],
)
def test_a_recurrence_is_a_new_episode(closed, again):
    resources = [*closed, area(4, 120), *again]
    assert story(resources) == [("healed", [4]), ("open", [1])]
    assert set(alerts(resources)) == {"new_ulcer"}


def test_resolving_the_entry_closes_its_latest_episode():
    entry = ulcer(200, id="u", status="resolved", abatementDateTime=ago(5))
    resources = [entry, area(4, 200), healed(150), area(1, 40, wound="u")]
    assert story(resources) == [("healed", [4]), ("healed", [1])]


def test_a_wound_that_reopens_within_two_weeks_had_not_healed():
    assert story([ulcer(60), area(4, 60), healed(10), area(0.5, 3)]) == [("open", [4, 0.5])]


def test_a_code_that_lags_behind_the_closure_is_no_recurrence():
    assert story([billed("L97.422", 40), healed(10), billed("L97.422", 3)]) == [("healed", [])]


def test_the_last_of_the_visits_entries_closes_the_wound():
    assert story([ulcer(40), ulcer(20), ulcer(2, status="resolved")]) == [("healed", [])]


def test_a_resolved_entry_with_no_date_keeps_its_measurements():
    resources = [ulcer(40, status="resolved"), area(4, 40, site="left heel")]
    assert story([*resources, area(3.9, 10, site="left heel")]) == [("healed", [4, 3.9])]


def test_an_undated_past_ulcer_does_not_hide_a_new_one():
    resources = [ulcer(None, status="resolved"), area(2, 1, site="left heel")]
    assert story(resources) == [("healed", []), ("open", [2])]


def test_a_chronic_ulcer_first_measured_today_is_one_wound():
    resources = [ulcer(400, id="u"), billed("L97.422", 0), area(3, 0, wound="u")]
    assert story(resources) == [("open", [3])]


def test_a_photo_neither_closes_nor_reopens():
    assert story([ulcer(30), *photo(0, 1)]) == [("open", [0])]
    assert story([ulcer(90), healed(40), *photo(2, 1, site="left heel")]) == [("healed", [])]


@pytest.mark.parametrize("tie", [{}, {"wound": "u"}, {"site": "left great toe stump"}])
@pytest.mark.parametrize("site", ["left great toe", "left foot"])
def test_a_stump_is_a_wound_of_its_own_and_no_alarm(site, tie):
    resources = [ulcer(50, site, id="u"), area(1, 50), area(1, 30)]
    resources += [procedure(TOE_AMPUTATION, 8, site="left great toe"), area(6, 2, **tie)]
    assert story(resources) == [("amputated", [1, 1]), ("stump", [6])]
    assert not alerts(resources)


def test_an_amputation_ends_only_the_wounds_that_it_takes():
    wounds = [ulcer(50, "left heel"), ulcer(45, "left great toe"), ulcer(40, "right great toe")]
    for operation, expected in [
        (procedure(TOE_AMPUTATION, 8, site="left"), ["open", "amputated", "open"]),
        (procedure(TOE_AMPUTATION, 8, site="left fifth toe"), ["open", "open", "open"]),
        (procedure(BELOW_KNEE, 8, site="left leg"), ["amputated", "amputated", "open"]),
        (procedure(BELOW_KNEE, 8), ["open", "open", "open"]),
        (procedure(BELOW_KNEE, 80, site="left leg"), ["open", "open", "open"]),
    ]:
        assert [state for state, _ in story([*wounds, operation])] == expected


def test_what_is_ambiguous_waits_for_a_person():
    two = [ulcer(30), ulcer(30, "left great toe"), area(2, 1, id="x", site="left foot")]
    assert story(two) == [("open", []), ("open", [])]
    assert "any of 2 wounds" in set_aside(two)["Observation/x"]
    rivals = [ulcer(30), area(2, 1, id="x"), area(9, 1, id="y")]
    assert set(set_aside(rivals)) == {"Observation/x", "Observation/y"}
    assert (
        "not on a foot"
        in set_aside([ulcer(30), area(9, 1, id="x", site="sacrum")])["Observation/x"]
    )


def test_wounds_known_only_by_focus_stay_apart():
    resources = [
        area(cm2, days, site="left foot", focus=[{"reference": f"BodyStructure/{name}"}])
        for name, cm2, days in [("a", 4, 20), ("b", 1, 15), ("a", 3, 10), ("b", 2, 5)]
    ]
    assert story(resources) == [("open", [4, 3]), ("open", [1, 2])]


def test_a_panel_ties_its_members_to_the_wound():
    link = {
        "url": "x/WoundRelatedObservationsPanelExt",
        "valueReference": {"reference": "Observation/p"},
    }
    panel = observation("39135-9", None, id="p", hasMember=[{"reference": "Observation/size"}])
    resources = [ulcer(40), ulcer(30, "left great toe", extension=[link]), panel]
    assert story([*resources, area(2, 0, id="size")]) == [("open", []), ("open", [2])]


days, sites = st.integers(0, 400), st.sampled_from([None, "left heel", "left toe", "right foot"])
ties = st.sampled_from([None, "a", "b"])
events = st.one_of(
    st.builds(ulcer, days, sites, status=st.sampled_from(["active", "resolved"])),
    st.builds(billed, st.sampled_from(["E11.621", "L97.422"]), days),
    st.builds(area, st.integers(0, 9), days, site=sites, wound=ties),
    st.builds(procedure, st.sampled_from([TOE_AMPUTATION, BELOW_KNEE]), days, site=sites),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(events, max_size=14))
def test_every_size_lands_once_whatever_the_order(resources):
    resources += [ulcer(300, id="a"), ulcer(200, "right foot", id="b")]
    chart = chart_of([*diabetic(), *resources])
    placed = [value.resource for wound in chart.wounds for value in wound.values]
    sent = [f"Observation/{r['id']}" for r in resources if r["resourceType"] == "Observation"]
    assert sorted(placed + [resource for resource, _ in chart.set_aside]) == sorted(sent)
    assert len({wound.id for wound in chart.wounds}) == len(chart.wounds)
    tied = {f"Observation/{r['id']}" for r in resources if "focus" in r}
    for wound in chart.wounds:
        assert {v.site.side for v in wound.values if v.resource not in tied} <= {
            None,
            wound.site.side,
        }
    assert story(random.Random(0).sample(resources, len(resources))) == story(resources)
