"""What the fetch queue shows of reads that keep failing, for `footwatch doctor`."""

from collections import defaultdict

from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.checks import Caution
from footwatch.runtime.outbox import Row
from footwatch.site import OPTIONAL_TYPES
from footwatch_gateway.ehr import fetch_queue

_LATE_SECONDS = 3_600
_NAMES = {
    fetch_queue.READ: "named resources",
    fetch_queue.PATIENT: "new patients",
    fetch_queue.HISTORY: "histories",
    fetch_queue.LINKED: "Binaries and Medications",
    fetch_queue.LINKED_BACKLOG: "Binaries and Medications",
}


def check_reads(queue: fetch_queue.FetchQueue, source: str) -> str:
    """It fails for a read that fails for everyone. One that fails for some is only noted."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for job in queue.failing(source):
        groups[_subject(job)].append(job)
    said = [f"{name}: {len(jobs):,} failing ({jobs[0].reason})" for name, jobs in groups.items()]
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


def _subject(job: Row) -> str:
    if job.kind == fetch_queue.SEARCH:
        return f"search {fetch_queue.search_parts(job.name)[1]}"
    if job.kind == fetch_queue.CHANGES:
        return f"changes to {job.name}"
    return _NAMES.get(job.kind, job.name)
