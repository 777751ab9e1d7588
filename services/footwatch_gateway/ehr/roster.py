"""The patients to follow, as a Group or a List on the source's server names them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec

from footwatch.fhir import references
from footwatch.fhir.bases import Bases
from footwatch.fhir.resources import Reference
from footwatch.site import Site
from footwatch_gateway.ehr import bulk
from footwatch_gateway.ehr.client import Ehr, EhrRefused
from footwatch_gateway.ehr.searches import Steps
from footwatch_gateway.parsing.unpacking import unpack


class _Member(msgspec.Struct):
    entity: Reference | None = None
    inactive: bool = False


class _Item(msgspec.Struct):
    item: Reference | None = None
    deleted: bool = False


class _Roster(msgspec.Struct):
    member: list[_Member] = []
    entry: list[_Item] = []


def members(ehr: Ehr, site: Site, source: str) -> Steps[set[str]]:
    """Each one's `Patient/id`, or else a search by their identifier."""
    name = ehr.server.roster or ""
    yield None
    if ehr.server.roster_by == "export":
        status_url = bulk.start_export(ehr, ["Patient"], None, None)
        try:
            while not isinstance(found := bulk.check_export(ehr, status_url), bulk.Manifest):
                yield found
            patients = set(_exported(ehr, found, site.source(source).attachment_hosts))
        finally:
            bulk.end_export(ehr, status_url)
    else:
        roster: _Roster = ehr.call("GET", quote(name)).decode(_Roster)
        listed = [each.entity for each in roster.member if not each.inactive]
        listed += [each.item for each in roster.entry if not each.deleted]
        bases = Bases(site)
        patients = {
            patient
            for each in filter(None, listed)
            if not bases.is_foreign(source, references.base_of(each.reference or ""))
            and (patient := references.patient(each, []))
        }
    return patients


def _exported(ehr: Ehr, manifest: bulk.Manifest, hosts: list[str]) -> Iterator[str]:
    for file in manifest.output:
        with tempfile.NamedTemporaryFile() as kept:
            bulk.fetch(ehr, manifest, file, hosts, Path(kept.name))
            names = (entry.resource for line in kept for entry in unpack(line).entries)
            yield from (name for name in names if name.startswith("Patient/"))
    if manifest.error and not manifest.output:
        raise EhrRefused("the export has errors and no patients")
