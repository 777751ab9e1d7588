"""The wound service: reads photos, and sends what it sees back in through the gateway."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from footwatch import events
from footwatch.chart.facts import Photo, PhotoAnalysis
from footwatch.runtime.model_service import ModelService
from footwatch.runtime.rpc import InvalidRequest, NotFound, Servicer
from footwatch.runtime.service import Context
from footwatch.store.blobs import MissingBlob
from footwatch.v1.common_pb2 import PatientKey
from footwatch.v1.wound_pb2 import (
    CheckPhotoRequest,
    CheckPhotoResponse,
    CompareSolesRequest,
    CompareSolesResponse,
    GetOverlayRequest,
    GetOverlayResponse,
    ReviewPhotoRequest,
    ReviewPhotoResponse,
)
from footwatch.v1.wound_pb2_grpc import add_WoundServiceServicer_to_server
from footwatch_wound.model import WoundModel
from footwatch_wound.photo.analysis import Analyzer, UnreadablePhoto, overlay
from footwatch_wound.photo.decoding import decode
from footwatch_wound.photo.review import reviewed
from footwatch_wound.photo.thumbnail import thumbnail
from footwatch_wound.photo.worker import PhotoReader


class WoundService(ModelService):
    def __init__(self, context: Context) -> None:
        model = WoundModel(context.site)
        super().__init__(context, lambda: model)
        own = os.environ.get("FOOTWATCH_WOUND_MODELS")
        self._analyzer = Analyzer(site_models=Path(own) if own else None)
        self._reader = reader = PhotoReader(self, self._analyzer)
        self.consume(events.MEDIA, reader.take, batch_size=4, background=True)
        reader.on_queued = self.work("photos", reader.step, background=True).wake
        self.servicers.append(
            Servicer("footwatch.v1.WoundService", add_WoundServiceServicer_to_server, self)
        )

    def GetOverlay(self, request: GetOverlayRequest, _: object) -> GetOverlayResponse:
        _photo, analysis, content = self._photo(request.patient, request.photo)
        with _readable():
            draw = thumbnail if request.close_up else overlay
            jpeg = draw(content, [outline.points for outline in analysis.outlines])
        return GetOverlayResponse(jpeg=jpeg)

    def CheckPhoto(self, request: CheckPhotoRequest, _: object) -> CheckPhotoResponse:
        with _readable():
            report = self._analyzer.analyse(request.photo)
        return CheckPhotoResponse(judged=report.judged, problems=report.problems)

    def ReviewPhoto(self, request: ReviewPhotoRequest, _: object) -> ReviewPhotoResponse:
        photo, analysis, content = self._photo(request.patient, request.photo)
        with _readable():
            picture = decode(content)
        review = reviewed(photo, analysis, request, (picture.width, picture.height))
        return ReviewPhotoResponse(fhir_json=self._reader.as_fhir(review))

    def CompareSoles(self, request: CompareSolesRequest, _: object) -> CompareSolesResponse:
        # Few sites have a thermal camera, and these load SciPy.
        from footwatch_wound.thermal import analysis, asymmetry, reading, soles

        try:
            left = soles.find_sole(reading.read_temperatures(request.left), "left")
            right = soles.find_sole(reading.read_temperatures(request.right), "right")
        except reading.UnreadableThermogram as error:
            raise InvalidRequest(str(error)) from error
        findings = analysis.in_words(analysis.analyse_soles(left, right))
        return CompareSolesResponse(
            jpeg=asymmetry.compare(left, right).picture(), findings=findings
        )

    def _photo(self, patient: PatientKey, resource: str) -> tuple[Photo, PhotoAnalysis, bytes]:
        for photo, analysis in self.chart(patient).photos:
            if photo.resource == resource and analysis and analysis.blob:
                with suppress(MissingBlob):
                    return photo, analysis, self.context.blobs.get(analysis.blob)
        raise NotFound("no such photo has been read for this patient")


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except UnreadablePhoto as error:
        raise InvalidRequest(str(error)) from error


build = WoundService
