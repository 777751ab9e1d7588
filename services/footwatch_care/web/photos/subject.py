"""The photo that a page or an entry is about, and the wounds that it may show."""

from collections import defaultdict
from collections.abc import Mapping

from footwatch.report import Json, demographics
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.wound_pb2 import PhotoReading
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.entries import entries_of
from footwatch_care.web import wording
from footwatch_care.web.entries import (
    Draft,
)
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.restating import restated
from footwatch_care.web.wounds.subject import is_open, wounds_of


def wound_options(draft: Draft, also: set[str]) -> dict[str, str]:
    """The wounds that a photo may show: those that are not over, and any that it already names."""
    return {
        wound.id: f"{wording.sentence(wound.title)} wound, since {wording.day(wound.began)}"
        for wound in wounds_of(draft)
        if is_open(wound) or wound.id in also
    }


def find_photo(assessments: Mapping[str, Assessment], resource: str) -> PhotoReading:
    for photo in assessments["wound"].photos.photos:
        if photo.resource == resource:
            return photo
    raise HttpError(404, "This photo is not on the patient's chart.")


def photo_in_words(draft: Draft) -> str:
    return wording.photo(find_photo(draft.assessments, draft.subject))


def patient_values(request: PageRequest, patient: str) -> Json:
    """What the pages about photos and the home link know of the patient."""
    with request.app.database.read() as connection:
        assessments = current_assessments(connection, patient)
        entries = entries_of(connection, merged_keys(patient, assessments))
    return {
        "patient": patient,
        "person": demographics(assessments.values()),
        "parts": defaultdict(Assessment, assessments),
        "entries": restated(entries, assessments),
    }
