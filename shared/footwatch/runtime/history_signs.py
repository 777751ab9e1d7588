"""History pages nobody: finds the signs that come only from reading old events again.

Each changed patient is assessed with the facts that are held, and again with the new ones. What
only the second has is history. So a sign that a live event, an import or the clock would have
raised anyway is never taken for it, however the work is batched.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from footwatch import events
from footwatch.assessor import Assessor
from footwatch.chart.chart import Moment
from footwatch.chart.facts import AnyFact, Person
from footwatch.chart.identity import Record, gather
from footwatch.keys import join_key, key_source
from footwatch.store import charts
from footwatch.store.charts import HistorySign
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.common_pb2 import Finding, Sign

# An emergency this recent pages, even if only the re-reading found it.
STILL_AN_EMERGENCY = timedelta(hours=72)

Events = Sequence[tuple[events.Envelope, AnyFact | None]]
# By resource, a stamp and its fact.
Held = dict[str, tuple[bytes, AnyFact | None]]


def store_reread(
    store: charts.ChartStore, assessor: Assessor, moment: Moment, batch: Events
) -> None:
    """Stores the facts that matter, in one transaction with the signs that they add."""
    newest = {
        join_key(event.source, event.resource): (event, fact)
        for event, fact in sorted(batch, key=lambda pair: pair[0].stamp)
    }
    history_until = max(event.history_until or 0 for event, _ in batch)
    changed: Held = {}
    storing, patients = [], set()
    with store.database.read() as connection:
        held = charts.held(connection, newest)
        followed = charts.scheduled(connection, {f.patient for _, f in newest.values() if f})
        for name, (event, fact) in newest.items():
            stamp, old = held.get(name, (b"", None))
            # The same facts may now be enough for somebody to be followed.
            if stamp <= event.stamp and (old != fact or (fact and fact.patient not in followed)):
                changed[name] = event.stamp, fact
                patients |= {each.patient for each in (old, fact) if each}
            # An earlier reading of its links may still be on its way, and must lose.
            has_first = stamp.startswith(events.first_stamp(event.stamp)) and not event.linked
            if name in changed or not has_first:
                storing.append((event, fact))
        signs = _added_signs(connection, assessor, moment, patients, changed, history_until)
    store.store(storing, charts.DUE_IMPORT, signs)


def _added_signs(
    connection: sa.Connection,
    assessor: Assessor,
    moment: Moment,
    patients: set[str],
    changed: Held,
    history_until: int,
) -> dict[str, list[HistorySign]]:
    """For each patient with a finding, all of their history signs once the changes are stored."""
    records = gather(patients, _Changed(connection, {n: fact for n, (_, fact) in changed.items()}))
    followed = charts.scheduled(connection, patients.union(*(r.keys for r in records)))
    before = gather(followed, charts.StoredFacts(connection))
    by_key = {key: record for record in before for key in record.keys}
    marked = charts.history_signs_of(connection, [record.patient for record in records])
    signs = {}
    for record in records:
        if not (findings := _findings(assessor, record, moment)):
            continue
        earlier = {old.patient: old for key in record.keys if (old := by_key.get(key))}
        known = [f for old in earlier.values() for f in _findings(assessor, old, moment)]
        cited = {join_key(key_source(record.patient), name) for name in _cited(findings)}
        facts = charts.held(connection, cited) | {n: changed[n] for n in cited if n in changed}
        live = {f.resource for at, f in facts.values() if f and _is_live(at, f, history_until)}
        shown = [_named(finding, sign) for finding in findings for sign in finding.signs]
        kept = [old for old in marked.get(record.patient, ()) if any(map(old.covers, shown))]
        signs[record.patient] = [*kept, *_only_history(findings, known, live, moment)]
    return signs


def mark_history(connection: sa.Connection, assessments: Mapping[str, Assessment]) -> None:
    """Names, in each finding, the signs that nothing but history has shown."""
    if not (alerting := [patient for patient, each in assessments.items() if each.findings]):
        return
    for patient, marked in charts.history_signs_of(connection, alerting).items():
        for finding in assessments[patient].findings:
            names: dict[str, bool] = defaultdict(lambda: True)
            for sign in finding.signs:
                named = _named(finding, sign)
                names[sign.name] &= any(old.covers(named) for old in marked)
            finding.history_signs.extend(name for name, is_history in names.items() if is_history)


def _only_history(
    findings: Sequence[Finding], known: Sequence[Finding], live: set[str], moment: Moment
) -> Iterator[HistorySign]:
    old = [_named(finding, sign) for finding in known for sign in finding.signs]
    since = (moment.now - STILL_AN_EMERGENCY).date().isoformat()
    # What has already raised an emergency was not missed, though more is now read in it.
    raised = _cited([finding for finding in known if finding.urgency == "emergency"])
    for finding in findings:
        pressing = set(live)
        if finding.urgency == "emergency":
            pressing |= {item.resource for item in finding.evidence if item.date >= since} - raised
        is_new = all(_identity(finding) != _identity(other) for other in known)
        if is_new and not pressing.isdisjoint(_cited([finding])):
            continue
        for sign in finding.signs:
            named = _named(finding, sign)
            if pressing.isdisjoint(named.evidence) and not any(o.covers(named) for o in old):
                yield named


def _findings(assessor: Assessor, record: Record, moment: Moment) -> list[Finding]:
    # The assessment worker reports a chart that fails. Here it only means that nothing is hushed.
    with suppress(Exception):
        made = assessor.assess([assessor.chart(record, moment)])
        return [f for assessment in made.values() for f in assessment.findings if not f.waiting]
    return []


def _is_live(stamp: bytes, fact: AnyFact, history_until: int) -> bool:
    fetched_for_history = events.history_of_import(fact.import_id) is not None
    return events.sequence_of(stamp) > history_until and not fetched_for_history


def _cited(findings: Sequence[Finding]) -> set[str]:
    named = {item.resource for finding in findings for item in finding.evidence}
    return named.union(*(sign.resources for finding in findings for sign in finding.signs))


def _identity(finding: Finding) -> tuple[str, ...]:
    return finding.kind, finding.urgency, finding.foot


def _named(finding: Finding, sign: Sign) -> HistorySign:
    resources = sign.resources or [item.resource for item in finding.evidence]
    evidence = frozenset([*resources, *sign.measurements])
    return HistorySign((*_identity(finding), sign.name), sign.level, evidence)


class _Changed:
    """The stored facts as they will be with these changes, which are given by resource."""

    def __init__(self, connection: sa.Connection, changes: Mapping[str, AnyFact | None]) -> None:
        self._stored, self._changes = charts.StoredFacts(connection), changes
        self._new: dict[str, list[AnyFact]] = defaultdict(list)
        for fact in filter(None, changes.values()):
            self._new[fact.patient].append(fact)

    def facts_of(self, keys: Collection[str]) -> dict[str, list[AnyFact]]:
        stored = self._stored.facts_of(keys)
        return {
            key: [
                f
                for f in stored.get(key, ())
                if join_key(f.source, f.resource) not in self._changes
            ]
            + self._new.get(key, [])
            for key in keys
        }

    def linking_to(self, keys: Collection[str]) -> set[str]:
        people = (fact for fact in self._changes.values() if isinstance(fact, Person))
        linking = {person.patient for person in people if not person.links.isdisjoint(keys)}
        return self._stored.linking_to(keys) | linking
