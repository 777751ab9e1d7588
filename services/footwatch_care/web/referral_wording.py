"""What a referral calls each test, how it writes a value, and which findings it gives."""

from collections import Counter
from collections.abc import Sequence

from footwatch.findings import URGENCIES
from footwatch.v1.common_pb2 import Finding, Input
from footwatch.v1.survival_pb2 import Observed
from footwatch_care.alerts.alert import Alert
from footwatch_care.store.patient_page import PatientPage
from footwatch_care.web import wording

FOOT_TESTS = {
    "pedal_pulse": "Foot pulses",
    "abi": "Ankle-brachial index",
    "tbi": "Toe-brachial index",
    "ankle_pressure": "Ankle pressure",
    "toe_pressure": "Toe pressure",
    "tcpo2": "TcPO2",
    "monofilament": "Sensation (monofilament)",
}
WOUND_MEASURES = {
    "wound_length": "Length",
    "wound_width": "Width",
    "wound_area": "Area",
    "wound_depth": "Depth",
    "wound_structure": "Deepest tissue",
    "probe_to_bone": "Probe to bone",
}
VITAL_SIGNS = {
    "temperature": "Temperature",
    "heart_rate": "Heart rate",
    "systolic": "Systolic pressure",
    "respiratory_rate": "Breathing rate",
    "news2": "NEWS2",
    "smoking": "Smoking",
}
RESULTS = {
    "creatinine": "Creatinine",
    "egfr": "eGFR",
    "hba1c": "HbA1c",
    "crp": "CRP",
    "white_cells": "White cells",
    "haemoglobin": "Haemoglobin",
}
# The unit that most laboratories outside the United States use, as (offset, factor, unit).
_SI = {
    "creatinine": (0.0, 88.4, "µmol/L"),
    "hba1c": (2.152, 1 / 0.09148, "mmol/mol"),
    "haemoglobin": (0.0, 10.0, "g/L"),
}
# These ask for routine care, and are no reason to see a surgeon.
_NO_REASON = ("screening_overdue", "risk_raised")


def value_text(values: Sequence[Observed]) -> str:
    """One day's values of a test, such as "Absent (1 of 2)" for pulses that name no artery."""
    if any(each.artery for each in values):
        named = (f"{v.artery or 'artery not recorded'}: {v.input.answer}" for v in values)
        return "\n".join(map(wording.sentence, sorted(set(named))))
    counts = Counter(_text(each.measure, each.input) for each in values)
    if len(values) > 1 and values[0].input.answer:
        return "\n".join(f"{text} ({count} of {len(values)})" for text, count in counts.items())
    return "; ".join(counts)


def _text(measure: str, given: Input) -> str:
    if not given.HasField("value"):
        return wording.sentence(given.answer.replace("_", " "))
    unit = wording.unit(given.unit)
    text = f"{given.bound}{float(f'{given.value:.3g}'):g} {unit}".strip()
    if measure not in _SI:
        return text
    offset, factor, other = _SI[measure]
    return f"{text}\n({given.bound}{(given.value - offset) * factor:.0f} {other})"


def reasons(page: PatientPage) -> list[tuple[Finding, Alert | None]]:
    """Every finding that stands, whatever became of its alert, the most urgent first."""
    alerts = [*page.active_alerts, *page.closed_alerts]
    found: list[tuple[Finding, Alert | None]] = [(alert.finding, alert) for alert in alerts]
    alerted = {(a.finding.kind, a.finding.foot, a.finding.wound) for a in alerts}
    found += [
        (finding, None)
        for assessment in page.assessments.values()
        for finding in assessment.findings
        if (finding.kind, finding.foot, finding.wound) not in alerted
    ]
    wanted = (reason for reason in found if reason[0].kind not in _NO_REASON)
    return sorted(wanted, key=lambda reason: URGENCIES.index(reason[0].urgency))
