"""What the fetch queue shows of reads that keep failing, for `footwatch doctor`."""

from collections import defaultdict
from collections.abc import Iterator

from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.checks import Caution
from footwatch.runtime.outbox import Row
from footwatch.site import OPTIONAL_TYPES
from footwatch_gateway.ehr import fetch_queue
from footwatch_gateway.ehr.fetcher import SHARED_IDENTIFIER, UNKNOWN_IDENTIFIER

_LATE_SECONDS = 3_600
_MOST_NAMED = 5
_NAMES = {
    fetch_queue.READ: "named resources",
    fetch_queue.PATIENT: "new patients",
    fetch_queue.HISTORY: "histories",
    fetch_queue.LINKED: "Binaries and Medications",
    fetch_queue.LINKED_BACKLOG: "Binaries and Medications",
}
_REMEDIES = {
    UNKNOWN_IDENTIFIER: (
        "they are known only by an identifier, as from HL7 v2, so check that "
        "sources.{source}.hl7v2.authorities gives the system that the FHIR server has for it"
    ),
    SHARED_IDENTIFIER: "ask the EHR's team to merge those records, or to correct the identifier",
}


def check_reads(queue: fetch_queue.FetchQueue, source: str) -> str:
    """It fails for a read that fails for everyone. One that fails for some is only noted."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for job in queue.failing(source):
        groups[_subject(job)].append(job)
    said = [text for name, jobs in groups.items() for text in _described(name, jobs, source)]
    if (wait := queue.longest_wait(source)) > _LATE_SECONDS:
        said.append(f"polling is {wait / 60:,.0f} minutes behind")
    if not said:
        return "none is failing"
    text = f"{'; '.join(said)}; each is tried again, and at once after a restart"
    followed = queue.patients(source)
    # Somebody who was first known by an identifier is listed again under their id.
    by_id = sum(name.startswith("Patient/") for name in followed)
    everyone = {fetch_queue.CHANGES: 1, fetch_queue.ROSTER: 1}
    everyone |= {fetch_queue.HISTORY: len(followed), fetch_queue.SEARCH: by_id}
    for jobs in groups.values():
        kind, name = jobs[0].kind, jobs[0].name
        if kind == fetch_queue.PATIENT:
            everyone[kind] = len(queue.patients(source, kind))
        needed = kind in everyone and fetch_queue.type_of(kind, name) not in OPTIONAL_TYPES
        if needed and len(jobs) >= everyone[kind]:
            raise ConfigurationError(text)
    raise Caution(text)


def _described(subject: str, jobs: list[Row], source: str) -> Iterator[str]:
    """One text for each remedy. It names patients, so it is never logged."""
    by_remedy: dict[str | None, list[Row]] = defaultdict(list)
    for job in jobs:
        by_remedy[_REMEDIES.get(job.reason)].append(job)
    for remedy, alike in by_remedy.items():
        first = alike[0]
        text = f"{subject}: {len(alike):,} failing ({first.reason})"
        if first.kind not in (fetch_queue.SEARCH, fetch_queue.HISTORY, fetch_queue.PATIENT):
            yield text
            continue
        patients = [fetch_queue.search_parts(job.name)[0] for job in alike[:_MOST_NAMED]]
        more = f" and {len(alike) - _MOST_NAMED:,} more" if len(alike) > _MOST_NAMED else ""
        text += f" for {', '.join(patients)}{more}"
        if fetch_queue.type_of(first.kind, first.name) not in OPTIONAL_TYPES:
            text += ", whose alerts may be missed"
        remedy = remedy or "`footwatch doctor --source {source} --patient ID` says what to do"
        yield f"{text}; {remedy.format(source=source)}"


def _subject(job: Row) -> str:
    if job.kind == fetch_queue.SEARCH:
        return f"search {fetch_queue.search_parts(job.name)[1]}"
    if job.kind == fetch_queue.CHANGES:
        return f"changes to {job.name}"
    return _NAMES.get(job.kind, job.name)
