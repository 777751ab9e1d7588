from datetime import timedelta
from itertools import product

import pytest

from footwatch.errors import ConfigurationError
from footwatch.report import as_json
from footwatch.site import Site
from footwatch_risk.model import RiskModel
from tests.fhir import NOW, assess, condition, diabetic, observation, procedure, ulcer
from tests.risk.charts import abi, monofilament, normal_feet, pulse

MODEL = RiskModel(Site())


def risk(*resources, **person):
    return as_json(assess(MODEL, [*diabetic(**person), *resources]).risk)


def kinds(*resources):
    return [finding.kind for finding in assess(MODEL, [*diabetic(), *resources]).findings]


@pytest.mark.parametrize("history", [None, "Z86.31", "Z89.411", "N18.6"])
@pytest.mark.parametrize(("numb", "pulseless", "bent"), list(product([0, 1], repeat=3)))
def test_every_row_of_the_iwgdf_table(numb, pulseless, bent, history):
    chart = [monofilament(["normal", "absent"][numb]), pulse(["present", "absent"][pulseless])]
    chart += [condition(code, 400) for code in (bent and "M20.11", history) if code]
    table = {(1, 0, 0): 1, (0, 1, 0): 1, (1, 1, 0): 2, (1, 0, 1): 2, (0, 1, 1): 2, (1, 1, 1): 2}
    expected = table.get((numb, pulseless, bent), 0)
    found = risk(*chart)
    assert found["iwgdf_category"] == (3 if expected and history else expected)
    assert "iwgdf_is_minimum" not in found


@pytest.mark.parametrize(
    "chart",
    [
        [],
        [monofilament("normal")],
        [monofilament("normal", side="left"), pulse("present", side="left")],
        [monofilament("normal"), abi(1.31, side=None)],
        [*normal_feet(), abi(1.5)],
        normal_feet(731),
    ],
)
def test_feet_not_shown_to_be_normal_have_no_category(chart):
    assessment = assess(MODEL, diabetic() + chart)
    assert not assessment.risk.HasField("iwgdf_category")
    assert any("each foot" in ask for ask in assessment.missing)


def test_a_code_alone_gives_a_minimum():
    found = risk(condition("E11.42", 400))
    assert (found["iwgdf_category"], found["iwgdf_is_minimum"]) == (1, True)


def test_a_later_normal_test_overrules_coded_neuropathy_but_an_earlier_one_does_not():
    assert risk(condition("E11.42", 400), *normal_feet(10))["iwgdf_category"] == 0
    assert risk(condition("E11.42", 5), *normal_feet(10))["iwgdf_category"] == 1


def test_one_normal_foot_does_not_hide_the_other():
    chart = [
        monofilament("absent", 20, "left"),
        monofilament("normal", 5, "right"),
        pulse("present"),
    ]
    assert risk(*chart)["iwgdf_category"] == 1


def test_a_missing_leg_needs_no_examination():
    right = [monofilament("normal", side="right"), pulse("present", side="right")]
    assert "iwgdf_category" in risk(*right, procedure("721060009", 400))


@pytest.mark.parametrize(("index", "category"), [(0.89, 1), (0.9, 0), (1.3, 0)])
def test_the_ankle_index_limits(index, category):
    assert risk(monofilament("normal"), abi(index, side=None))["iwgdf_category"] == category


def test_a_past_ulcer_is_cared_for_as_high_risk_whatever_the_table_says():
    found = risk(condition("Z86.31", 400), *normal_feet())
    assert (found["iwgdf_category"], found["care_category"]) == (0, 3)
    assert found["next_screening"] == str(NOW.date() + timedelta(81))
    assert "high risk" in found["notes"][0]


@pytest.mark.parametrize(
    ("chart", "score", "chance"),
    [
        (normal_feet(), 0, 0.024),
        ([monofilament("absent"), pulse("present")], 1, 0.06),
        ([monofilament("absent"), pulse("absent")], 2, 0.14),
        ([monofilament("absent"), pulse("present"), condition("Z86.31", 400)], 3, 0.292),
        ([monofilament("absent"), pulse("absent"), procedure("371186005", 400)], 4, 0.511),
    ],
)
def test_podus(chart, score, chance):
    found = risk(*chart)
    assert (found["podus_score"], found["podus_ulcer_2y"]) == (score, chance)
    assert found["basis"]["podus_ulcer_2y"] == "published"


def test_podus_is_only_for_examined_adults_with_no_ulcer():
    assert "podus_score" not in risk(*normal_feet(), ulcer(5))
    assert "podus_score" not in risk(*normal_feet(), age=17)
    assert "podus_score" not in risk(condition("E11.42", 400), pulse("present"))


@pytest.mark.parametrize(("codes", "days"), [([], 365), (["M20.11"], 182), (["Z86.31"], 91)])
def test_screening_is_overdue_the_day_after_its_interval(codes, days):
    coded = [condition(code, 900) for code in codes]
    assert kinds(monofilament("absent", days), *coded) == []
    assert kinds(monofilament("absent", days + 1), *coded) == ["screening_overdue"]


def test_no_screening_alert_without_data_or_with_an_open_wound():
    assert kinds() == []
    assert kinds(*normal_feet(400), ulcer(5)) == []


def test_a_rise_in_category_stands_for_four_weeks():
    assert kinds(*normal_feet(300), monofilament("absent", 28)) == ["risk_raised"]
    assert kinds(*normal_feet(300), monofilament("absent", 29)) == []
    assert kinds(monofilament("absent", 200), monofilament("absent", 3)) == []


def test_a_first_category_is_a_rise_only_if_it_needs_a_referral():
    assert kinds(monofilament("absent", 3)) == []
    assert kinds(monofilament("absent", 3), pulse("absent", 3)) == ["risk_raised"]


def test_a_stale_result_is_listed_and_not_used():
    assessment = assess(MODEL, [*diabetic(), observation("4548-4", 8.1, "%", 731)])
    assert "hba1c" not in assessment.inputs
    assert any(item.startswith("HbA1c: none since") for item in assessment.missing)


def test_a_site_changes_an_interval_and_a_misspelt_key_is_refused():
    model = RiskModel(Site(risk={"screening_days": ["30", "30", "30", "30"]}))
    assert assess(model, diabetic() + normal_feet(31)).findings[0].kind == "screening_overdue"
    assert model.version != MODEL.version
    with pytest.raises(ConfigurationError, match="screning"):
        RiskModel(Site(risk={"screning_days": []}))
