import pytest

from footwatch.site import Site
from footwatch_risk.model import RiskModel
from footwatch_survival.model import SurvivalModel
from tests.fhir import assess, condition, diabetic, observation


@pytest.mark.parametrize(("site", "kinds"), [("left calf", ["limb_threat"]), ("bowel", [])])
def test_gangrene_anywhere_on_the_leg_threatens_the_limb(site, kinds):
    found = assess(SurvivalModel(Site()), [*diabetic(), condition("I96", 1, site=site)]).findings
    assert [finding.kind for finding in found] == kinds


@pytest.mark.parametrize(("warmer", "kinds"), [(0, []), (3, ["hot_spot"])])
def test_each_metatarsal_head_is_compared_with_its_own_match(warmer, kinds):
    degrees = {"left 1st": 34, "right 1st": 34, "left 5th": 29 + warmer, "right 5th": 29}
    readings = [
        observation("39106-0", value, "Cel", days, site=f"{place} metatarsal head")
        for days in (1, 0)
        for place, value in degrees.items()
    ]
    found = assess(RiskModel(Site()), [*diabetic(), *readings]).findings
    assert [finding.kind for finding in found] == kinds
