"""NICE's risk group, and who is due an examination now."""

import json

import pytest
from typer.testing import CliRunner

from footwatch.report import patient_report
from footwatch.site import Site
from footwatch_cli.main import app
from footwatch_risk.model import RiskModel
from tests.evidence.records import SURVIVAL
from tests.fhir import ago, assess, bundle, chart_of, condition, diabetic, procedure, ulcer
from tests.risk.charts import monofilament, normal_feet, pulse

MODEL = RiskModel(Site())
NUMB, FELT = monofilament("absent"), monofilament("normal")
ABSENT, PRESENT = pulse("absent"), pulse("present")
CALLUS, DEFORMITY, KIDNEYS = (condition(c, 400) for c in ("201040000", "229844004", "46177005"))
HEALED = ulcer(400, status="resolved", abatementDateTime=ago(300))


def gangrene(days, site="left foot"):
    return condition("372070002", days, site=site)


def risk(resources):
    return assess(MODEL, [*diabetic(), *resources]).risk


@pytest.mark.parametrize(
    ("resources", "group", "is_minimum"),
    [
        ([], "", False),
        ([FELT], "", False),
        ([CALLUS], "", False),
        (normal_feet(800), "", False),
        (normal_feet(), "low", False),
        ([*normal_feet(), CALLUS], "low", False),
        ([*normal_feet(), DEFORMITY, CALLUS], "moderate", False),
        ([DEFORMITY], "moderate", True),
        ([NUMB], "moderate", True),
        ([NUMB, PRESENT], "moderate", False),
        ([FELT, ABSENT], "moderate", False),
        ([NUMB, ABSENT], "high", False),
        ([NUMB, CALLUS], "high", False),
        ([ABSENT, DEFORMITY], "high", False),
        ([*normal_feet(), KIDNEYS], "high", False),
        ([*normal_feet(), HEALED], "high", False),
        ([ulcer(5)], "active", False),
        ([condition("201724008", 3, site="left foot")], "active", False),
        ([*normal_feet(), gangrene(3)], "active", False),
        ([*normal_feet(), gangrene(3, "bowel")], "low", False),
        ([gangrene(9), procedure("88312006", 5, site="left leg")], "high", False),
    ],
)
def test_the_group(resources, group, is_minimum):
    found = risk(resources)
    assert (found.nice_group, found.nice_is_minimum) == (group, is_minimum)
    assert bool(found.nice_reasons) == ("nice_group" in found.basis) == bool(group)


def test_the_reasons_cite_the_record():
    assert [(reason.text, reason.resource) for reason in risk([NUMB, CALLUS]).nice_reasons] == [
        ("Loss of protective sensation", f"Observation/{NUMB['id']}"),
        ("Callus", f"Condition/{CALLUS['id']}"),
    ]


def test_a_what_if_moves_the_group():
    case = MODEL.read(chart_of([*diabetic(), *normal_feet()]), {"dialysis": 1})
    assert MODEL.score([case])[0].nice_group == "high"


def test_the_report_never_shows_a_lesser_group_beside_a_limb_threat():
    record = [*diabetic(), *normal_feet(), gangrene(40)]
    parts = [assess(model, record) for model in (MODEL, SURVIVAL)]
    report = patient_report(parts)
    assert (parts[0].risk.nice_group, report["risk"]["nice_group"]) == ("low", "active")
    assert [r["text"] for r in report["risk"]["nice_reasons"]] == [report["alerts"][0]["summary"]]


@pytest.mark.parametrize(
    ("resources", "due"),
    [
        ([KIDNEYS], True),
        ([HEALED], True),
        ([HEALED, FELT], True),
        ([HEALED, FELT, PRESENT], False),
        ([DEFORMITY], False),
        ([], False),
    ],
)
def test_high_risk_and_never_examined_is_due_now_with_no_alert(resources, due):
    assessment = assess(MODEL, [*diabetic(), *resources])
    assert (assessment.risk.screening_due_now, list(assessment.findings)) == (due, [])


def test_assess_prints_both_scales(tmp_path):
    (record := tmp_path / "record.json").write_text(json.dumps(bundle([*diabetic(), KIDNEYS])))
    assert CliRunner().invoke(app, ["assess", str(record)]).stdout.splitlines()[1:4] == [
        "  IWGDF category: unknown",
        "  NICE risk group: high (End-stage renal disease)",
        "  Foot examination due now: at high risk, and never examined",
    ]
