import io
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from footwatch_cli.commands.marker import marker
from footwatch_wound.marker import card
from footwatch_wound.marker.detection import find_marker, white_balanced
from footwatch_wound.marker.measurement import measured
from footwatch_wound.photo import quality
from footwatch_wound.photo.drawing import mask_of
from footwatch_wound.photo.report import Wound
from footwatch_wound.photo.scenes import draw_scene, render
from footwatch_wound.pixels import projected
from tests.wound.files import dicom, saved


def without_marker(picture):
    corners = find_marker(picture).corners.round().astype(np.int32)
    return cv2.fillPoly(picture.copy(), [corners], (150, 170, 190))


def test_drawn_wounds_are_measured_within_two_percent_on_average_and_five_at_worst(analyzer):
    errors = []
    for area, tilt in [(1, 0), (2, 30), (5, 20), (12, 30), (25, 10)]:
        report = analyzer.analyse(draw_scene(area, seed=area, tilt_degrees=tilt))
        [wound] = report.wounds
        assert (report.judged, report.problems, report.scale) == (True, [], "marker")
        errors.append(abs(wound.area_cm2 / area - 1))
    assert np.mean(errors) < 0.02 and max(errors) < 0.05


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(1, 4), st.floats(0.3, 0.8), st.integers(0, 179))
def test_an_ellipse_measures_the_same_at_any_angle(length_cm, slimness, angle):
    a, b = round(length_cm * 50), round(length_cm * slimness * 50)
    edge = cv2.ellipse2Poly((300, 300), (a, b), angle, 0, 360, 2)
    wound = Wound((0, 0, 0, 0), edge.tolist(), round(np.pi * a * b), 1.0)
    size = measured(wound, np.diag([0.1, 0.1, 1]))
    ramanujan = np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))
    assert (size.length_cm, size.width_cm, size.perimeter_cm) == pytest.approx(
        (a / 50, b / 50, ramanujan / 100), rel=0.03, abs=0.03
    )


def test_a_twelve_megapixel_photo_is_reported_at_full_size(analyzer, scene):
    report = analyzer.analyse(saved(cv2.resize(scene.picture, (3000, 4000))))
    [wound] = report.wounds
    truth = cv2.resize(scene.wound.view(np.uint8), (3000, 4000))
    assert wound.box == pytest.approx(cv2.boundingRect(truth), abs=10)
    assert wound.area_px == np.count_nonzero(mask_of(report))
    assert wound.area_cm2 == pytest.approx(4, rel=0.03)


def test_without_a_scale_there_are_no_centimetres(analyzer, scene):
    report = analyzer.analyse(saved(without_marker(scene.picture)))
    [wound] = report.wounds
    assert (report.judged, report.problems, report.scale) == (True, [quality.NO_MARKER], None)
    assert {wound.area_cm2, wound.length_cm, wound.width_cm, wound.perimeter_cm} == {None}


def test_dicom_spacing_is_a_scale_unless_it_is_a_placeholder(analyzer, scene):
    picture = without_marker(scene.picture)
    [wound] = analyzer.analyse(dicom(picture, PixelSpacing=[0.2, 0.1])).wounds
    assert wound.area_cm2 == pytest.approx(wound.area_px * 0.02 * 0.01, rel=0.001)
    assert wound.length_cm == pytest.approx(wound.box[3] * 0.02, rel=0.1)
    [wound] = analyzer.analyse(dicom(picture, PixelSpacing=[1, 1])).wounds
    assert wound.area_cm2 is None


def test_a_steep_view_is_not_measured(analyzer):
    report = analyzer.analyse(draw_scene(4, seed=1, tilt_degrees=52))
    assert (report.problems, report.wounds[0].area_cm2) == ([quality.TILTED], None)


def test_a_wound_cut_by_the_frame_is_not_measured(analyzer, scene):
    middle = int(np.nonzero(scene.wound)[1].mean())
    report = analyzer.analyse(saved(scene.picture[:, middle:]))
    assert (report.problems, report.wounds[0].area_cm2) == ([quality.CUT_OFF], None)


def test_a_marker_far_from_the_wound_is_not_trusted(analyzer):
    picture = without_marker(render(4, seed=1, tilt_degrees=0).picture)
    picture[1350:1530, 850:1150] = card.draw_card(5)
    report = analyzer.analyse(saved(picture))
    assert (report.problems, report.wounds[0].area_cm2) == ([quality.MARKER_APART], None)


def test_two_cards_give_no_scale(scene):
    picture = scene.picture.copy()
    picture[1350:1530, 850:1150] = card.draw_card(5)
    assert find_marker(picture) is None


def test_the_grey_patches_undo_a_colour_cast(scene):
    warm = cv2.transform(scene.picture, np.diag([1.12, 1, 0.8]))
    restored = white_balanced(warm, find_marker(warm))
    before, after = (picture.mean(axis=(0, 1)) for picture in (scene.picture, restored))
    assert after / after.sum() == pytest.approx(before / before.sum(), abs=0.005)


def test_the_sheet_prints_cards_at_their_true_size(run, tmp_path):
    assert run(marker, tmp_path / "sheet.pdf").exit_code == 0
    pdf = (tmp_path / "sheet.pdf").read_bytes()
    page_mm = float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) * 25.4 / 72
    page = np.asarray(Image.open(io.BytesIO(pdf[pdf.index(b"\xff\xd8") :])))
    one_card = find_marker(page[950:1770, 100:1380])
    start, end = projected(np.array([(0, 0), (page.shape[1] / page_mm * 50, 0)]), one_card.to_mm)
    assert np.linalg.norm(end - start) == pytest.approx(50, rel=0.003)
