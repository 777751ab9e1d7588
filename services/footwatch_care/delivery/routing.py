"""Who is told of an alert, and when. No I/O."""

from dataclasses import dataclass
from datetime import datetime

from footwatch_care.alerts.alert import Alert
from footwatch_care.delivery.hours import next_time
from footwatch_care.settings import CareSettings


@dataclass(frozen=True)
class Recipient:
    team: str
    at: datetime
    digest: bool = False


def recipients(care: CareSettings, alert: Alert, now: datetime) -> list[Recipient]:
    """`now` is in the site's time zone. A team that is off duty is told when it next starts,
    except of an emergency, which the site file guarantees somebody on duty for.
    """
    finding, waited = alert.finding, max(0, now.timestamp() - alert.opened_at) / 60
    openings = [
        (route.hours.opening(now), team)
        for route in care.routes
        if route.takes(finding.kind, finding.urgency) and route.after_minutes <= waited
        for team in route.to
        if set(care.teams[team].members).isdisjoint(finding.charted_by)
    ]
    earliest = {team: opens for opens, team in sorted(openings, reverse=True)}
    return [
        Recipient(team, next_time(care.digest_at, now), digest=True)
        if finding.urgency == "routine" and care.teams[team].takes_digest
        else Recipient(team, opens)
        for team, opens in sorted(earliest.items())
        if opens == now or not alert.emergency
    ]


def next_escalation(care: CareSettings, alert: Alert, now: float) -> float:
    """The next repeat of an emergency, or sooner if a further route joins in by then."""
    joining = (alert.opened_at + route.after_minutes * 60 for route in care.routes)
    return min([now + care.escalate_minutes * 60, *(at + 0.01 for at in joining if at > now)])
