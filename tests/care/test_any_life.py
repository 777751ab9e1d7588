"""For any order of signs, actions, merges and clock moves, no emergency goes unheard."""

import itertools
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from footwatch_care.alerts.actions import ACTIONS
from footwatch_care.alerts.alert import NotAllowed
from footwatch_care.store.alerts import alert_from
from footwatch_care.store.tables import alerts
from footwatch_care.store.worklist import active_alerts
from tests.care.clinic import Clinic
from tests.care.desk import DAY, HOUR, MINUTE
from tests.fhir import NOW, condition, diabetic, observation, patient, ulcer

SIDES = ("left", "right")
DIAGNOSES = {"gangrene": "I96", "bone infection": "M86.9", "acute limb ischaemia": "I74.3"}
_runs = itertools.count()


@dataclass(frozen=True)
class Unseen:
    """A sign that nobody has acted on, and how many notices had gone before it."""

    patient: str
    side: str
    words: str
    notices_before: int


def life_of(care, receiver):
    class Life(RuleBasedStateMachine):
        """It knows what a person could know: the record, what was clicked, and what was sent."""

        def __init__(self):
            super().__init__()
            with care.care.database.write() as connection:
                connection.execute(alerts.delete())
            care.now, run = NOW.timestamp(), next(_runs)
            self.clinic, self.ids = Clinic(care), [f"a{run}", f"b{run}"]
            self.owner = {id: id for id in self.ids}
            self.unseen, self.coded, self.histories = set(), set(), {}
            self.latest = self.clinic.now
            feet = [ulcer(5, f"{side} heel", patient=id) for id in self.ids for side in SIDES]
            self.clinic.chart(*diabetic(self.ids[0]), *diabetic(self.ids[1]), *feet)

        def worklist(self):
            with care.care.database.read() as connection:
                return list(map(alert_from, connection.execute(active_alerts())))

        def about(self, sign, alert):
            whose = f"ehr|Patient/{self.owner[sign.patient]}"
            return (alert.patient, alert.finding.foot) == (whose, sign.side)

        def expect(self, id, side, words):
            self.unseen.add(Unseen(id, side, words, len(receiver.received)))

        @rule(
            who=st.sampled_from([0, 1]),
            side=st.sampled_from(SIDES),
            words=st.sampled_from(sorted(DIAGNOSES)),
        )
        def diagnose(self, who, side, words):
            id = self.ids[who]
            if not any(
                self.owner[o] == self.owner[id] and (o, side, words) in self.coded for o in self.ids
            ):
                self.expect(id, side, words)
            self.coded.add((id, side, words))
            coded = condition(DIAGNOSES[words], site=f"{side} foot", patient=id)
            self.clinic.chart(coded | {"onsetDateTime": self.clinic.now.isoformat()})

        @rule(who=st.sampled_from([0, 1]))
        def fever(self, who):
            id, care.now = self.ids[who], care.now + 1
            # A reading from before the newest is history, and no new measurement.
            fresh = self.clinic.now > self.latest
            self.latest = max(self.latest, self.clinic.now)
            for side in SIDES if fresh else ():
                here = [a for a in self.worklist() if self.about(Unseen(id, side, "", 0), a)]
                if not any("fever" in alert.finding.summary for alert in here):
                    self.expect(id, side, "fever")
            reading = observation("8310-5", 39.4, "Cel", patient=id)
            self.clinic.chart(reading | {"effectiveDateTime": self.clinic.now.isoformat()})

        @rule(which=st.integers(0, 5), action=st.sampled_from(ACTIONS))
        def act(self, which, action):
            if every := care.alerts():
                alert = every[which % len(every)]
                with suppress(NotAllowed):
                    care.act(action, alert=alert, note="Seen", reason="Other", days=1)
                    if action != "reopen":
                        self.unseen = {s for s in self.unseen if not self.about(s, alert)}

        @rule(old=st.sampled_from([0, 1]), order=st.sampled_from([list, reversed]))
        def merge(self, old, order):
            if len(set(self.owner.values())) == 2:
                retired, survivor = self.ids[old], self.ids[1 - old]
                self.owner[retired] = survivor
                link = {"type": "replaced-by", "other": {"reference": f"Patient/{survivor}"}}
                self.clinic.chart(patient(retired, link=[link]), order=order)

        @rule(seconds=st.sampled_from([MINUTE, HOUR, DAY, 4 * DAY, 20 * DAY]))
        def wait(self, seconds):
            self.clinic.wait(seconds)

        @rule(seconds=st.sampled_from([HOUR, DAY, 200 * DAY]))
        def set_the_clock_wrong_and_put_it_right(self, seconds):
            self.clinic.wait(seconds)
            self.clinic.wait(-seconds)

        @invariant()
        def every_unseen_sign_is_on_the_worklist_and_was_sent(self):
            listed, notices = self.worklist(), receiver.notices()
            for sign in self.unseen:
                here = [
                    a for a in listed if a.emergency and a.state == "open" and self.about(sign, a)
                ]
                assert here, sign
                told = {
                    notice["id"]
                    for notice in notices[sign.notices_before :]
                    if notice["event"] in ("raised", "worsened")
                }
                steps = (step for a in care.alerts() if a.id in told for step in care.history(a))
                assert any(sign.words in step.note.lower() for step in steps), sign

        @invariant()
        def an_open_emergency_repeats_within_a_quarter_of_an_hour(self):
            for alert in self.worklist():
                if alert.emergency and alert.state == "open":
                    assert alert.check_at <= care.now + timedelta(minutes=15).total_seconds()

        @invariant()
        def a_history_is_only_added_to(self):
            for alert in care.alerts():
                before, now = self.histories.get(alert.id, []), care.history(alert)
                assert now[: len(before)] == before
                self.histories[alert.id] = now

    return Life


def test_an_emergency_that_nobody_has_seen_is_on_the_worklist_and_was_sent(care, receiver):
    steps = settings(max_examples=25, stateful_step_count=16, phases=[Phase.generate])
    run_state_machine_as_test(life_of(care, receiver), settings=steps)
