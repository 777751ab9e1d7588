"""Matches a service's findings to the alerts that a patient already has. No I/O."""

from collections.abc import Callable, Sequence

from footwatch.marks import IN_CAST
from footwatch.v1.common_pb2 import Finding
from footwatch.v1.healing_pb2 import WoundCourse
from footwatch_care.alerts.alert import Alert, Ending, Event, is_history
from footwatch_care.wound_ids import find_wound

# The alerts that changed, each with what to tell the team.
Changes = list[tuple[Alert, Event | None]]


def reconcile(
    patient: str,
    service: str,
    findings: Sequence[Finding],
    standing: Sequence[Alert],
    now: float,
    ending: Ending = "resolved",
    dead: bool = False,
    attended: bool = True,
    wounds: Sequence[WoundCourse] = (),
) -> Changes:
    """`standing` holds the patient's alerts from this service, and those of merged records.

    Alerts are `attended` if somebody is expected to act on them, which in silent mode nobody is.
    `wounds` are the patient's, if the service lists them.
    """
    pairs, new, unmatched = _paired(patient, findings, standing)
    changes: Changes = []
    heirs = {other.id: _heir(other, pairs, wounds) for other in unmatched}
    for finding, alert in pairs:
        twins = [other for other in unmatched if heirs[other.id] is alert]
        unmatched = [other for other in unmatched if other not in twins]
        # One that was dismissed must not swallow one that nobody has seen.
        kept, *absorbed = sorted([alert, *twins], key=_handling)
        if absorbed or (kept.finding, kept.patient, kept.ended) != (finding, patient, None):
            kept.patient = patient
            for other in absorbed:
                kept.absorb(other, now)
            changes += [(kept, kept.update(finding, now)), *((other, None) for other in absorbed)]
    # A Charcot foot is hot and swollen at each change of its cast.
    for finding in (f for f in new if not f.waiting and f.mark != IN_CAST):
        alert = Alert.raised(patient, service, finding, now)
        if earlier := next((old for old in unmatched if _dealt_with(old, finding)), None):
            alert.continue_from(earlier, now)
        changes.append((alert, None if earlier or is_history(finding) else "raised"))
    for alert in unmatched:
        before = alert.patient, alert.ended
        if ending == "resolved" and attended and not dead and alert.lapses(now):
            alert.patient = patient
        elif alert.patient == patient and alert.ended in (None, "lapsed"):
            alert.end(ending, now, "The patient has died." if dead else "")
        if (alert.patient, alert.ended) != before:
            changes.append((alert, None))
    return changes


def new_emergencies(
    patient: str,
    service: str,
    findings: Sequence[Finding],
    standing: Sequence[Alert],
    others: Sequence[Alert],
    now: float,
) -> Changes:
    """In place of `reconcile`, while a merge may be under way with the patients of `others`.

    It ends nothing, and takes only an emergency with a sign that neither record's alerts have seen.
    """
    told = [alert.seen for alert in (*standing, *others) if alert.emergency and alert.peak]

    def is_new(finding: Finding) -> bool:
        seen = [any(each.has_seen_evidence(sign) for each in told) for sign in finding.signs]
        return finding.urgency == "emergency" and not finding.waiting and not (seen and all(seen))

    new = list(filter(is_new, findings))
    pairs, _, _ = _paired(patient, new, standing)
    return reconcile(patient, service, new, [alert for _, alert in pairs], now)


def _paired(
    patient: str, findings: Sequence[Finding], standing: Sequence[Alert]
) -> tuple[list[tuple[Finding, Alert]], list[Finding], list[Alert]]:
    """The pairs, and then the findings and the alerts that are left over."""
    unmatched = sorted(standing, key=lambda alert: (alert.patient != patient, alert.raised_at))
    pairs, new = [], list(findings)
    tests: tuple[Callable[[Finding, Finding], bool], ...] = (_same, _better_known)
    for matches in tests:
        for finding in list(new):
            if alert := next((a for a in unmatched if matches(a.finding, finding)), None):
                unmatched.remove(alert)
                new.remove(finding)
                pairs.append((finding, alert))
    return pairs, new, unmatched


def _dealt_with(ending: Alert, finding: Finding) -> bool:
    """Whether a lesser finding is only what is left of an emergency that the team acted on."""
    acted = ending.state == "resolved" or (bool(ending.acted_at) and not ending.closed)
    lesser = ending.emergency and finding.urgency != "emergency"
    known = bool(finding.signs) and all(map(ending.seen.has_seen, finding.signs))
    return acted and lesser and known and ending.finding.foot == finding.foot


def _handling(alert: Alert) -> tuple[bool, ...]:
    """Sorts first the alert that people have done least with, but a quiet one after the rest."""
    taken, snoozed = alert.state != "open", alert.state == "snoozed"
    return alert.closed, not alert.peak, taken, bool(alert.acted_at), snoozed


def _heir(
    other: Alert, pairs: Sequence[tuple[Finding, Alert]], wounds: Sequence[WoundCourse]
) -> Alert | None:
    """For an alert that is left over, the one whose finding has taken in its own."""
    wound = find_wound(wounds, other.finding.wound)
    alike = [(finding, alert) for finding, alert in pairs if _alike(other.finding, finding)]
    heirs = [alert for finding, alert in alike if _is_twin(other, alert, finding)]
    # Two wounds that become one keep only one id, and its finding may cite only that one's records.
    if wound:
        heirs += (alert for finding, alert in alike if finding.wound == wound.id)
    else:
        heirs += (alert for _, alert in alike if alert.patient != other.patient)
    return next(iter(heirs), None)


def _is_twin(other: Alert, alert: Alert, finding: Finding) -> bool:
    """Whether the finding that goes on under `alert` has taken in the other's too."""
    if other.patient == alert.patient and not _share_evidence(other.finding, finding):
        return False
    return _same(other.finding, finding) or _better_known(other.finding, finding)


def _same(old: Finding, new: Finding) -> bool:
    return (old.kind, old.foot, old.wound) == (new.kind, new.foot, new.wound)


def _better_known(old: Finding, new: Finding) -> bool:
    """The same problem, now that a later event has named its foot or its wound differently."""
    return _alike(old, new) and (_share_evidence(old, new) or not (old.wound and new.wound))


def _alike(old: Finding, new: Finding) -> bool:
    return old.kind == new.kind and not (old.foot and new.foot and old.foot != new.foot)


def _share_evidence(old: Finding, new: Finding) -> bool:
    return bool({item.resource for item in old.evidence} & {item.resource for item in new.evidence})
