"""For any order of signs, actions, merges and clock moves, no emergency goes unheard."""

import random
from contextlib import suppress
from dataclasses import dataclass

import pytest

from footwatch_care.alerts.actions import ACTIONS
from footwatch_care.alerts.alert import NotAllowed
from tests.care.clinic import Clinic
from tests.care.desk import DAY, HOUR, MINUTE
from tests.fhir import NOW, condition, diabetic, observation, patient, ulcer

PATIENTS, SIDES = ("a", "b"), ("left", "right")
DIAGNOSES = {"gangrene": "I96", "bone infection": "M86.9", "acute limb ischaemia": "I74.3"}


@dataclass(frozen=True)
class Unseen:
    """A sign that nobody has acted on, and how many notices had gone before it."""

    patient: str
    side: str
    words: str
    notices_before: int


class Life:
    """It knows what a person could know: the record, the worklist, and what was sent."""

    def __init__(self, care, receiver, seed):
        care.now = NOW.timestamp()
        self.care, self.receiver, self.clinic = care, receiver, Clinic(care)
        self.random = random.Random(seed)
        self.owner = {id: id for id in PATIENTS}
        self.unseen, self.coded, self.histories = set(), set(), {}
        feet = [ulcer(5, f"{side} heel", patient=id) for id in PATIENTS for side in SIDES]
        self.clinic.chart(*diabetic("a"), *diabetic("b"), *feet)

    def worklist(self, id, side):
        whose = f"ehr|Patient/{self.owner[id]}"
        listed = (alert for alert in self.care.alerts() if alert.active and alert.emergency)
        return [alert for alert in listed if (alert.patient, alert.finding.foot) == (whose, side)]

    def expect(self, id, side, words):
        self.unseen.add(Unseen(id, side, words, len(self.receiver.received)))

    # What can happen

    def diagnose(self):
        id, side, words = map(self.random.choice, (PATIENTS, SIDES, list(DIAGNOSES)))
        records = (other for other in PATIENTS if self.owner[other] == self.owner[id])
        if not any((other, side, words) in self.coded for other in records):
            self.expect(id, side, words)
        self.coded.add((id, side, words))
        coded = condition(DIAGNOSES[words], site=f"{side} foot", patient=id)
        self.clinic.chart(coded | {"onsetDateTime": self.clinic.now.isoformat()})

    def fever(self):
        id, self.care.now = self.random.choice(PATIENTS), self.care.now + 1
        for side in SIDES:
            if not any("fever" in alert.finding.summary for alert in self.worklist(id, side)):
                self.expect(id, side, "fever")
        reading = observation("8310-5", 39.4, "Cel", patient=id)
        self.clinic.chart(reading | {"effectiveDateTime": self.clinic.now.isoformat()})

    def act(self):
        if not (alerts := [a for a in self.care.alerts() if a.ended in (None, "lapsed")]):
            return
        alert, action = self.random.choice(alerts), self.random.choice(ACTIONS)
        with suppress(NotAllowed):
            self.care.act(action, alert=alert, note="Seen", reason="Other", days=1)
            if action != "reopen":
                foot = alert.patient.removeprefix("ehr|Patient/"), alert.finding.foot
                self.unseen = {s for s in self.unseen if (self.owner[s.patient], s.side) != foot}

    def merge(self):
        if len(set(self.owner.values())) == 2:
            retired, survivor = self.random.sample(PATIENTS, 2)
            self.owner[retired] = survivor
            link = {"type": "replaced-by", "other": {"reference": f"Patient/{survivor}"}}
            order = self.random.choice([list, reversed])
            self.clinic.chart(patient(retired, link=[link]), order=order)

    def wait(self):
        self.clinic.wait(self.random.choice([MINUTE, HOUR, DAY, 4 * DAY, 20 * DAY]))

    def set_the_clock_wrong_and_put_it_right(self):
        self.clinic.wait(seconds := self.random.choice([HOUR, DAY, 200 * DAY]))
        self.clinic.wait(-seconds)

    # What must hold

    def check_that_each_unseen_sign_is_listed_and_was_sent(self):
        notices = self.receiver.notices()
        for sign in self.unseen:
            assert "open" in [alert.state for alert in self.worklist(sign.patient, sign.side)], sign
            since = notices[sign.notices_before :]
            told = {notice["id"] for notice in since if notice["event"] in ("raised", "worsened")}
            steps = (step for id in told for step in self.histories[id])
            assert any(sign.words in step.note.lower() for step in steps), sign

    def check_repeats_and_histories(self):
        for alert in self.care.alerts():
            if alert.status == "open" and alert.emergency:
                assert alert.check_at <= self.care.now + 15 * MINUTE
            before, history = self.histories.get(alert.id, []), self.care.history(alert)
            assert history[: len(before)] == before
            self.histories[alert.id] = history


WEIGHTS = {
    Life.diagnose: 4,
    Life.fever: 3,
    Life.act: 9,
    Life.merge: 1,
    Life.wait: 3,
    Life.set_the_clock_wrong_and_put_it_right: 1,
}


@pytest.mark.parametrize("seed", range(16))
def test_an_emergency_that_nobody_has_seen_is_on_the_worklist_and_was_sent(care, receiver, seed):
    life = Life(care, receiver, seed)
    for happen in life.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=35):
        happen(life)
        life.check_repeats_and_histories()
        life.check_that_each_unseen_sign_is_listed_and_was_sent()
