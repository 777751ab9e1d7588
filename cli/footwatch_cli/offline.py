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
from footwatch.fhir.reader import FactReader
from footwatch.fhir.references import literal
from footwatch.report import Json, patient_report
from footwatch.site import Site
from footwatch.store.blobs import BlobStore, MissingBlob
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_cli.wiring import models
from footwatch_gateway.files.intake import FileIntake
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
        self._intake = FileIntake(self.reader)
        self._scratch = tempfile.TemporaryDirectory(prefix="footwatch-")
        self._blobs = BlobStore(self._scratch.name)

    def add(self, document: Document) -> list[str]:
        """Keeps what it can use, and returns what was wrong with the rest."""
        outcome = self._intake.accept(document)
        for url, content in outcome.attachments.items():
            self._blobs.write(url, content)
        for item, stamp in outcome.events:
            resource = item.entry.resource
            if stamp > self._newest.get(resource, (b"",))[0]:
                self._newest[resource] = (stamp, item.fact)
                if item.blob:
                    self._binaries[resource] = item.blob
        return outcome.problems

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
