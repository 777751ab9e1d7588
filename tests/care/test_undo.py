"""Undoing an action, acting once, and not overwriting a colleague."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from footwatch.findings import KINDS, kind_of
from footwatch_care.alerts.actions import ACTIONS, Action, apply
from footwatch_care.alerts.alert import Alert, Conflict, NotAllowed
from footwatch_care.store import tables
from footwatch_care.store.clinic import clinic_figures
from tests.care.desk import DAY, HOUR, MINUTE, bench, found
from tests.fhir import NOW


def act(care, action, user="nurse", **fields):
    """As a form does, which knows how long the history was."""
    care.act(action, user, **{"steps": len(care.history())} | fields)


@pytest.mark.parametrize("seed", range(20))
def test_an_undo_puts_back_what_was_there_and_never_quietens_an_emergency(seed):
    rng, now = random.Random(seed), 1e9
    alert = Alert.raised("ehr|Patient/1", "s", found(rng.choice(["limb_threat", "new_ulcer"])), now)
    undone = 0
    for _ in range(100):
        now += 1
        before, history = replace(alert), alert.new_steps
        name = rng.choice(ACTIONS[:-1])
        with suppress(NotAllowed):
            apply(Action(name, "a", "Seen", days=1, steps=len(history)), alert, history, now)
            if rng.random() < 0.5:
                continue
            with pytest.raises(Conflict):
                apply(Action("undo", "b"), alert, history, now)
            if alert.emergency and name == "reopen":
                with pytest.raises(Conflict, match="cannot silence"):
                    apply(Action("undo", "a"), alert, history, now)
                continue
            apply(Action("undo", "a"), alert, history, now)
            assert alert == (replace(before, check_at=now) if before.closed else before)
            assert [step.action for step in history[-2:]] == [name, "undo"]
            undone += 1
    assert undone


def test_an_emergency_repeats_again_once_its_acknowledgement_is_undone(care):
    care.finds(found("limb_threat"))
    act(care, "acknowledge")
    care.wait(MINUTE)
    act(care, "undo")
    care.wait(15 * MINUTE)
    assert (care.statuses(), care.told()) == (["open"], ["raised", "escalated"])


def test_an_undone_closure_is_reported_and_keeps_the_deadline(care):
    care.finds(found("limb_threat"))
    act(care, "acknowledge")
    act(care, "dismiss", reason="Wrong alert")
    act(care, "undo")
    care.wait(HOUR - MINUTE)
    assert (care.statuses(), care.told()) == (["acknowledged"], ["raised", "closed", "reopened"])
    care.wait(MINUTE)
    assert care.told()[-1] == "overdue"
    with care.care.database.read() as connection:
        (kind,) = clinic_figures(connection, care.now, NOW.date()).kinds
    assert kind.dismissed_as_wrong == 0


@pytest.mark.parametrize(
    "then",
    [
        lambda care: act(care, "record", "colleague", note="Referred"),
        lambda care: care.finds(found("new_ulcer", severity=5)),
        lambda care: care.finds(),
        lambda care: care.wait(16 * MINUTE),
    ],
)
def test_nothing_that_came_later_can_be_undone(care, then):
    care.finds(found("new_ulcer"))
    act(care, "acknowledge")
    then(care)
    before = care.alerts(), care.history()
    with pytest.raises(Conflict):
        act(care, "undo", alert=before[0][0])
    assert (care.alerts(), care.history()) == before


def test_a_form_acts_once_and_a_stale_one_is_refused(tmp_path, database):
    with bench(tmp_path, **database) as care:
        care.finds(found("new_ulcer"))
        for steps, action in enumerate(["record", "snooze", "resolve", "undo"], 1):
            for _ in range(2):
                act(care, action, note="Seen", days=2, steps=steps)
        with pytest.raises(Conflict, match="nurse has acted"):
            act(care, "dismiss", "colleague", note="No", steps=1)
        taken = [step.action for step in care.history()]
        assert taken == ["raised", "record", "snooze", "resolve", "undo"]
        assert care.statuses() == ["snoozed"]
        with care.care.database.read() as connection:
            assert len(connection.execute(tables.audit.select()).all()) == 4


@pytest.mark.parametrize("kind", ["possible_foot_problem", "active_foot_problem"])
def test_a_routine_alert_of_an_urgent_kind_has_a_week_until_it_is_urgent(care, kind):
    care.finds(routine := found(kind, urgency="routine"))
    assert care.alerts()[0].due_at == care.now + 7 * DAY
    assert "within a week" in kind_of(routine).next_step
    care.finds(urgent := found(kind))
    assert (care.alerts()[0].due_at, kind_of(urgent)) == (care.now + DAY, KINDS[kind])
