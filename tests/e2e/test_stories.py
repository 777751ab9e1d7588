"""Invented patients, as hospitals record them, each with the alert that the guidelines ask for."""

import csv
import json
import os
import re
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from tests.parts.servers import eventually
from tests.stack import live

pytestmark = pytest.mark.datasets
TOLD_ON = date(2027, 1, 2)
ALLOWED = {
    "emergency": {"emergency"},
    "urgent": {"emergency", "urgent"},
    "routine": {"urgent", "routine"},
    "no_emergency": {"urgent", "routine", None},
    "nothing_urgent": {"routine", None},
}


@pytest.fixture(scope="module")
def cases():
    return Path(os.environ["FOOTWATCH_DATASETS"]).parent / "cases"


def wrong(cases, alerts):
    """The stories whose most urgent alert is not the one wanted. `alerts` name their patients."""
    with (cases / "expected.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) >= 89
    failed = {}
    for row in rows:
        name = Path(row["file"]).stem
        got = {a["urgency"] for a in alerts if re.split("[/|]", a["patient"])[-1] == name}
        top = next((u for u in ("emergency", "urgent", "routine") if u in got), None)
        if top not in ALLOWED[row["want"]]:
            failed[name] = top
    return failed


def test_each_story_gets_the_right_alert(cases):
    command = ["assess", str(cases / "stories"), "--as-of", str(TOLD_ON), "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "footwatch_cli", *command],
        capture_output=True,
        text=True,
        check=True,
    )
    reports = map(json.loads, done.stdout.splitlines())
    alerts = [alert | {"patient": r["patient"]} for r in reports for alert in r["alerts"]]
    assert wrong(cases, alerts) == {}


def told_yesterday(text):
    """Moves every date, so that the story's last day is over and its fever is still recent."""
    shift = datetime.now(UTC).date().toordinal() - 1 - TOLD_ON.toordinal()

    def moved(match):
        day = date.fromordinal(date.fromisoformat(match[0]).toordinal() + shift)
        return day.isoformat() if "-" in match[0] else f"{day:%Y%m%d}"

    return re.sub(r"20[12]\d-\d\d-\d\d|(?<=\|)20[12]\d[01]\d[0-3]\d", moved, text)


def test_each_story_gets_the_right_alert_through_the_gateway(cases, tmp_path):
    with live(tmp_path) as client:
        for story in sorted((cases / "stories").iterdir()):
            route = "/hl7v2" if story.suffix == ".hl7" else "/fhir"
            client.ehr.post(route, content=told_yesterday(story.read_text())).raise_for_status()
        failed = {}

        def all_right():
            failed["stories"] = wrong(cases, client.alerts())
            return not failed["stories"]

        try:
            eventually(all_right)
        finally:
            assert failed["stories"] == {}
