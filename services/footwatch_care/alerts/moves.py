"""An alert follows its evidence to the patient whom the EHR has moved it to. No I/O."""

from collections.abc import Sequence

import msgspec

from footwatch.keys import from_key
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding
from footwatch_care.alerts.alert import IN_THE_EHR, Alert, Event, Step
from footwatch_care.alerts.seen_signs import SeenSigns


def follows(alert: Alert, assessment: Assessment) -> bool:
    """Whether all that the alert rests on now gives this assessment the same kind of finding."""
    if alert.service != assessment.service:
        return False
    alike = (f for f in assessment.findings if f.kind == alert.finding.kind)
    arrived = {assessment.moved.get(name) for finding in alike for name in _grounds(finding)}
    grounds = _grounds(alert.finding)
    return bool(grounds) and grounds <= arrived


def stays_behind(alert: Alert, history: Sequence[Step]) -> bool:
    """Whoever closed it, acted on it or wrote in its Task may have seen only the wrong patient."""
    noted = any(step.note and step.user.endswith(IN_THE_EHR) for step in history)
    return alert.closed or bool(alert.acted_at) or noted


def follow(alert: Alert, assessment: Assessment, now: float) -> Event | None:
    """What the team has seen keeps counting as seen, under its new names."""
    seen = msgspec.json.encode(alert.seen)
    for name, was in assessment.moved.items():
        seen = seen.replace(was.encode(), name.encode())
    alert.seen = msgspec.json.decode(seen, type=SeenSigns)
    names = {was: name for name, was in assessment.moved.items()}
    for item in alert.finding.evidence:
        item.resource = names.get(item.resource, item.resource)
    for sign in alert.finding.signs:
        sign.resources[:] = [names.get(name, name) for name in sign.resources]
    return alert.move_to(from_key(assessment.patient), now)


def _grounds(finding: Finding) -> set[str]:
    shown = {name for sign in finding.signs for name in sign.resources}
    return shown or {item.resource for item in finding.evidence}
