"""A clinician's corrections to a photo's outlines and scale."""

import io
from datetime import datetime

import cv2
import numpy as np
import pytest
from PIL import Image

from footwatch.chart.photos import area_of, tissue_of
from footwatch.fhir.photo_analysis import write_analysis
from footwatch.v1.wound_pb2 import ReviewPhotoRequest
from footwatch_wound.marker.detection import find_marker
from footwatch_wound.photo import polygons
from footwatch_wound.photo.analysis import Analyzer
from footwatch_wound.photo.decoding import decode, time_taken
from footwatch_wound.photo.drawing import jpeg
from footwatch_wound.photo.observations import analysed
from footwatch_wound.photo.review import ReviewFault, reviewed
from footwatch_wound.photo.scenes import render
from tests.fhir import READER, fact_of, media

SCENE = render(3.0, 1, tilt_degrees=0)
CARD = find_marker(SCENE.picture)
SIZE = np.array(SCENE.picture.shape[1::-1])
ANALYZER = Analyzer()
PHOTO = fact_of(media({"url": "blob:1"}))


def shares(points_mm):
    """Points in the card's plane, as a person taps them."""
    return (CARD.in_picture(np.array(points_mm, float)) / SIZE).ravel().tolist()


def without_card():
    return cv2.fillPoly(SCENE.picture.copy(), [CARD.corners.astype(np.int32)], (150, 170, 190))


# A square of 4 cm² on sound skin, and 5 cm of a ruler.
SQUARE = [(-55, 50), (-35, 50), (-35, 70), (-55, 70)]
RULER = shares([(0, 0), (0, 50)])


class Reviewer:
    def __init__(self, picture):
        self.picture = decode(content := jpeg(picture))
        self.analysis = analysed(PHOTO, content, ANALYZER)

    def review(self, *outlines, **fields):
        request = ReviewPhotoRequest(outlines=outlines, **fields)
        review, self.doubts = reviewed(PHOTO, self.analysis, request, self.picture, ANALYZER)
        self.analysis = fact_of(write_analysis(review, READER.terms), origin="entered")
        assert self.analysis == review
        return [area_of(outline) for outline in review.outlines if not outline.rejected]


def near(*areas):
    return pytest.approx(areas, rel=0.12)


def test_a_wound_that_the_model_missed_is_measured_by_the_marker():
    nurse = Reviewer(SCENE.picture)
    assert nurse.review({"number": 2, "drawn": shares(SQUARE)}) == near(3, 4)
    drawn = nurse.analysis.outlines[1]
    assert drawn.number("wound_length") == pytest.approx(2.83, rel=0.02)
    assert sum(tissue_of(drawn).values()) == pytest.approx(100, abs=0.3)


def test_a_typed_area_is_queried_and_spoils_no_later_outline():
    nurse = Reviewer(SCENE.picture)
    assert nurse.review({"number": 1, "area_cm2": 30}) == [30]
    assert [doubt.field for doubt in nurse.doubts] == ["area_cm2"]
    assert nurse.review({"number": 1, "drawn": shares(SQUARE)}) == near(4) and not nurse.doubts


def test_a_rejection_can_be_undone():
    nurse = Reviewer(SCENE.picture)
    assert nurse.review() == [] and not nurse.analysis.judged
    assert nurse.review({"number": 1}) == near(3)


def test_two_taps_on_a_ruler_give_a_scale_that_later_outlines_keep():
    nurse = Reviewer(without_card())
    assert nurse.review({"number": 1}) == [None] and "No marker" in nurse.analysis.problems[0]
    assert nurse.review({"number": 1}, ruler=RULER, ruler_cm=5) == near(3)
    assert nurse.review(drawn=shares(SQUARE)) == near(3, 4) and not nurse.analysis.problems
    assert nurse.review({"number": 1}) == [None, None]


def test_a_ruler_that_disagrees_with_the_marker_is_queried():
    nurse = Reviewer(SCENE.picture)
    nurse.review({"number": 1}, ruler=RULER, ruler_cm=2)
    assert [doubt.field for doubt in nurse.doubts] == ["ruler_cm"]


@pytest.mark.parametrize(
    ("outline", "fields", "words"),
    [
        ({"drawn": shares([SQUARE[n] for n in (0, 2, 1, 3)])}, {}, "crosses itself"),
        ({"drawn": shares(SQUARE * 2)}, {}, "crosses itself"),
        ({"drawn": [0.1, 0.1, 0.2, 0.2, 0.3, 0.3]}, {}, "too little"),
        ({"drawn": [0.1, 0.1, 0.2, 2, 0.3, float("nan")]}, {}, "inside the photo"),
        ({"number": 2, "drawn": [0.1, 0.1, 0.9, 0.1, 0.9, 0.9, 0.1, 0.9]}, {}, "overlaps"),
        ({"number": 3, "drawn": shares(SQUARE)}, {}, "no outline 3"),
        *(({"area_cm2": area}, {}, "must be") for area in (1e9, 0, -1, float("nan"))),
        ({}, {"ruler": RULER}, "Give the distance"),
        ({}, {"ruler_cm": 5}, "Tap two marks"),
        ({}, {"ruler": RULER, "ruler_cm": 50}, "in centimetres"),
        ({}, {"ruler": [0.5, 0.5, 0.5, 0.51], "ruler_cm": 1}, "too close"),
    ],
)
def test_what_cannot_be_is_refused(outline, fields, words):
    with pytest.raises(ReviewFault, match=words):
        Reviewer(SCENE.picture).review({"number": 1} | outline, **fields)


def test_no_outline_that_goes_once_round_is_taken_for_a_crossed_one():
    rng = np.random.default_rng(16)
    for _ in range(100):
        count = rng.integers(4, 60)
        angles = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
        radii = rng.uniform(0.3, 1, (count, 1)) * rng.uniform(200, 900, 2)
        assert not polygons.crosses_itself(np.c_[np.cos(angles), np.sin(angles)] * radii)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({0x9003: "2026:12:01 09:30:00"}, "2026-12-01T09:30"),
        ({0x9003: "2026:12:01 09:30:00", 0x9011: "-05:00"}, "2026-12-01T09:30-05:00"),
        ({0x9003: "2026:12:01 09:30:00", 0x9011: "   :  "}, "2026-12-01T09:30"),
        ({0x9003: "0000:00:00 00:00:00"}, None),
        ({}, None),
    ],
)
def test_the_time_that_a_photo_was_taken(tags, expected):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update(tags)
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "JPEG", exif=exif)
    assert time_taken(file.getvalue()) == (expected and datetime.fromisoformat(expected))
