"""The wound forms, from what is typed to what the models make of it, with no server."""

import math
import time
import uuid
from collections import defaultdict
from datetime import timedelta

import pytest
from starlette.datastructures import ImmutableMultiDict

from footwatch.chart.places import PLACES
from footwatch.site import Site
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.ready_lists import memberships
from footwatch_care.store.entries import Entry, Version
from footwatch_care.web import foot_map, wording
from footwatch_care.web.entries import Draft, Query
from footwatch_care.web.entries.form import EntryForm
from footwatch_care.web.visit_wording import visit_lines
from footwatch_care.web.wounds import endings, marks, new_wound, sorting, visits
from footwatch_healing.model import HealingModel
from footwatch_risk.model import RiskModel
from tests.care.clinic import Clinic
from tests.care.desk import DAY, HOUR
from tests.evidence.records import LISTED, SURVIVAL, billed, fever
from tests.fhir import NOW, area, assess, chart_of, condition, diabetic, observation, ulcer

KINDS = {
    kind.name: kind
    for kind in (new_wound.KIND, visits.KIND, *endings.KINDS, *sorting.KINDS, *marks.KINDS)
}
MODELS = (HealingModel(Site()), SURVIVAL, RiskModel(Site()))
ADDED = {"onset": "2020-01-01", "team": "treating"}


def day(days):
    return str((NOW - timedelta(days)).date())


class Record:
    """One patient's resources from the EHR, and the entries made about them."""

    def __init__(self, *resources):
        self.sent, self.entries = [*diabetic(), *resources], {}

    @property
    def resources(self):
        return self.sent + [r for entry in self.entries.values() for r in entry.latest.resources]

    def assessed(self, model=MODELS[0]):
        return assess(model, self.resources)

    @property
    def wounds(self):
        return self.assessed().healing.wounds

    @property
    def findings(self):
        return [finding for model in MODELS for finding in self.assessed(model).findings]

    def form(self, kind, subject="", entry=None, **typed):
        parts = defaultdict(Assessment, {model.name: self.assessed(model) for model in MODELS})
        today, entries = NOW.date(), list(self.entries.values())
        id = entry or uuid.uuid4().hex
        draft = Draft(id, "ehr|Patient/p1", subject, today, time.time(), today, parts, entries)
        form = EntryForm(KINDS[kind], draft)
        lists = {name: [v] if isinstance(v, str) else v for name, v in typed.items()}
        form.read(ImmutableMultiDict([(name, v) for name in lists for v in lists[name]]))
        form.fill_defaults()
        form.check()
        return form

    def enter(self, kind, subject="", **typed):
        form = self.form(kind, subject, **typed)
        assert [p for p in form.problems if not isinstance(p, Query)] == []
        version = Version(
            entry=form.draft.id,
            number=1,
            patient="",
            kind=kind,
            title="",
            subject=form.draft.subject,
            about="",
            action="entered",
            user="Nia",
            at=0,
            typed=form.typed,
            lines=form.lines,
            resources=list(form.kind.resources(form.draft)),
        )
        self.entries[version.entry] = Entry([version])
        return version.entry


def heel(days=30):
    return Record(ulcer(days, id="u", category=LISTED))


@pytest.mark.parametrize("place", PLACES)
def test_the_ehr_would_read_each_place_of_the_map_as_it_is_meant(place):
    record = Record()
    record.enter("wound", place=f"right {place}", **ADDED)
    (wound,) = record.wounds
    assert (wound.title, wound.place) == (f"right {PLACES[place]}", place)
    (unaided,) = Record(record.resources[2]).wounds
    assert unaided.foot == "right"
    assert unaided.place == foot_map.part_of(place) or wound.stump


def test_a_new_wound_gives_the_audit_its_dates_and_pages_only_if_it_must():
    def kinds(**typed):
        record = Record()
        record.enter("wound", onset=day(9), presented=day(4), **{"place": "left sole.heel"} | typed)
        (diagnosis,) = chart_of(record.resources).wounds[0].diagnoses
        assert (str(diagnosis.onset.date()), str(diagnosis.first_presented.date())) == (
            day(9),
            day(4),
        )
        return [finding.kind for finding in record.findings if finding.urgency != "routine"]

    assert kinds(team="treating") == kinds(team="treating", place="left stump") == []
    assert kinds(team="refer") == ["new_ulcer"]
    assert kinds(team="refer", place="left stump") == ["active_foot_problem"]
    assert kinds(team="treating", probe_to_bone="positive") == ["limb_threat"]


def test_a_visit_is_graded_and_shown_for_its_own_wound_alone():
    record = Record(*(ulcer(n, "left forefoot", id=f"u{n}", category=LISTED) for n in (30, 20)))
    record.enter(
        "wound-visit",
        "Condition/u20",
        wound_length="2",
        wound_width="1,5",
        wound_depth="0.4",
        slough="70",
        granulation="30",
        wound_structure="tendon",
        probe_to_bone="positive",
        wound_exudate="large",
        signs=["warm", "pus"],
        grade="3",
        wound_debridement="sharp",
        wound_offloading="fixed_knee_high",
    )
    other, seen = record.wounds
    assert not other.visits and seen.visits[0].debrided
    assert dict(visit_lines(seen.visits[0])) == {
        "Size": "2 × 1.5 cm, 2.4 cm²",
        "Depth": "0.4 cm, to tendon, probe to bone positive",
        "Tissue": "70% slough, 30% granulation",
        "Exudate": "large",
        "Infection": "grade 3, moderate, pus",
        "Around the wound": "warmth",
        "Debridement": "sharp",
        "Offloading": "cast, or fixed knee-high device",
    }
    grades = record.assessed(SURVIVAL).survival.wounds
    assert [(grade.infection_grade, grade.wagner) for grade in grades] == [(0, 0), (3, 2)]


@pytest.mark.parametrize(
    ("kind", "typed", "field"),
    [
        ("wound-visit", {"wound_length": "2"}, "wound_width"),
        ("wound-visit", {"wound_length": "0", "wound_width": "1"}, "wound_length"),
        ("wound-visit", {"wound_length": "25", "wound_width": "1"}, "wound_length"),
        ("wound-visit", {"slough": "60", "necrosis": "60"}, "necrosis"),
        ("wound-visit", {"signs": ["pus", "none"]}, "signs"),
        ("wound-visit", {"signs": ["pus", "warm"], "grade": "1"}, "grade"),
        ("wound-visit", {"date": day(40), "grade": "1"}, "date"),
        ("wound-healed", {"date": day(40)}, "date"),
        ("wound-healed", {"date": day(12)}, "date"),
        ("wound-healed", {"seen": "another state"}, "seen"),
        ("wound-amputated", {"level": "toe"}, "toes"),
        ("wound-amputated", {"level": "toe", "toes": ["1"]}, "level"),
        ("wound-amputated", {"level": "below_knee", "foot": "right"}, "foot"),
        ("wound-split", {"moved": ["Condition/u", "Observation/a"]}, "moved"),
        ("wound-join", {"other": "Condition/right"}, "other"),
        ("wound", {"place": "left sole.heel", "onset": day(1), "team": "refer"}, "place"),
    ],
)
def test_a_slip_is_stopped_at_its_field(kind, typed, field):
    record = heel()
    record.sent += [area(2, 10, id="a", wound="u"), ulcer(9, "right heel", id="right")]
    assert [p.field for p in record.form(kind, "Condition/u", **typed).problems] == [field]


def test_a_visit_to_a_wound_that_a_colleague_has_ended_is_refused():
    for kind, typed in (("wound-healed", {}), ("never-an-ulcer", {"note": "A callus"})):
        record = heel()
        record.enter(kind, "Condition/u", **typed)
        (problem,) = record.form("wound-visit", "Condition/u", grade="1").problems
        assert "This wound is now" in problem.message


@pytest.mark.parametrize(
    ("level", "lost", "standing"),
    [
        ("toe", "toes", ["toe_1", "metatarsal_2"]),
        ("ray", "toes", ["toe_3", "midfoot"]),
        ("transmetatarsal", "forefoot", ["midfoot"]),
        ("midfoot", "midfoot", ["heel"]),
        ("ankle", "foot", []),
        ("below_knee", "leg", []),
        ("above_knee", "leg", []),
    ],
)
def test_an_amputation_ends_its_wound_and_is_drawn(level, lost, standing):
    record = Record(billed("E11.621", 30, id="u"))
    record.enter("wound-amputated", "Condition/u", foot="left", level=level, toes=["2"])
    assert [wound.status for wound in record.wounds] == ["amputated"]
    parts = record.assessed().healing.amputations
    assert [(part.foot, part.level) for part in parts] == [("left", lost)]
    assert foot_map.is_lost(parts, "left", "toe_2") and not foot_map.is_lost(
        parts, "right", "toe_2"
    )
    assert not any(foot_map.is_lost(parts, "left", part) for part in standing)
    record.enter("wound", place="left stump", onset=day(0), team="treating")
    assert [wound.status for wound in record.wounds] == ["amputated", "open"]


@pytest.mark.parametrize(
    ("code", "lost"),
    [("Z89.511", ("right", "leg", [])), ("Z89.412", ("left", "toes", [1])), ("Z89.9", None)],
)
def test_a_past_amputation_is_drawn_from_its_code(code, lost):
    parts = Record(condition(code, 900)).assessed().healing.amputations
    assert [(p.foot, p.level, p.toes) for p in parts] == ([lost] if lost else [])


def test_a_correction_stays_about_what_the_entry_was_about():
    record = Record(*(ulcer(n, "left heel", id=f"u{n}", category=LISTED) for n in (30, 20, 10)))
    join = record.enter("wound-join", "Condition/u30", other="Condition/u20")
    record.enter("wound-join", "Condition/u30", entry=join, other="Condition/u20")
    assert [wound.id for wound in record.wounds] == ["Condition/u30", "Condition/u10"]
    record.enter("wound-join", "Condition/u30", entry=join, other="Condition/u10")
    assert [wound.id for wound in record.wounds] == ["Condition/u30", "Condition/u20"]
    never = record.enter("never-an-ulcer", "Condition/u20", note="A calus")
    record.enter("never-an-ulcer", "Condition/u20", entry=never, note="A callus")
    healed = record.enter("wound-healed", "Condition/u30")
    record.enter("wound-healed", "Condition/u30", entry=healed, date=day(2))
    assert [(wound.status, wound.ended) for wound in record.wounds] == [("healed", day(2))]


def test_a_wound_put_on_the_wrong_foot_takes_its_visits_and_its_emergency_with_it():
    record = Record()
    added = record.enter("wound", place="left sole.heel", **ADDED)
    record.enter("wound-visit", record.wounds[0].id, probe_to_bone="positive")
    record.enter("wound", entry=added, place="right sole.heel", **ADDED)
    assert [(w.title, len(w.visits)) for w in record.wounds] == [("right plantar heel", 1)]
    assert [f.foot for f in record.findings if f.kind == "limb_threat"] == ["right"]


def test_an_old_area_is_not_current_and_supports_no_forecast():
    for days, stale in ((28, False), (29, True), (72, True)):
        (wound,) = Record(ulcer(90, id="u"), area(3, days, wound="u")).wounds
        assert (wound.area_stale, wound.HasField("path")) == (stale, not stale)


def test_wounds_at_one_site_have_a_title_and_a_marker_each():
    wounds = Record(*(ulcer(9 * n, "left forefoot", category=LISTED) for n in range(8))).wounds
    assert len({wound.title for wound in wounds}) == 8
    assert len({marker.at for marker in foot_map.markers(wounds, [], "left", "sole")}) == 8


@pytest.mark.parametrize(("cm2", "text"), [(0.04, "0.04"), (0.004, "0.004"), (18.14, "18.1")])
def test_a_small_area_does_not_read_as_none(cm2, text):
    assert wording.area(cm2) == f"{text} cm²"


class TestMarks:
    @pytest.fixture
    def marked(self, care):
        """An emergency that has paged once, and that a clinician has marked as known."""
        # In whole seconds, or a notice's time may round to just past a clock that stands still.
        care.now, record = math.ceil(time.time()), heel()
        record.sent.append(billed("M86.172", 1))
        self.clinic = Clinic(care)
        self.clinic.chart(*record.resources)
        record.enter("known-problem", "limb_threat:left", note="Antibiotics")
        self.clinic.chart(*record.resources)
        assert care.statuses() == ["resolved"]
        return record

    def test_what_is_known_repeats_no_more(self, care, marked):
        self.clinic.chart(billed("M86.172", 0))
        self.clinic.wait(3 * HOUR)
        assert care.told() == ["raised", "closed"]

    @pytest.mark.parametrize("news", [fever(0), condition("I96", 0, site="left foot")])
    def test_a_new_sign_pages_and_its_going_closes_nothing(self, care, marked, news):
        self.clinic.chart(news)
        assert care.told()[-1] == "worsened"
        self.clinic.chart(news | {"status": "cancelled", "verificationStatus": {"text": "refuted"}})
        assert care.statuses() == ["open"]
        assert [alert.seen.latest_news for alert in care.alerts()] == [""]

    def test_withdrawing_the_mark_brings_the_alert_back(self, care, marked):
        self.clinic.chart(marked.resources[-1] | {"status": "entered-in-error"})
        assert (care.statuses(), care.told()[-1]) == (["open"], "reopened")

    def test_a_form_from_before_a_new_sign_is_refused(self):
        record = Record(condition("I96", 0, site="left foot"))
        (seen,) = record.form("known-problem", "limb_threat:left").typed["seen"]
        record.sent.append(fever())
        assert record.form("known-problem", "limb_threat:left", note="Dry", seen=seen).problems

    def test_a_cast_quiets_its_own_foot_and_outlasts_the_finding(self, care):
        def hot(side):
            signs = ("foot_warmth", "foot_swelling")
            return [observation(sign, "yes", site=f"{side} foot") for sign in signs]

        record = Record(condition("E11.42", 900))
        record.enter("in-cast", foot="left", date=day(200))
        (mark,) = record.assessed().healing.marks
        lists = {
            entry.list: entry.note for entry in memberships({"healing": record.assessed()}, {})
        }
        assert lists["meeting"] == "Charcot foot in a cast, left foot"
        record.sent += [*hot("left"), *hot("right")]
        care.finds(*(f for f in record.findings if f.kind == "suspected_charcot"), service="risk")
        care.wait(DAY)
        assert [alert.finding.foot for alert in care.alerts()] == ["right"]
        record.enter("mark-ended", mark.resource, note="In footwear")
        assert not record.assessed().healing.marks
        assert not any(finding.mark for finding in record.findings)


class TestMovingAWound:
    @pytest.fixture(autouse=True)
    def added(self):
        self.record = Record()
        self.entry = self.record.enter("wound", place="left sole.toe_1", **ADDED)
        self.id = self.record.wounds[0].id

    def move(self, place):
        self.record.enter("wound", entry=self.entry, place=place, **ADDED)
        return [(wound.site, wound.status) for wound in self.record.wounds]

    def problems(self, place):
        form = self.record.form("wound", entry=self.entry, place=place, **ADDED)
        return [(type(p).__name__, p.message) for p in form.problems if p.field == "place"]

    @pytest.mark.parametrize("site", ["left heel", "right heel", "right great toe"])
    @pytest.mark.parametrize("kind", ["wound-healed", "never-an-ulcer"])
    def test_it_stays_ended(self, kind, site):
        self.record.enter("wound-visit", self.id, date=day(50), wound_length="1", wound_width="1")
        self.record.enter(kind, self.id, note="A callus")
        place = site.replace(" heel", " sole.heel").replace("great toe", "sole.toe_1")
        assert self.problems(place) == []
        assert self.move(place) == [(site, "healed")] * (kind == "wound-healed")
        assert self.record.assessed().findings == []

    def test_an_amputation_that_would_not_fit_refuses_the_move(self):
        self.record.enter("wound-amputated", self.id, level="toe")
        assert [part.toes for part in self.record.assessed().healing.amputations] == [[1]]
        for place in ("right sole.toe_1", "left sole.heel"):
            assert "Withdraw the amputation" in dict(self.problems(place))["Problem"]
        assert self.move("left top.toe_1") == [("left great toe", "amputated")]

    def test_a_join_holds_on_one_foot_and_refuses_a_move_to_the_other(self):
        self.record.enter("wound", place="left sole.toe_2", **ADDED)
        (other,) = {wound.id for wound in self.record.wounds} - {self.id}
        self.record.enter("wound-join", self.id, other=other)
        assert "Withdraw the join" in dict(self.problems("right sole.toe_1"))["Problem"]
        assert len(self.move("left sole.heel")) == 1

    def test_what_was_split_off_stays_apart_and_where_it_was(self):
        for days in (9, 2):
            self.record.enter("wound-visit", self.id, date=day(days), wound_depth="0.2")
        self.record.enter("wound-split", self.id, moved=self.record.wounds[0].visits[1].resources)
        assert self.move("right sole.heel") == [("right heel", "open"), ("left great toe", "open")]
        assert [len(wound.visits) for wound in self.record.wounds] == [1, 1]

    def test_the_ehrs_own_code_stays_healed_at_the_old_place_after_a_query(self):
        self.record.sent.append(ulcer(0, "left great toe", onsetDateTime="2020-01-01"))
        self.record.enter("wound-healed", self.id)
        assert "health record" in dict(self.problems("right sole.heel"))["Query"]
        assert {status for _, status in self.move("right sole.heel")} == {"healed"}

    @pytest.mark.parametrize("place", ["right sole.heel", "left sole.heel"])
    def test_a_mark_on_its_own_signs_follows_it(self, place):
        self.record.enter("wound-visit", self.id, probe_to_bone="positive")
        self.record.enter("known-problem", "limb_threat:left", note="Antibiotics")
        assert self.problems(place) == []
        self.move(place)
        threats = [(f.foot, f.mark) for f in self.record.findings if f.kind == "limb_threat"]
        assert threats == [(place.split()[0], "known")]

    def test_a_mark_on_other_signs_stays_after_a_query(self):
        self.record.sent.append(condition("I96", 0, site="left foot"))
        self.record.enter("known-problem", "limb_threat:left", note="Dry")
        assert "the mark" in dict(self.problems("right sole.heel"))["Query"]
        self.move("right sole.heel")
        assert [mark.foot for mark in self.record.assessed().healing.marks] == ["left"]


@pytest.mark.parametrize("other", ["left heel", "right forefoot"])
@pytest.mark.parametrize("since", ["", "wound-healed", "wound-split"])
def test_a_visit_moves_to_another_wound_and_takes_nothing_else_along(other, since):
    def state():
        return {w.id: (w.status, [v.depth_cm for v in w.visits]) for w in record.wounds}

    record = heel()
    record.sent.append(ulcer(20, other, id="v", category=LISTED))
    typed = {"date": day(3), "wound_depth": "1", "probe_to_bone": "positive"}
    visit = record.enter("wound-visit", "Condition/u", **typed)
    if since:
        record.enter(since, "Condition/u", moved=record.wounds[0].visits[0].resources)
    record.enter("wound-visit", "Condition/u", entry=visit, wound="Condition/v", **typed)
    left = ("healed" if since == "wound-healed" else "open", [])
    assert state() == {"Condition/u": left, "Condition/v": ("open", [1])}
    assert [f.foot for f in record.findings if f.kind == "limb_threat"] == [other.split()[0]]
    record.enter("wound-visit", "Condition/v", entry=visit, **typed | {"wound_depth": "2"})
    assert state() == {"Condition/u": left, "Condition/v": ("open", [2])}
    back = record.form("wound-visit", "Condition/v", entry=visit, wound="Condition/u", grade="1")
    assert [p.field for p in back.problems] == ["wound"] * (since == "wound-healed")


def test_calm_skin_never_reads_as_a_closed_wound():
    def around(*signs):
        record = heel()
        for sign in signs:
            record.enter("wound-visit", "Condition/u", signs=sign)
        return dict(visit_lines(record.wounds[0].visits[0]))["Around the wound"]

    assert around("none") == around("pus") == "no redness, swelling, warmth or pain"
    assert around("none", "erythema") == around("erythema", "none") == "redness"
