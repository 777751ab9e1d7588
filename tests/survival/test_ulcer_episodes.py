"""Ulcer episodes: where one ends and the next begins, and what is known of each."""

import pytest

from footwatch.fhir.decisions import write_decision
from footwatch_survival.model import SurvivalModel
from footwatch_survival.ulcer_episodes import MOST_SCORED
from tests.fhir import READER, ago, area, assess, condition, diabetic, observation, procedure, ulcer

MODEL = SurvivalModel(READER.site)


def day(days):
    return ago(days)[:10]


def episodes(*resources, **person):
    return list(assess(MODEL, [*diabetic(**person), *resources]).episodes)


def healed(began, ended, site="left heel", **fields):
    return ulcer(began, site, status="resolved", abatementDateTime=ago(ended), **fields)


def presented(text):
    return [{"url": "urn:footwatch:first-presented", "valueDate": text}]


TOE = "left great toe"
OUTCOMES = {
    "healed on the last day": ([healed(300, 216)], "ulcer_free", "none"),
    "healed a day late": ([healed(300, 215)], "ulcer", "none"),
    "resolved with no date": ([ulcer(300, status="resolved")], "unknown", "none"),
    "resolved with no date, and seen open": (
        [ulcer(300, status="resolved"), area(2, 300), area(2, 270), area(2, 240), area(1, 210)],
        "ulcer",
        "none",
    ),
    "lost": ([ulcer(300), area(2, 300), area(2, 280)], "unknown", "unknown"),
    "one of two healed": ([healed(300, 260), healed(290, 150, "right heel")], "ulcer", "none"),
    "a new ulcer by then": ([healed(300, 280), healed(230, 150, "right heel")], "ulcer", "none"),
    "amputated, and not seen since": (
        [ulcer(300, TOE), procedure("371186005", 280, site=TOE)],
        "unknown",
        "minor",
    ),
    "amputated, and the stump healed": (
        [
            *(ulcer(300, TOE), area(2, 300, site=TOE), procedure("371186005", 280, site=TOE)),
            *(area(3, 270, site=TOE), observation("39123-5", "healed", None, 240, site=TOE)),
        ],
        "ulcer_free",
        "minor",
    ),
    "minor, then major": (
        [
            *(ulcer(300, TOE), procedure("371186005", 200, site=TOE)),
            procedure("88312006", 118, site="left leg"),
        ],
        "ulcer",
        "major",
    ),
    "major a day too late": (
        [healed(300, 100, "right heel"), procedure("88312006", 117, site="left leg")],
        "ulcer",
        "none",
    ),
}


@pytest.mark.parametrize("case", OUTCOMES)
def test_outcomes(case):
    resources, *expected = OUTCOMES[case]
    first = episodes(*resources)[0]
    assert [first.at_12_weeks, first.amputation] == expected


def test_an_amputation_of_no_known_level_is_neither_minor_nor_major():
    code = {"coding": [{"system": "http://hl7.org/fhir/sid/icd-9-cm", "code": "84.10"}]}
    (episode,) = episodes(ulcer(300), procedure("1", 280) | {"code": code})
    assert episode.amputation == "unstated"


@pytest.mark.parametrize(
    ("death", "expected"),
    [
        ({"deceasedDateTime": ago(220)}, "died"),
        ({"deceasedDateTime": ago(200)}, "ulcer_free"),
        ({"deceasedBoolean": True}, "unknown"),
    ],
)
def test_only_the_living_are_ulcer_free(death, expected):
    (episode,) = episodes(healed(300, 260), **death)
    assert episode.at_12_weeks == expected


def test_ulcers_that_overlap_are_one_episode_and_a_recurrence_is_another():
    found = episodes(healed(400, 350), healed(360, 300, "right heel"), ulcer(100))
    assert [episode.started for episode in found] == [day(400), day(100)]


@pytest.mark.parametrize(("operated", "count"), [(30, 0), (900, 1)])
def test_a_wound_on_a_stump_starts_an_episode_only_long_after_the_operation(operated, count):
    stump = condition("T87.81", 20, site="left foot")
    assert len(episodes(procedure("371186005", operated, site=TOE), stump)) == count


def test_a_suspected_ulcer_is_no_episode():
    assert not episodes(ulcer(9, verificationStatus={"coding": [{"code": "provisional"}]}))


def test_the_presentation_is_the_entered_day_or_else_the_first_record():
    def presentation(*resources):
        (episode,) = episodes(*resources, area(2, 20, site="left heel"))
        assert episode.assessed == day(20)
        return episode.presented, episode.presentation_entered

    visit = {
        "resourceType": "Encounter",
        "id": "e",
        "subject": {"reference": "Patient/p1"},
        "status": "finished",
        "period": {"start": ago(33)},
        "reasonCode": [{"text": "Ulcer on the left heel"}],
    }
    assert presentation(ulcer(60, recordedDate=ago(25))) == (day(25), False)
    assert presentation(ulcer(25), visit) == (day(33), False)
    assert presentation(ulcer(25, extension=presented(day(40))), visit) == (day(40), True)
    assert presentation(ulcer(25, extension=presented(day(40)[:7]))) == (day(25), False)
    assert presentation(ulcer(25, extension=presented("soon"))) == (day(25), False)
    assert presentation(ulcer(25, extension=presented(day(5)))) == ("", False)
    assert presentation() == ("", False)


def test_sinbad_is_that_of_the_first_assessment():
    def examined(days, cm2, structure, skin, pulse):
        return [
            area(cm2, days, wound="w"),
            observation("39114-4", structure, None, days, wound="w"),
            observation("72301-5", skin, None, days, wound="w"),
            observation("pedal_pulse", pulse, None, days, site="left foot"),
            observation("monofilament", "not felt", None, days, site="left foot"),
        ]

    first = [ulcer(30, TOE, id="w"), *examined(28, 0.5, "skin", "intact", "present")]
    later = [
        *examined(2, 4, "bone", "erythema", "absent"),
        condition("M86.172", 30, recordedDate=ago(2)),
    ]
    assessment = assess(MODEL, [*diabetic(), *first, *later])
    (episode,) = assessment.episodes
    assert (episode.sinbad_at_least, episode.sinbad_at_most) == (1, 1)
    assert assessment.survival.wounds[0].sinbad == 5


def test_what_was_not_recorded_leaves_a_range_and_the_worst_ulcer_is_the_index():
    (episode,) = episodes(
        *(ulcer(30, TOE, id="a"), ulcer(30, "right heel", id="b")),
        *(area(0.5, 28, wound="a"), area(3, 28, wound="b")),
    )
    assert (episode.site, episode.sinbad_at_least, episode.sinbad_at_most) == ("right heel", 2, 6)


def test_the_oldest_of_very_many_episodes_are_counted_with_no_score():
    found = episodes(*(healed(100 * n + 50, 100 * n + 10) for n in range(MOST_SCORED + 2)))
    assert [episode.sinbad_at_least for episode in found] == [0, 0] + [1] * MOST_SCORED


def decided(kind, days, **fields):
    about = {"resourceType": "Observation", "id": kind, "subject": {"reference": "Patient/p1"}}
    return about | write_decision(kind, ago(1), time=ago(days), wound=["Condition/w"], **fields)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("healed", [("ulcer_free", "none")]),
        ("amputated", [("unknown", "unstated")]),
        ("never_an_ulcer", []),
    ],
)
def test_a_clinicians_word_settles_an_episode(kind, expected):
    found = episodes(ulcer(300, id="w"), area(2, 300, wound="w"), decided(kind, 250))
    assert [(episode.at_12_weeks, episode.amputation) for episode in found] == expected


def test_a_measurement_that_was_assigned_later_counts_for_the_first_score():
    loose = area(3, 28, id="loose")
    both = [ulcer(30, TOE, id="w"), ulcer(30, "right great toe"), loose]
    (episode,) = episodes(*both, decided("assigned", 1, others=["Observation/loose"]))
    assert (episode.assessed, episode.site, episode.sinbad_at_least) == (day(28), TOE, 1)
