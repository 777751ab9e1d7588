"""The path from files to patient reports, in memory and with the services' own code."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from footwatch.assessor import Assessor
from footwatch.chart.chart import Moment
from footwatch.chart.facts import AnyFact, Photo, PhotoAnalysis
from footwatch.chart.memory import records_of
from footwatch.fhir.bases import not_own
from footwatch.fhir.reader import FactReader
from footwatch.fhir.references import literal
from footwatch.report import Json, patient_report
from footwatch.site import DEFAULT_SOURCE, Site
from footwatch.store.blobs import BlobStore, MissingBlob
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_cli.wiring import models
from footwatch_gateway.files.stamping import Stamper
from footwatch_gateway.hl7v2.withdrawals import Names, with_deletes
from footwatch_gateway.parsing.admission import Admitted, Rejected, judge
from footwatch_gateway.parsing.documents import Document

if TYPE_CHECKING:
    from footwatch_wound.photo.analysis import Analyzer

_BATCH = 500


class OfflineRecord:
    def __init__(self, site: Site) -> None:
        self.reader = FactReader(site)
        self._assessors = [Assessor(model, self.reader) for model in models(site)]
        self._newest: dict[str, tuple[bytes, AnyFact | None]] = {}
        self._binaries: dict[str, str | None] = {}
        self._stamper = Stamper()
        self._names = Names()
        self._scratch = tempfile.TemporaryDirectory(prefix="footwatch-")
        self._blobs = BlobStore(self._scratch.name)

    def add(self, document: Document) -> list[str]:
        """Takes what it can, and says what was wrong with the rest."""
        entries = with_deletes(document.entries, self._names.starting)
        verdicts = [judge(e, DEFAULT_SOURCE, self.reader, self._blobs.put) for e in entries]
        batch = [verdict for verdict in verdicts if isinstance(verdict, Admitted)]
        for item, stamp in self._stamper.stamped(batch):
            resource = item.entry.resource
            self._names.add(resource)
            if stamp > self._newest.get(resource, (b"",))[0]:
                self._newest[resource] = (stamp, item.fact)
                if item.blob:
                    self._binaries[resource] = item.blob
        unsent = [
            f"{name}: the notification names it, and does not hold it" for name in document.wanted
        ]
        refused = [v.entry.explain(v.reason) for v in verdicts if isinstance(v, Rejected)]
        foreign = [item.entry.explain(not_own(base)) for item in batch for base in item.foreign]
        return refused + foreign + unsent

    def reports(self, moment: Moment) -> Iterator[Json]:
        facts = [fact for _, fact in self._newest.values() if fact]
        records = records_of([*facts, *(self._analyse(f) for f in facts if isinstance(f, Photo))])
        for start in range(0, len(records), _BATCH):
            parts: dict[str, list[Assessment]] = defaultdict(list)
            for assessor in self._assessors:
                charts = [assessor.chart(r, moment) for r in records[start : start + _BATCH]]
                for patient, assessment in assessor.assess(charts).items():
                    parts[patient].append(assessment)
            yield from map(patient_report, parts.values())

    def close(self) -> None:
        self._scratch.cleanup()

    @cached_property
    def _analyzer(self) -> "Analyzer":
        from footwatch_wound.photo.analysis import Analyzer

        return Analyzer()

    def _analyse(self, photo: Photo) -> PhotoAnalysis:
        from footwatch_wound.photo.observations import analysed, unread

        try:
            content = self._blobs.get(self._binaries.get(literal(photo.url) or "") or photo.url)
        except MissingBlob:
            return unread(photo, "The photo's bytes are not in these files.")
        return analysed(photo, content, self._analyzer)
