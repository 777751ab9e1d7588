"""`look-back` on records whose dates are shifted, mistyped or only onsets."""

import json

import pytest
from typer.testing import CliRunner

from footwatch_cli.main import app
from tests.fhir import ago, bundle, condition, diabetic, observation, patient, ulcer


@pytest.fixture
def look_back(tmp_path):
    def run(resources, *options):
        (export := tmp_path / "export.json").write_text(json.dumps(bundle(resources)))
        command = ["look-back", str(export), "--data", str(tmp_path), *options]
        return CliRunner().invoke(app, command)

    return run


def ten_weeks(id, last):
    """A patient whose record spans 70 days, with an ulcer ten days before its end."""
    return [
        patient(id),
        condition("44054006", patient=id, recordedDate=ago(last + 69)),
        ulcer(None, patient=id, recordedDate=ago(last + 10)),
        observation("4548-4", 8, "%", last, patient=id),
    ]


def test_in_a_shifted_record_each_patient_is_followed_over_their_own_span(look_back):
    record = [*ten_weeks("a", -40_000), *ten_weeks("b", -60_000)]
    report = json.loads(look_back(record, "--json").stdout)
    assert (report["shifted"], report["since"], report["patient_weeks"]) == (True, None, 20)
    assert report["alerts"]["new_ulcer"] == {"raised": 2, "per_100_patient_weeks": 10}
    assert "their own first contact" in look_back(record).stdout
    assert "leave out --since" in look_back(record, "--since", "2020-01-01").stderr


def test_mistyped_dates_do_not_make_a_record_shifted(look_back):
    record = [*ten_weeks("a", 0), *ten_weeks("b", 0)]
    mistyped = [observation("4548-4", 8, "%", -40_000 - n, patient="a") for n in range(9)]
    only_future = [patient("c"), observation("4548-4", 5, "%", -40_000, patient="c")]
    report = json.loads(look_back([*record, *mistyped, *only_future], "--json").stdout)
    assert report == json.loads(look_back(record, "--json").stdout)
    assert (report["shifted"], report["patient_weeks"]) == (False, 20)


@pytest.mark.parametrize("more", [[], [observation("4548-4", 8, "%", 200)]])
def test_a_diagnosis_with_only_an_onset_counts(look_back, more):
    report = json.loads(look_back([*diabetic(), ulcer(30), *more], "--json").stdout)
    assert report["alerts"]["new_ulcer"]["raised"] == 1
    assert report["until"] == ago(30)[:10]
