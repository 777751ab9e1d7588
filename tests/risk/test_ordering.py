import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch.chart.facts import Person
from footwatch.errors import ConfigurationError
from footwatch.learning.trees import Trees
from footwatch.site import Site
from footwatch_risk.deprivation import area_rank, read_areas
from footwatch_risk.model import RiskModel
from tests.fhir import LOINC, ago, assess, concept, condition, diabetic, observation
from tests.risk.charts import monofilament, normal_feet

MODEL = RiskModel(Site())


def risk(*resources, model=MODEL, **person):
    return assess(model, [*diabetic(**person), *resources]).risk


def answer(question, code, days=5):
    return observation(question, None, days=days, valueCodeableConcept=concept(code, LOINC))


def coverage(payor):
    return {
        "resourceType": "Coverage",
        "id": "c1",
        "status": "active",
        "beneficiary": {"reference": "Patient/p1"},
        "payor": [{"display": payor}],
        "period": {"start": ago(100)},
    }


SCREENING = {
    "resourceType": "QuestionnaireResponse",
    "id": "q1",
    "status": "completed",
    "subject": {"reference": "Patient/p1"},
    "authored": ago(5),
    "item": [
        {
            "linkId": "/93025-5/93030-5",
            "answer": [{"valueCoding": {"system": LOINC, "code": "LA30133-5"}}],
        }
    ],
}
NEEDS = {
    "Short of food": answer("88122-7", "LA28397-0"),
    "No steady housing": answer("71802-3", "LA30190-5"),
    "Little schooling": answer("82589-3", "LA30191-3"),
    "Short of money": condition("Z59.6", 50),
    "Other social circumstances": condition("Z63.4", 50),
    "Uninsured or on Medicaid": coverage("Ohio Medicaid"),
    "No transport": SCREENING,
}


@pytest.mark.parametrize("label", NEEDS)
def test_needs_are_read_as_hospitals_hold_them(label):
    assert list(risk(NEEDS[label]).social_needs) == [label]


def test_a_later_answer_ends_a_need_and_declining_does_not():
    hungry = answer("88122-7", "LA28397-0", 50)
    assert not risk(hungry, answer("88122-7", "LA28398-8")).social_needs
    assert risk(hungry, answer("88122-7", "LA30122-8")).social_needs
    assert not risk(coverage("Medicare")).social_needs


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(20, 95),
    st.floats(5, 14),
    st.sampled_from(["normal", "absent"]),
    st.lists(st.sampled_from(list(NEEDS)), min_size=1, unique=True),
)
def test_a_need_never_lowers_priority(age, hba1c, felt, labels):
    chart = [observation("4548-4", hba1c, "%"), monofilament(felt), *map(NEEDS.get, labels)]
    assert risk(*chart, age=age).priority >= risk(*chart[:-1], age=age).priority


def test_race_changes_nothing():
    black = {"url": "ombCategory", "valueCoding": {"display": "Black or African American"}}
    assert risk(extension=[{"url": "us-core-race", "extension": [black]}]) == risk()


def test_an_unexamined_foot_ranks_between_a_normal_and_a_numb_one():
    numb = risk(monofilament("absent")).ordering_score
    assert risk(*normal_feet()).ordering_score < risk().ordering_score < numb


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_served_trees_and_their_shap_values_match_xgboost(depth):
    import xgboost

    random = np.random.default_rng(depth)
    columns = random.normal(size=(400, 4))
    label = columns[:, 0] * (columns[:, 1] > 0) + random.normal(size=400) > 0
    rows = xgboost.DMatrix(columns, label)
    options = {"objective": "binary:logistic", "base_score": 0.5, "max_depth": depth, "gamma": 2}
    booster = xgboost.train(options | {"nthread": 1}, rows, 20)
    trees = Trees.of(booster, depth)
    assert trees.margins(columns) == pytest.approx(
        booster.predict(rows, output_margin=True), abs=1e-5
    )
    shap = booster.predict(rows, pred_contribs=True)[:5, :-1]
    assert np.array([trees.shap(row) for row in columns[:5]]) == pytest.approx(shap, abs=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "postal_code,percentile\n02119,90.5\n02467,5\n",
        "\ufeffAreas, 2024\r\n\r\nPostal Code;PERCENTILE\r\n2119;90,5\r\n;\r\n2467;5\r\n",
    ],
)
def test_a_deprived_address_raises_priority(tmp_path, text):
    path = tmp_path / "areas.csv.gz"
    path.write_bytes(gzip.compress(text.encode()))
    model = RiskModel(Site(risk={"deprivation_table": path}))
    poor, rich = (risk(model=model, address=[{"postalCode": c}]) for c in ("02119-1234", "02467"))
    assert poor.priority > rich.priority == risk().priority
    assert poor.ordering_score == rich.ordering_score


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("zip,score\n1,2\n", "no header"),
        ("postal_code,percentile\n1,high\n", "line 2"),
        ("postal_code,percentile\n1,101\n", "0 to 100"),
        ("postal_code,percentile\n1,0.9\n", "0 to 100"),
        ("postal_code,percentile\n1,9\n1,90\n", "listed again"),
        ("FIPS,RPL_THEME1\n1.0010E+10,0.5\n", "rounded"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "areas.csv").write_text(text)
    with pytest.raises(ConfigurationError, match=cause):
        read_areas(path)


@pytest.mark.datasets
def test_cdcs_file_works_as_it_is():
    areas = read_areas(Path(os.environ["FOOTWATCH_DATASETS"], "cohorts/cdc-svi-2022-county.csv.gz"))

    def rank(**address):
        return area_rank(areas, Person(source="ehr", resource="", subject="", **address))

    assert rank(district="Bronx", state="NY") > 0.9
    assert rank(district="Loudoun County", state="Virginia") < 0.1
    assert rank(census_tract="01001020100") == rank(district="Autauga", state="AL") is not None
