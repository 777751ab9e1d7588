import gzip
import io
import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from footwatch_cli.commands.thermogram import thermogram
from footwatch_wound.thermal import analysis
from footwatch_wound.thermal.angiosomes import index_class
from footwatch_wound.thermal.asymmetry import compare
from footwatch_wound.thermal.reading import UnreadableThermogram, read_temperatures
from footwatch_wound.thermal.soles import find_sole
from tests.wound.files import saved

EDGE = [(6, 4), (18, 0), (44, 12), (62, 36), (58, 90), (50, 150), (34, 164), (16, 152), (14, 90),
        (0, 46)]  # fmt: skip
SHAPE = cv2.fillPoly(np.zeros((165, 63), np.uint8), [np.array(EDGE)], 1) > 0
LEFT = np.where(SHAPE, 28.5 + np.linspace(0, 3, 165)[:, None], 0).round(2)
RIGHT = np.where(SHAPE, LEFT + 0.3, 0)[:, ::-1].round(2)


def csv(matrix, delimiter=",", ending="\n"):
    return ending.join(delimiter.join(f"{cell:g}" for cell in row) for row in matrix)


def sole(matrix, side):
    return find_sole(np.where(matrix == 0, np.nan, matrix).astype(np.float32), side)


def report(left, right):
    return analysis.analyse_soles(sole(left, "left"), sole(right, "right"))


def with_spot(matrix, degrees, centre):
    return matrix + degrees * cv2.circle(np.zeros(matrix.shape), centre, 7, 1, -1)


NUMBERED = np.block([[np.arange(64)], [np.arange(165)[:, None], LEFT]])
SAVED = {
    "csv": csv(LEFT).encode(),
    "gzip": gzip.compress(csv(LEFT).encode()),
    "excel": ("\ufeff" + csv(LEFT, ";", "\r\n").replace(".", ",")).encode(),
    "windows": ("Températures (°C)\n" + csv(LEFT)).encode("cp1252"),
    "unicode text": csv(LEFT, "\t", "\r\n").encode("utf-16"),
    "tabs": csv(LEFT, "\t").encode(),
    "spaces": csv(LEFT, " ").encode(),
    "numbered": csv(NUMBERED).encode(),
    "flir tools": ("File:,left.jpg\n\nFrame 1," + csv(LEFT, ending="\n,")).encode(),
    "tiff": saved(np.where(SHAPE, (LEFT + 273.15) * 100, 0).round().astype(np.uint16), "TIFF"),
    "float tiff": saved(LEFT.astype(np.float32), "TIFF"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_every_way_of_saving_gives_the_same_temperatures(kind):
    assert np.nan_to_num(read_temperatures(SAVED[kind])) == pytest.approx(LEFT, abs=0.001)


FALSE_COLOUR = cv2.applyColorMap((LEFT * 8).astype(np.uint8), cv2.COLORMAP_JET)
REFUSED = {
    "jpeg": (saved(FALSE_COLOUR), "no temperatures"),
    "png": (saved(FALSE_COLOUR, "PNG"), "no temperatures"),
    "8-bit tiff": (saved(FALSE_COLOUR[..., 0], "TIFF"), "no temperatures"),
    "fahrenheit": (csv(np.where(SHAPE, LEFT * 1.8 + 32, 0)).encode(), "not skin in °C"),
    "cut short": (SAVED["csv"][:-200], "line 164 has"),
    "cut gzip": (SAVED["gzip"][:-200], "cut short"),
    "a word": (csv(LEFT).replace("30,", "hot,", 1).encode(), "'hot'"),
    "empty": (b"", "no matrix"),
    "a wall": (csv(np.full((60, 80), 24.5)).encode(), "no sole stands out"),
    "huge": (gzip.compress(bytes(21_000_000), 1), "over 20 MB"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_file_without_a_sole_in_celsius_is_refused_with_the_cause(kind):
    data, cause = REFUSED[kind]
    with pytest.raises(UnreadableThermogram, match=cause):
        find_sole(read_temperatures(data), "left")


def test_the_index_is_the_mean_gap_from_the_reference():
    found = report(SHAPE * 30.5, SHAPE[:, ::-1] * 25.0)
    assert (found.left.tci, found.right.tci, found.tci) == (4.5, 1.0, 2.75)
    assert [index_class(tci) for tci in (0, 2, 2.01, 4.5, 5, 5.01)] == [1, 1, 2, 4, 4, 5]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(-25, 25), st.booleans(), st.floats(0.7, 1.6))
def test_a_hot_spot_is_found_however_the_foot_was_framed(angle, heel_up, zoom):
    hot = ndimage.zoom(with_spot(RIGHT, 3.2, (48, 42)), zoom, order=0)
    framed = ndimage.rotate(hot, angle + 180 * heel_up, order=0)
    [spot] = report(LEFT, framed).hot_spots
    assert (spot.foot, spot.angiosome) == ("right", "medial_plantar")
    assert spot.difference_c == pytest.approx(3.5, abs=0.3)
    assert not report(LEFT, ndimage.rotate(RIGHT, angle + 180 * heel_up, order=0)).hot_spots


def test_a_difference_under_the_threshold_is_no_hot_spot():
    assert not report(with_spot(LEFT, 2.3, (30, 140)), RIGHT).hot_spots
    assert report(with_spot(LEFT, 2.8, (30, 140)), RIGHT).hot_spots[0].foot == "left"


def test_both_soles_are_found_in_one_frame_of_a_room():
    frame = np.pad(np.hstack([RIGHT, np.zeros((165, 20)), with_spot(LEFT, 4, (38, 135))]), 30)
    frame = np.where(frame == 0, np.random.default_rng(0).normal(21, 0.2, frame.shape), frame)
    found = report(frame, frame)
    assert [(s.foot, s.angiosome) for s in found.hot_spots] == [("left", "lateral_calcaneal")]
    assert found.right.tci == pytest.approx(report(LEFT, RIGHT).right.tci, abs=0.05)
    assert found.problems == [analysis.FOUND_BY_WARMTH]


def test_mix_ups_and_unlike_feet_are_pointed_out():
    assert report(LEFT, RIGHT).problems == []
    assert analysis.SWAPPED in report(RIGHT, LEFT).problems
    assert analysis.IDENTICAL in report(LEFT, LEFT).problems
    assert analysis.UNLIKE in report(LEFT[35:], RIGHT).problems


def warm_halves(picture):
    """Seen from below, the right sole is on the left. The legend is under the soles."""
    red, _, blue = np.asarray(picture, int)[:-130].transpose(2, 0, 1)
    halves = zip(("right sole", "left sole"), np.hsplit(red > blue + 100, 2), strict=True)
    return [name for name, warm in halves if warm.any()]


def test_a_warm_spot_looks_warm_on_its_own_sole():
    left, right = sole(LEFT, "left"), sole(with_spot(RIGHT, 4, (25, 135)), "right")
    assert warm_halves(Image.open(io.BytesIO(compare(left, right).picture()))) == ["right sole"]


def test_the_command_keeps_the_research_score_out_of_sight(run, tmp_path):
    left, right = tmp_path / "left.csv", tmp_path / "right.csv"
    left.write_text(csv(with_spot(LEFT, 4, (38, 135))))
    right.write_text(csv(RIGHT))
    plain = json.loads(run(thermogram, left, right, "--json", "--map", tmp_path / "m.jpg").stdout)
    assert plain["left"]["tci"] > 4 and len(plain["hot_spots"]) == 1
    assert "diabetic_pattern" not in plain
    assert warm_halves(Image.open(tmp_path / "m.jpg")) == ["left sole"]
    research = json.loads(run(thermogram, left, right, "--json", "--research").stdout)
    assert 0 < research["diabetic_pattern"]["left"]["foot"] <= 1
    refused = run(thermogram, left, tmp_path / "m.jpg")
    assert refused.exit_code == 1 and "m.jpg: it is a picture with no temp" in refused.stderr


@pytest.mark.datasets
def test_radiometric_jpegs_give_temperatures_or_a_reason(datasets):
    folder = datasets / "thermograms/flir"
    celsius = read_temperatures((folder / "flir_example.jpg").read_bytes())
    assert celsius.shape == (320, 240) and 20 < celsius.min() < 30 < celsius.max() < 70
    with pytest.raises(UnreadableThermogram, match="layout is not supported"):
        read_temperatures((folder / "zenmuse_xtr.jpg").read_bytes())


@pytest.mark.datasets
@pytest.mark.torch
def test_the_index_agrees_with_its_authors(datasets):
    from footwatch_wound.training.thermal_set import subjects

    people = subjects(datasets)
    reports = [analysis.analyse_soles(*person.soles) for person in people]
    ours = np.array([(found.left.tci, found.right.tci) for found in reports])
    assert ours.size == 334
    assert np.abs(ours - [person.published_tci for person in people]).mean() < 0.05
