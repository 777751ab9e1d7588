import pytest

from footwatch.site import Site
from footwatch_healing.model import HealingModel
from tests.fhir import ago, area, assess, diabetic, observation, procedure, ulcer
from tests.healing.wounds import MODEL, alerts, course, measured, photo, ruler


@pytest.mark.parametrize(
    ("areas", "reduction", "alerted"),
    [
        ({0: 4, 28: 3.2}, 0.2, True),
        ({0: 4, 28: 2}, 0.5, False),
        ({0: 4, 21: 3.9}, None, False),
        ({0: 4, 25: 3.2}, 0.2, True),
        ({0: 4, 25: 2.12}, 0.47, False),  # on pace, three days early
        ({0: 4, 35: 2.4}, 0.4, True),
        ({0: 4, 35: 1.8}, 0.55, False),
        ({0: 4, 60: 3}, None, True),
        ({0: 4, 28: 3.2, 42: 1.5}, 0.2, False),  # it caught up
        ({0: 4, 28: 1.6, 56: 1.2}, 0.6, False),
        ({0: 4, 28: 1.6, 56: 1.6, 84: 1.55}, 0.6, True),  # it stalled
        ({0: 4, 28: 3.2, 50: 0}, 0.2, False),
    ],
)
def test_the_four_week_rule(areas, reduction, alerted):
    resources = measured(areas)
    wound = course(resources)
    assert wound.get("area_reduction_4w") == (reduction and pytest.approx(reduction))
    assert ("not_healing" in alerts(resources)) == alerted


def test_old_measurements_raise_only_the_overdue_visit():
    resources = measured({0: 4, 28: 3.9}, last=200)
    assert course(resources)["status"] == "open"
    assert set(alerts(resources)) == {"visit_overdue"}


def test_length_and_width_alone_are_enough():
    resources = [ulcer(30), *ruler(3, 2, 28), *ruler(3, 1.5, 0)]
    wound = course(resources)
    assert (wound["area_method"], wound["area_reduction_4w"]) == ("length_x_width", 0.25)
    assert wound["area_cm2"] == pytest.approx(3.534, abs=0.001)
    assert len(alerts(resources)["not_healing"].evidence) == 4


def test_a_ruler_is_never_compared_with_a_tracing():
    resources = [ulcer(30), *ruler(3, 2, 28), area(4.5, 0)]
    assert "area_reduction_4w" not in course(resources)
    assert "not_healing" not in alerts(resources)


def test_an_area_filled_in_as_length_times_width_is_no_tracing():
    resources = [ulcer(30), *ruler(3, 2, 28), area(6, 28), *ruler(2.5, 1.6, 0), area(2.8, 0)]
    assert course(resources)["area_reduction_4w"] == pytest.approx(1 / 3, abs=0.001)


def test_the_clinicians_measurements_outrank_photos():
    resources = [*measured({0: 4, 28: 3.6}, last=1), *photo(5, 29), *photo(1, 0)]
    assert course(resources)["area_cm2"] == 3.6
    assert "not_healing" in alerts(resources)


def test_photos_alone_are_a_series_and_a_correction_replaces_the_model():
    resources = [ulcer(30), *photo(4, 28), *photo(3.8, 0, id="m2")]
    assert "not_healing" in alerts(resources)
    resources.append(area(1.2, 0, derivedFrom=[{"reference": "Media/m2"}]))
    assert course(resources)["area_reduction_4w"] == 0.7
    assert "not_healing" not in alerts(resources)


def test_the_baseline_follows_the_first_debridement():
    resources = [*measured({0: 2, 3: 5, 31: 2}), procedure("312775003", 28)]
    assert course(resources)["area_reduction_4w"] == 0.6
    assert "not_healing" not in alerts(resources)


def test_a_healed_wound_raises_nothing():
    assert not alerts([*measured({0: 4, 28: 3.9}, last=5), observation("39123-5", "healed")])


def test_two_wounds_are_judged_apart():
    resources = [ulcer(40, id="heel"), ulcer(40, "left great toe", id="toe")]
    resources += [area(4, 28, wound="heel"), area(1, 0, wound="heel")]
    resources += [area(1, 28, wound="toe"), area(0.9, 0, wound="toe")]
    found = assess(MODEL, [*diabetic(), *resources]).findings
    assert [(f.kind, f.wound, f.foot) for f in found] == [("not_healing", "Condition/toe", "left")]


def test_a_site_sets_the_threshold():
    model = HealingModel(Site(healing={"four_week_reduction": "0.15"}))
    assert not assess(model, [*diabetic(), *measured({0: 4, 28: 3.2})]).findings


@pytest.mark.parametrize(
    ("resources", "alerted"),
    [
        ([ulcer(2)], True),
        ([ulcer(40)], False),
        ([ulcer(40, recordedDate=ago(1))], True),
        ([ulcer(40, recordedDate=ago(1)), area(2, 35)], False),
        ([ulcer(900, recordedDate=ago(1))], False),
        ([ulcer(None)], False),
        ([ulcer(5, status="resolved")], False),
        ([area(2, 1, site="right heel")], True),
    ],
)
def test_new_ulcer(resources, alerted):
    assert ("new_ulcer" in alerts(resources)) == alerted
