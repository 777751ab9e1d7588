"""The wound service: reads photos, and sends what it sees back in through the gateway."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from footwatch import events
from footwatch.bus import Message
from footwatch.chart.facts import Photo, PhotoAnalysis
from footwatch.fhir.photo_analysis import write_analysis
from footwatch.runtime import metrics
from footwatch.runtime.model_service import ModelService
from footwatch.runtime.rpc import InvalidRequest, NotFound, Servicer
from footwatch.runtime.service import Context
from footwatch.site import Source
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
from footwatch_wound.analysis import Analyzer, UnreadablePhoto, overlay
from footwatch_wound.decoding import decode
from footwatch_wound.fetching import NotFetched, fetch
from footwatch_wound.model import WoundModel
from footwatch_wound.observations import analysed, unread
from footwatch_wound.review import reviewed
from footwatch_wound.thumbnail import thumbnail


class WoundService(ModelService):
    def __init__(self, context: Context) -> None:
        model = WoundModel(context.site)
        super().__init__(context, lambda: model)
        own = os.environ.get("FOOTWATCH_WOUND_MODELS")
        self._analyzer = Analyzer(site_models=Path(own) if own else None)
        self.consume(events.MEDIA, self._read_photos, batch_size=4, background=True)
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
        return ReviewPhotoResponse(fhir_json=self._as_fhir(review))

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

    def _as_fhir(self, analysis: PhotoAnalysis) -> bytes:
        return msgspec.json.encode(write_analysis(analysis, self.context.reader.terms))

    def _photo(self, patient: PatientKey, resource: str) -> tuple[Photo, PhotoAnalysis, bytes]:
        for photo, analysis in self.chart(patient).photos:
            if photo.resource == resource and analysis and analysis.blob:
                return photo, analysis, self.context.blobs.get(analysis.blob)
        raise NotFound("no such photo has been read for this patient")

    def _read_photos(self, batch: Sequence[Message]) -> None:
        for message in batch:
            event = events.decode_envelope(message.header)
            photo = self.context.reader.read(event, message.value)
            if not isinstance(photo, Photo):
                raise ValueError(f"{event.resource} is not a photo")
            analysis = self._analyse(photo, event.blob)
            # It takes the photo's stamp, so the newest photo's analysis wins in any order.
            header = events.Envelope(
                event.source, analysis.resource, event.stamp, "derived", cause=event.cause
            )
            body = self._as_fhir(analysis)
            derived = Message(events.DERIVED, photo.patient, body, events.encode_envelope(header))
            self.context.bus.publish([derived])

    def _analyse(self, photo: Photo, blob: str | None) -> PhotoAnalysis:
        blobs = self.context.blobs
        if blob is None:
            try:
                source = self.context.site.sources.get(photo.source, Source())
                blob = blobs.put(fetch(photo.url, source))
            except NotFetched as reason:
                return unread(photo, str(reason))
        with metrics.PHOTO_SECONDS.time():
            analysis = analysed(photo, blobs.get(blob), self._analyzer)
        return msgspec.structs.replace(analysis, blob=blob)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except UnreadablePhoto as error:
        raise InvalidRequest(str(error)) from error


build = WoundService
