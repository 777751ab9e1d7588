import pytest

from footwatch.chart.body_sites import site_from_tags
from footwatch.site import Site
from footwatch.text.places import place_tags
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


@pytest.mark.parametrize(
    ("text", "on_foot", "label"),
    [
        ("L foot", True, "left foot"),
        ("Heel (R)", True, "right heel"),
        ("Lt. hallux", True, "left great toe"),
        ("R 1st MTH", True, "right forefoot"),
        ("left 5th MTPJ", True, "left forefoot"),
        ("right digit 2", True, "right second toe"),
        ("toe #3, left", True, "left third toe"),
        ("L BKA stump", True, "left foot"),
        ("Right TMA stump", True, "right forefoot or toe"),
        ("LLE", None, "left foot"),
        ("2nd digit of left hand", False, "left foot"),
        ("left forearm stump", False, "left foot"),
        ("back of left heel", True, "left heel"),
        ("L4 vertebra", False, "foot"),
    ],
)
def test_the_clinics_short_forms_name_a_place(text, on_foot, label):
    site = site_from_tags(set(place_tags([text])))
    assert (site.on_foot, site.label) == (on_foot, label)
