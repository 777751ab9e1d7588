"""Adding a thermogram of each sole. The map of their differences is kept, and not the files."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

from fastapi import Response

from footwatch.chart.facts import Side, Thermogram, WarmSpot
from footwatch.fhir.extensions import THERMAL_MAP_EXTENSION
from footwatch.fhir.thermograms import write_thermogram
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest
from footwatch.v1.wound_pb2 import CompareSolesRequest
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.entries import (
    PHOTO_SECONDS,
    Date,
    Draft,
    Kind,
    Problem,
    add_entry_routes,
    save_entry,
)
from footwatch_care.web.forms import read_upload
from footwatch_care.web.photos.upload import (
    FILE,
    digest,
    first_resources,
    picture_media,
    saved_picture,
    set_fields,
    store_picture,
    upload_id,
)
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

_NO_FILES = "Choose a file for each sole."

routes = Routes()


def _resources(draft: Draft) -> Iterator[Json]:
    (url, extensions), taken = draft.prepared, draft.moment(draft.values.get("date"))
    yield picture_media(draft, "map", "", url, taken) | {"extension": extensions}


def _kept_map(_: PageRequest, draft: Draft) -> tuple[str, list[Json]]:
    for media in first_resources(draft):
        return media["content"]["url"], media["extension"]
    return cast(tuple[str, list[Json]], draft.prepared)


def _compare(request: PageRequest, soles: CompareSolesRequest, draft: Draft) -> Iterator[Problem]:
    """Has the wound service compare the soles, and keeps what it finds in the draft."""
    try:
        if not (soles.left and soles.right):
            raise InvalidRequest(_NO_FILES)
        found = request.app.peers.wound.CompareSoles(soles, timeout=PHOTO_SECONDS)
    except InvalidRequest as error:
        yield Problem(FILE.name, str(error))
        return
    spots = (
        WarmSpot(cast(Side, spot.foot), spot.difference_c, spot.from_toes, spot.from_inner_edge)
        for spot in found.hot_spots
    )
    extensions = [{"url": THERMAL_MAP_EXTENSION, "valueString": line} for line in found.findings]
    extensions.append(write_thermogram(Thermogram(tuple(spots), found.doubted)))
    draft.prepared = store_picture(request, found.jpeg), extensions


THERMOGRAM = Kind(
    name="thermogram",
    title="Thermogram",
    fields=[Date("date", "Taken on", default="today"), FILE],
    check=lambda draft: [] if draft.earlier else [Problem(FILE.name, _NO_FILES)],
    resources=_resources,
    prepare=_kept_map,
    template="thermogram.html",
)
add_entry_routes(routes, THERMOGRAM)


@routes.post("/patients/{id}/thermogram", "clinician", read=read_upload)
def save_thermogram(request: PageRequest) -> Response:
    soles = CompareSolesRequest(left=request.file("left"), right=request.file("right"))
    files = digest(soles.left, soles.right)
    entry = upload_id(request, files, request.field("date"))
    set_fields(request, {"entry.id": entry, FILE.name: files})
    kind = replace(THERMOGRAM, check=partial(_compare, request, soles))
    patient = patient_in_path(request)
    if (answer := save_entry(request, kind, patient)).status_code != 303:
        return answer
    return saved_picture(request, patient, files)
