"""The wound service: reads photos, and sends what it sees back in through the gateway."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from footwatch import events
from footwatch.bus import Message
from footwatch.chart.facts import Photo, PhotoAnalysis
from footwatch.fhir.photo_analysis import write_analysis
from footwatch.runtime import metrics
from footwatch.runtime.model_service import ModelService
from footwatch.runtime.rpc import NotFound, Servicer
from footwatch.runtime.service import Context
from footwatch.site import Source
from footwatch.v1.wound_pb2 import GetOverlayRequest, GetOverlayResponse
from footwatch.v1.wound_pb2_grpc import add_WoundServiceServicer_to_server
from footwatch_wound.analysis import Analyzer, UnreadablePhoto, overlay
from footwatch_wound.fetching import NotFetched, fetch
from footwatch_wound.model import WoundModel
from footwatch_wound.observations import analysed, unread


class WoundService(ModelService):
    def __init__(self, context: Context) -> None:
        model = WoundModel(context.site)
        super().__init__(context, lambda: model)
        own = os.environ.get("FOOTWATCH_WOUND_MODELS")
        self._analyzer = Analyzer(site_models=Path(own) if own else None)
        self.consume(events.MEDIA, self._read_photos, batch_size=4)
        self.servicers.append(
            Servicer("footwatch.v1.WoundService", add_WoundServiceServicer_to_server, self)
        )

    def GetOverlay(self, request: GetOverlayRequest, _: object) -> GetOverlayResponse:
        for photo, analysis in self.chart(request.patient).photos:
            if photo.resource == request.photo and analysis and analysis.blob:
                outlines = [outline.points for outline in analysis.outlines]
                try:
                    jpeg = overlay(self.context.blobs.get(analysis.blob), outlines)
                except UnreadablePhoto as error:
                    raise NotFound(error.reason) from error
                return GetOverlayResponse(jpeg=jpeg)
        raise NotFound("no such photo has been read for this patient")

    def _read_photos(self, batch: Sequence[Message]) -> None:
        for message in batch:
            event = events.decode_envelope(message.header)
            photo = self.context.reader.read(event, message.value)
            if not isinstance(photo, Photo):
                raise ValueError(f"{event.resource} is not a photo")
            analysis = self._analyse(photo, event.blob)
            # It takes the photo's stamp, so the newest photo's analysis wins in any order.
            header = events.Envelope(event.source, analysis.resource, event.stamp, "derived")
            body = msgspec.json.encode(write_analysis(analysis, self.context.reader.terms))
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


build = WoundService
