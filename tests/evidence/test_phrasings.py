"""The many ways to write one thing, from the sentence to the alert."""

from pathlib import Path

import pytest

from tests.evidence.records import found, report

LINES = (Path(__file__).parent / "phrasings.txt").read_text().splitlines()[1:]


@pytest.mark.parametrize("line", LINES, ids=range(2, len(LINES) + 2))
def test_a_note_raises_the_right_alert(line):
    given, wanted = line.replace("\\n", "\n").rsplit(" => ", 1)
    title, _, text = given.rpartition(" || ")
    raised = {urgency for _, urgency, _ in found(report(text, 0, title or "Note"))}
    assert next((u for u in ("emergency", "urgent") if u in raised), "none") == wanted, given
