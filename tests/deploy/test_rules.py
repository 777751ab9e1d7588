"""promtool runs each rule on series that must fire it, and on series that must not."""

import json
import re
import subprocess

import pytest
import yaml

from tests.deploy.tools import CHART, ROOT, program

RULES = CHART / "files/rules.yaml"
ALERTS = [r["alert"] for g in yaml.safe_load(RULES.read_text())["groups"] for r in g["rules"]]
DAY = 86_400
CHARTS = 'footwatch_charts_assessed_total{service="risk"}'
HBA1C = 'footwatch_inputs_present_total{service="risk",input="hba1c"}'
BUCKET = 'footwatch_event_to_alert_seconds_bucket{stage="delivered",le="%s"}'

# alert: (the time to look, series that stay the same, {series: (when all is well, when it is not)})
CASES = {
    "FootwatchServiceDown": (
        "20m",
        {},
        {'footwatch_dead_letters{service="risk"}': ("0x20", "0x5 stale")},
    ),
    "FootwatchNotScraped": ("10m", {}, {'up{job="footwatch"}': ("1x10", "0x10")}),
    "FootwatchCanaryStalled": (
        "10m",
        {'footwatch_canary_timestamp_seconds{service="risk"}': "0+60x10"},
        {'footwatch_canary_timestamp_seconds{service="survival"}': ("0+60x10", "0+60x5 300x4")},
    ),
    "FootwatchAlertsUndelivered": ("10m", {}, {"footwatch_undelivered": ("1 1 0x8", "1x10")}),
    "FootwatchAlertsSlow": (
        "20m",
        {BUCKET % 300: "0+1x20", BUCKET % "+Inf": "0+1x20"},
        {BUCKET % 60: ("0+1x20", "0x20")},
    ),
    "FootwatchWorkerFailing": (
        "10m",
        {},
        {'footwatch_worker_faults_total{worker="risk.assess"}': ("0 3x9", "0+12x10")},
    ),
    "FootwatchConsumerLag": (
        "15m",
        {'footwatch_consumer_lag{topic="fhir.backfill"}': "900000x15"},
        {'footwatch_consumer_lag{topic="fhir.events"}': ("60x15", "2000x15")},
    ),
    "FootwatchRereadingStalled": (
        "50m",
        {},
        {"footwatch_rereading_events_left": ("9000-100x50", "9000x50")},
    ),
    "FootwatchDeadLetters": ("10m", {}, {"footwatch_dead_letters": ("0x10", "1x10")}),
    "FootwatchDeadLetterFlood": ("15m", {}, {"footwatch_dead_letters": ("500x15", "0+20x15")}),
    "FootwatchEventsRefused": (
        "30m",
        {'footwatch_events_received_total{outcome="accepted"}': "0+100x30"},
        {'footwatch_events_received_total{outcome="refused"}': ("0+1x30", "0+20x30")},
    ),
    "FootwatchOtherServer": (
        "10m",
        {'footwatch_events_received_total{outcome="accepted"}': "0+100x10"},
        {'footwatch_events_received_total{outcome="other_server"}': ("0x10", "0x5 1x4")},
    ),
    "FootwatchSourceSilent": (
        "7h",
        {},
        {"footwatch_source_last_event_timestamp_seconds": ("0+60x420", "0x420")},
    ),
    "FootwatchGrpcErrors": (
        "20m",
        {'footwatch_grpc_calls_total{method="m",code="NOT_FOUND"}': "0+5x20"},
        {'footwatch_grpc_calls_total{method="m",code="INTERNAL"}': ("3x20", "0+1x20")},
    ),
    "FootwatchCertificateExpiring": (
        "1m",
        {},
        {"footwatch_certificate_expiry_timestamp_seconds": (f"{30 * DAY}x1", f"{7 * DAY}x1")},
    ),
    "FootwatchModelVersionsDiffer": (
        "40m",
        {'footwatch_model_info{version="a"}': "1x40"},
        {'footwatch_model_info{version="b"}': ("0x40", "1x40")},
    ),
    # These have a sample an hour. In the third day, the input goes and the score doubles.
    "FootwatchInputMissing": ("3d", {CHARTS: "0+10x72"}, {HBA1C: ("0+8x72", "0+8x45")}),
    "FootwatchScoreDrift": (
        "3d",
        {"footwatch_scores_given_total": "0+10x72"},
        {"footwatch_scores_summed_total": ("0+1x72", "0+1x48 50+2x23")},
    ),
}


@pytest.mark.deploy
@pytest.mark.parametrize("alert", ALERTS)
def test_a_rule_fires_when_it_should_and_only_then(alert, tmp_path):
    at, steady, varied = CASES[alert]
    step = "1h" if at.endswith("d") else "1m"

    def case(firing):
        series = steady | {name: values[firing] for name, values in varied.items()}
        count = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
        return {
            "interval": step,
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {"expr": count, "eval_time": at, "exp_samples": [{"labels": "{}", "value": firing}]}
            ],
        }

    tests = {"rule_files": [str(RULES)], "evaluation_interval": step, "tests": [case(0), case(1)]}
    (tmp_path / "tests.yaml").write_text(json.dumps(tests))
    command = [program("promtool"), "test", "rules", tmp_path / "tests.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_rule_has_its_entry_in_the_runbook():
    entries = re.findall(r"^## (Footwatch\w+)$", (ROOT / "docs/runbook.md").read_text(), re.M)
    assert sorted(entries) == sorted(ALERTS)
