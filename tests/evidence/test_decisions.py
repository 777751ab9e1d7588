"""What clinicians decide about wounds, and how that holds as the EHR goes on sending."""

import random

import pytest

from footwatch.fhir.decisions import EVIDENCE_EXTENSION, strings, write_decision
from footwatch.site import Site
from footwatch_healing.model import HealingModel
from tests.evidence.records import BILLED, LISTED, SURVIVAL, billed, fever, found, resource, visit
from tests.fhir import ago, area, assess, chart_of, condition, diabetic, observation, patient, ulcer
from tests.healing.wounds import photo

HEALING = HealingModel(Site())
TOE, HEEL = "L97.521", "L97.421"
ENDINGS = {"healed": ["healed"], "amputated": ["amputated"], "never_an_ulcer": []}


def key(each):
    return f"{each['resourceType']}/{each['id']}"


def decide(kind, days, wound=(), others=(), site="foot", **named):
    keys = {"wound": list(map(key, wound)), "others": list(map(key, others))}
    written = write_decision(kind, ago(days), **keys, **named)
    return resource("Observation", bodySite={"text": site}, **written)


def entered(cm2, days, wound, **fields):
    named = strings(EVIDENCE_EXTENSION, map(key, wound))
    return area(cm2, days, extension=named, **fields)


def healing(*resources):
    return assess(HEALING, [*diabetic(), *resources])


def statuses(*resources):
    return [wound.status for wound in healing(*resources).healing.wounds]


def areas(*resources):
    return [[point.area_cm2 for point in w.areas] for w in healing(*resources).healing.wounds]


def alerts(*resources):
    return [finding.kind for finding in healing(*resources).findings]


@pytest.mark.parametrize("kind", ENDINGS)
class TestAnEnding:
    def test_closes_a_wound_that_the_ehr_keeps_open(self, kind):
        listed = ulcer(40, category=LISTED)
        record = [listed, first := area(2, 30, wound=listed["id"])]
        assert statuses(*record) == ["open"]
        record.append(decide(kind, 5, [listed, first]))
        assert (statuses(*record), alerts(*record), found(*record, fever())) == (
            ENDINGS[kind],
            [],
            [],
        )

    def test_holds_when_the_same_codes_come_again(self, kind):
        codes = [billed(TOE, 100), billed(TOE, 80)]
        record = [*codes, decide(kind, 70, codes)]
        for days in (69.5, 60, 33, 5):
            record.append(billed(TOE, days))
            assert (statuses(*record), alerts(*record)) == (ENDINGS[kind], [])
        assert found(*record) == [("possible_foot_problem", "routine", "left")]
        assert ("limb_threat", "emergency", "left") in found(*record, fever())

    def test_holds_when_the_entry_is_sent_with_a_new_date_or_a_new_id(self, kind):
        listed = ulcer(40, category=LISTED)
        ending = decide(kind, 20, [listed], site="left heel", began=ago(40)[:10])
        copy = listed | {"id": "copy", "recordedDate": ago(1)}
        for sent in ([listed | {"recordedDate": ago(1)}], [listed, copy], [copy]):
            assert statuses(*sent, ending) == ENDINGS[kind]

    def test_holds_when_earlier_evidence_gives_the_wound_another_id(self, kind):
        code, earlier = billed(TOE, 30), billed(TOE, 50)
        assert [w.id for w in healing(code, earlier).healing.wounds] == [key(earlier)]
        assert statuses(code, earlier, decide(kind, 5, [code])) == ENDINGS[kind]

    def test_holds_after_a_merge(self, kind):
        code = billed(TOE, 30)
        survivor = patient("p2", link=[{"other": {"reference": "Patient/p1"}, "type": "replaces"}])
        theirs = billed(TOE, 45, patient="p2")
        assert statuses(code, decide(kind, 5, [code]), survivor, theirs) == ENDINGS[kind]

    def test_ends_no_other_wound(self, kind):
        toe, heel = billed(TOE, 30), billed(HEEL, 20)
        assert statuses(toe, heel, decide(kind, 5, [toe])) == [*ENDINGS[kind], "open"]

    @pytest.mark.parametrize(
        "news",
        [
            [billed(HEEL, 4)],
            [billed("L97.511", 4)],
            [billed("L97.524", 4)],
            [condition(TOE, 4, category=BILLED)],
            [condition(TOE, 4, category=LISTED)],
            [
                visit("EMER", 4.5, 4, id="ed"),
                billed(TOE, 4.5, encounter={"reference": "Encounter/ed"}),
            ],
        ],
        ids=["another part", "other foot", "deeper", "new onset", "new entry", "emergency visit"],
    )
    def test_never_silences_a_new_wound(self, kind, news):
        code = billed(TOE, 30)
        record = [code, decide(kind, 5, [code]), *news]
        assert (statuses(*record), alerts(*record)) == ([*ENDINGS[kind], "open"], ["new_ulcer"])

    def test_does_not_cover_the_same_code_after_a_silence(self, kind):
        codes = [billed(TOE, days) for days in (150, 143, 136)]
        assert alerts(*codes, decide(kind, 130, codes), billed(TOE, 1)) == ["new_ulcer"]

    @pytest.mark.parametrize("again", [{"onsetDateTime": ago(1)}, {"status": "recurrence"}])
    def test_does_not_cover_an_entry_that_is_reopened(self, kind, again):
        listed = ulcer(60, id="u", category=LISTED)
        first = entered(2, 50, [listed], site="left heel")
        reopened = ulcer(60, id="u", category=LISTED, recordedDate=ago(1), **again)
        record = [reopened, first, decide(kind, 30, [listed, first])]
        assert (statuses(*record), alerts(*record)) == ([*ENDINGS[kind], "open"], ["new_ulcer"])

    @pytest.mark.parametrize("days", [29.9, 25, 1])
    def test_gives_way_to_a_later_measurement(self, kind, days):
        listed = ulcer(60, category=LISTED)
        record = [listed, decide(kind, 30, [listed]), area(1, days, wound=listed["id"])]
        assert statuses(*record).count("open") == 1

    def test_never_silences_a_later_emergency(self, kind):
        code = billed(TOE, 30)
        record = [code, decide(kind, 5, [code]), billed("M86.172", 1)]
        assert found(*record) == [("limb_threat", "emergency", "left")]


def test_an_ending_whose_wound_is_gone_ends_no_other():
    ending = decide("healed", 5, [billed(TOE, 30)], site="left toe", began=ago(30)[:10])
    assessment = healing(billed(TOE, 12), ending)
    assert [wound.status for wound in assessment.healing.wounds] == ["open"]
    assert [item.resource for item in assessment.set_aside] == [key(ending)]


def test_what_never_was_an_ulcer_is_no_history_of_one():
    code = billed(TOE, 30)
    assert chart_of([*diabetic(), code, decide("never_an_ulcer", 5, [code])]).wounds == []


def test_a_visit_stays_with_its_wound_whatever_arrives():
    one, two = (ulcer(days, "left forefoot", category=LISTED) for days in (60, 30))
    record = [
        one,
        two,
        area(5, 59, wound=one["id"]),
        entered(2, 10, [two]),
        entered(3, 45, [two], issued=ago(9)),
    ]
    assert areas(*record) == [[5], [3, 2]]
    earlier = billed("E11.621", 70)
    assert areas(*record, earlier, entered(4, 1, [earlier, one])) == [[5, 4], [3, 2]]


def test_a_join_takes_in_what_either_wound_could_have_had():
    one, two = ulcer(60, "left heel", category=LISTED), ulcer(30, "left foot", category=LISTED)
    record = [one, two, area(4, 50), area(3, 20), area(2, 10, wound=two["id"])]
    assert areas(*record) == [[4], [2]]
    joined = decide("joined", 5, [two], [one])
    assert areas(*record, joined) == [[4, 3, 2]]
    tidied = two | {"clinicalStatus": {"text": "resolved"}, "abatementDateTime": ago(1)}
    assert statuses(*record[:1], tidied, *record[2:], joined) == ["open"]
    assert statuses(*record, joined, decide("healed", 1, [one, two])) == ["healed"]


def test_a_split_parts_visits_and_codes_and_a_later_word_undoes_an_earlier():
    code, other = billed(TOE, 40), billed(TOE, 21)
    sizes = [area(cm2, 40 - 7 * n, wound=code["id"]) for n, cm2 in enumerate((4, 1, 3.5, 0.8))]
    record = [code, other, *sizes]
    stay, leave = [code, *sizes[::2]], [sizes[1], other, sizes[3]]
    split = decide("split", 3, stay, leave, "left fifth toe", place="top.toe_5")
    assert areas(*record) == [[4, 1, 3.5, 0.8]]
    assert areas(*record, split) == [[4, 3.5], [1, 0.8]]
    assert healing(*record, split).healing.wounds[1].title == "left dorsal fifth toe"
    assert areas(*record, split, decide("joined", 2, stay, leave)) == [[4, 1, 3.5, 0.8]]
    assert areas(*record, split, decide("joined", 4, stay, leave)) == [[4, 3.5], [1, 0.8]]
    assert statuses(*record, split, decide("healed", 1, leave)) == ["open", "healed"]


def test_what_was_set_aside_goes_where_a_clinician_says():
    one, two = (ulcer(days, "left forefoot", category=LISTED) for days in (60, 30))
    size, (taken, read) = area(2, 10), photo(3, 8, id="snap")
    record, snap = [one, two, size, taken, read], {"resourceType": "Media", "id": "snap"}
    assert [item.key for item in healing(*record).healing.unassigned] == [key(size), key(snap)]
    record += [decide("assigned", 2, [two], [size, snap]), decide("of_no_wound", 1, [], [size])]
    assessment = healing(*record)
    assert areas(*record) == [[], [3]]
    assert not assessment.set_aside and not assessment.healing.unassigned


def added(days, site, place, *others):
    entry = ulcer(days, site, recordedDate=ago(0))
    return [entry, decide("added", 0, [entry], others, site, place=place)]


def test_an_added_wound_is_its_own_but_takes_in_the_ehrs_entry_for_it():
    known = billed(TOE, 5)
    first = added(9, "left first metatarsal head", "sole.metatarsal_1", known)
    fifth = added(9, "left fifth metatarsal head", "sole.metatarsal_5", known)
    assert len(statuses(known, *first, *fifth)) == 3
    assert statuses(*first, ulcer(0, "left foot", category=LISTED)) == ["open"]


def test_a_wound_that_the_team_is_treating_pages_only_for_an_emergency():
    record = added(9, "left heel", "sole.heel")
    assert alerts(*record) == ["new_ulcer"]
    record.append(decide("attended", 0, record[:1]))
    assert alerts(*record) == []
    assert alerts(*record, billed("L97.511", 0)) == ["new_ulcer"]
    assert found(*record, fever()) == [("limb_threat", "emergency", "left")]


@pytest.mark.parametrize("seed", range(40))
def test_the_chart_is_the_same_in_any_order_and_no_size_is_lost_or_doubled(seed):
    chance = random.Random(seed)
    sites = ["left heel", "left forefoot", "left foot", "right great toe"]
    makers = [
        lambda days: billed(chance.choice([TOE, HEEL, "E11.621", "L97.524"]), days),
        lambda days: ulcer(days, chance.choice(sites), category=LISTED),
        lambda days: area(chance.uniform(1, 9), days, site=chance.choice([*sites, None])),
        lambda days: observation("probe_to_bone", "positive", days=days, site=sites[0]),
    ]
    evidence = [chance.choice(makers)(chance.randrange(250)) for _ in range(14)]
    evidence += [entered(2, chance.randrange(250), chance.sample(evidence, 2)) for _ in range(3)]
    kinds = [*ENDINGS, "joined", "joined", "split", "split", "assigned", "added", "attended"]
    decisions = []
    for kind in chance.choices(kinds, k=6):
        named = chance.sample(evidence, 5)
        decisions.append(decide(kind, chance.randrange(200), named[:3], named[3:]))
    record = [*diabetic(), *evidence, *decisions]

    expected = [assess(model, record) for model in (HEALING, SURVIVAL)]
    for _ in range(3):
        chance.shuffle(record)
        assert [assess(model, record) for model in (HEALING, SURVIVAL)] == expected
    chart = chart_of(record)
    wounds = [*chart.wounds, *chart.wound_history.rejected]
    assert len({wound.id for wound in wounds}) == len(wounds)
    held = [value.resource for wound in wounds for value in wound.series("wound_area")]
    unused = [name for name, _ in chart.set_aside if name not in map(key, decisions)]
    assert sorted(held + unused) == sorted(value.resource for value in chart.series("wound_area"))
