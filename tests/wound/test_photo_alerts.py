"""What the chart makes of photos: each outline's wound, each day's area, and the alerts."""

import pytest
from msgspec.structs import replace

from footwatch.chart.facts import CLINICIAN, Outline, Reading
from footwatch.chart.photos import tissue_readings
from footwatch.clinical.red_flags import NO_PICTURE
from footwatch.fhir.extensions import RED_FLAG_EXTENSION, WOUND_EXTENSION
from footwatch.fhir.photo_analysis import write_removal
from footwatch.findings import kind_of
from footwatch.site import Site
from footwatch_care.web.visit_wording import visit_lines
from footwatch_wound.model import WoundModel
from tests.fhir import ago, area, assess, diabetic, fact_of, media, ulcer
from tests.healing import wounds as healing

MODEL = WoundModel(Site())
HOME = {"operator": {"reference": "Patient/p1"}}
FEVER = {"extension": [{"url": RED_FLAG_EXTENSION, "valueString": "fever"}]}
HEEL, TOE = (ulcer(30, f"left {part}", id=part) for part in ("heel", "toe"))
MINUTE = 1 / 1440


def outline(cm2, necrosis=0, **said):
    tissue = tissue_readings({"granulation": 100 - necrosis, "necrosis": necrosis})
    sizes = (Reading("wound_area", cm2), Reading("wound_length", 1))
    return Outline(((0, 0), (9, 0), (9, round(cm2))), round(cm2 * 10), 1, (*sizes, *tissue), **said)


def photo(*outlines, days=0, model="test", judged=True, site="left foot", **fields):
    taken, analysis = healing.photo(1, days, site=site, **fields)
    return [taken, replace(analysis, outlines=outlines, model=model, judged=judged)]


def seen(*resources):
    return assess(MODEL, [*diabetic(), *resources])


def urgencies(*resources):
    return [found.urgency for found in seen(*resources).findings]


def areas(*resources):
    wounds = assess(healing.MODEL, [*diabetic(), *resources]).healing.wounds
    return {wound.id[10:]: wound.area_cm2 for wound in wounds}


def test_each_outline_counts_for_its_own_wound_and_parts_of_one_add_up():
    heel, toe = (outline(cm2, wound=f"Condition/{w}") for cm2, w in ((4, "heel"), (1, "toe")))
    assert areas(HEEL, TOE, *photo(heel, toe)) == {"heel": 4, "toe": 1}
    assert areas(HEEL, TOE, *photo(heel, replace(toe, rejected=True))) == {"heel": 4, "toe": 0}
    parts = photo(heel, outline(1, necrosis=100, wound="Condition/heel"))
    course = healing.course([HEEL, *parts])
    assert (course["area_cm2"], course["visits"][0]["tissue"]["necrosis"]) == (5, 0.2)
    (reading,) = seen(HEEL, TOE, *photo(heel, toe)).photos.photos
    assert [each.wound for each in reading.wounds] == ["Condition/heel", "Condition/toe"]


@pytest.mark.parametrize("sender", [HOME, {}])
def test_tying_one_outline_leaves_the_others_alert_urgent(sender):
    tied, other = outline(4, wound="Condition/heel"), outline(1)
    assert urgencies(HEEL, *photo(outline(4), other, **sender)) == ["urgent"]
    assert urgencies(HEEL, *photo(tied, other, **sender)) == ["urgent"]
    assert areas(HEEL, *photo(tied, other, **sender)) == {"heel": 4}
    assert "urgent" not in urgencies(HEEL, *photo(tied, replace(other, rejected=True), **sender))
    assert "urgent" not in urgencies(HEEL, TOE, *photo(tied, other, **sender))


@pytest.mark.parametrize(
    ("chart", "taken", "expected"),
    [
        ([], {}, ["urgent"]),
        ([ulcer(30, "right heel")], {}, ["urgent"]),
        ([ulcer(90, status="resolved", abatementDateTime=ago(40))], {}, ["urgent"]),
        ([HEEL], {}, []),
        ([ulcer(90, status="resolved", abatementDateTime=ago(3))], {"days": 10}, []),
        ([ulcer(0)], {"days": 10}, []),
        ([], {"site": "sacrum"}, []),
        ([], {"site": None}, ["routine"]),
        ([], {"judged": False}, []),
        ([], {"days": 31}, []),
    ],
)
def test_a_clinic_photo_of_an_uncharted_ulcer(chart, taken, expected):
    assert urgencies(*chart, *photo(outline(2), **taken)) == expected


def test_several_clinic_photos_of_one_uncharted_ulcer_are_one_alert():
    assert urgencies(*photo(outline(2), days=7), *photo(outline(2))) == ["urgent"]


def test_a_wound_that_a_clinician_calls_uncharted_alerts_until_it_is_charted():
    new = photo(outline(2, uncharted=True), model=CLINICIAN, days=1)
    assert urgencies(HEEL, *new) == ["urgent"] and areas(HEEL, *new) == {"heel": 0}
    assert urgencies(HEEL, ulcer(0, "left toe"), *new) == []


def test_the_wound_chosen_at_upload_is_kept_with_no_figures():
    chosen = {"url": WOUND_EXTENSION, "valueReference": {"reference": "Condition/toe"}}
    unmeasured = replace(outline(1), readings=())
    for outlines in ((), (unmeasured,), (outline(1), outline(2))):
        poor = photo(*outlines, judged=False, extension=[chosen])
        assert seen(HEEL, TOE, *poor).photos.photos[0].wound == "Condition/toe"


@pytest.mark.parametrize("model", ["test", CLINICIAN])
def test_an_unreviewed_home_photo_never_replaces_the_clinics_of_that_day(model):
    clinic = photo(outline(2, necrosis=50), days=10 * MINUTE, model=model)
    course = healing.course([HEEL, *clinic, *photo(outline(5), **HOME)])
    assert (course["area_cm2"], course["visits"][0]["tissue"]["necrosis"]) == (2, 0.5)


def test_a_days_tissue_is_one_photos_and_says_so_beside_a_charted_area():
    home, clinic = photo(outline(5, necrosis=100), **HOME), photo(outline(2), days=10 * MINUTE)
    charted = area(2.5, 0, wound="heel")
    (wound,) = assess(healing.MODEL, [*diabetic(), HEEL, *home, *clinic, charted]).healing.wounds
    (visit,) = wound.visits
    assert not visit.photo_only and visit.length_from_photo
    assert ("Tissue (photo)", "100% granulation") in visit_lines(visit)


def test_a_stored_area_that_no_wound_has_is_not_used():
    absurd = replace(outline(1), readings=(Reading("wound_area", 1e9),))
    assert areas(HEEL, *photo(outline(2), days=3), *photo(absurd, model=CLINICIAN)) == {"heel": 2}


def test_an_outline_that_a_stored_review_left_out_can_be_brought_back():
    taken, first = photo(outline(4), outline(1))
    review = replace(first, resource="Observation/r", model=CLINICIAN, outlines=first.outlines[1:])
    (reading,) = seen(HEEL, taken, first, review).photos.photos
    assert [[o.area_cm2 for o in part] for part in (reading.wounds, reading.rejected)] == [[1], [4]]


@pytest.mark.parametrize(("shown", "cm2"), [("first", 1), ("replaced", 4)])
def test_a_review_counts_only_for_the_picture_that_was_reviewed(shown, cm2):
    taken, read = photo(outline(4))
    review = replace(read, resource="Observation/r", model=CLINICIAN, outlines=(outline(1),))
    facts = (taken, replace(read, blob=shown), replace(review, blob="first"))
    assert areas(HEEL, *facts) == {"heel": cm2}


def test_one_sitting_at_home_is_one_alert_for_each_foot():
    first = photo(days=20 * MINUTE, judged=False, **HOME, **FEVER)
    (found,) = seen(HEEL, *first, *photo(outline(2), **HOME)).findings
    assert (found.urgency, found.wound) == ("urgent", first[0].resource)
    assert len(urgencies(*first, *photo(site="right foot", **HOME))) == 2
    assert len(urgencies(*photo(days=0.1, **HOME), *photo(**HOME))) == 2


def test_answers_with_no_photo_do_not_ask_for_a_look_at_one():
    (found,) = seen(media({"url": NO_PICTURE}, **HOME, **FEVER)).findings
    kind = kind_of(found)
    assert "photo" not in f"{kind.title} {kind.next_step}".lower()


def test_a_red_flag_with_a_photo_asks_for_a_call_too():
    (found,) = seen(HEEL, *photo(outline(2), **HOME, **FEVER)).findings
    assert "Look at the photo, and call the patient" in kind_of(found).next_step


def test_a_removed_photo_counts_for_nothing():
    taken = photo(outline(2), **HOME, **FEVER)
    removal = fact_of(write_removal(taken[0].resource, "Patient/p1", "entry"), origin="entered")
    assessment = seen(HEEL, *taken, removal)
    assert not assessment.findings and not assessment.photos.photos
    assert areas(HEEL, *taken, removal) == {"heel": 0}
