import io

import cv2
import numpy as np
import pytest
from PIL import Image

from footwatch_wound.photo import quality
from footwatch_wound.photo.scenes import draw_scene
from footwatch_wound.photo.tissue import CALLUS, CLASSES, SLOUGH, callus_rim, tissue_shares
from tests.wound.files import saved

SPOILT = {
    "dark": (lambda p: p // 6, quality.DARK),
    "blurred": (lambda p: cv2.GaussianBlur(p, (0, 0), 12), quality.BLURRED),
    "burnt out": (lambda p: cv2.convertScaleAbs(p, alpha=2.2), quality.GLARE),
    "far": (lambda p: np.pad(p[::4, ::4], ((400,), (400,), (0,)), "edge"), quality.TOO_FAR),
    "no foot": (lambda p: p[:200], quality.TOO_FAR),
    "grey": (lambda p: cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), quality.TOO_FAR),
    "thumbnail": (lambda p: p[::16, ::16], quality.TOO_SMALL),
    "one pixel": (lambda p: p[:1, :1], quality.TOO_SMALL),
    "a strip": (lambda p: p[:2], quality.TOO_SMALL),
    "black": (np.zeros_like, quality.DARK),
}


@pytest.mark.parametrize("name", SPOILT)
def test_a_poor_photo_is_not_judged_and_gives_no_figures(analyzer, scene, name):
    spoil, advice = SPOILT[name]
    report = analyzer.analyse(saved(spoil(scene.picture)))
    assert (report.judged, report.problems) == (False, [advice])
    assert all(wound.area_cm2 is None and wound.tissue is None for wound in report.wounds)


@pytest.mark.parametrize("seed", range(4))
def test_a_good_photo_of_a_healthy_sole_says_no_wound(analyzer, seed):
    report = analyzer.analyse(draw_scene(0, seed))
    assert (report.judged, report.problems, report.wounds) == (True, [], [])


def test_two_wounds_are_reported_apart_and_largest_first(analyzer, scene):
    x, y, width, height = cv2.boundingRect(scene.wound.view(np.uint8))
    picture, bed = scene.picture.copy(), scene.wound[y : y + height : 2, x : x + width : 2]
    second = picture[y + 260 :, x + 30 :][: bed.shape[0], : bed.shape[1]]
    second[bed] = scene.picture[y : y + height : 2, x : x + width : 2][bed]
    areas = [wound.area_cm2 for wound in analyzer.analyse(saved(picture)).wounds]
    assert areas == pytest.approx([4, 1], rel=0.25)


def test_a_red_wound_reads_as_granulation_and_a_black_one_as_necrosis(analyzer, scene):
    black = np.where(scene.wound[..., None], scene.picture[..., :1] // 5, scene.picture)
    for picture, expected in ((scene.picture, "granulation"), (black, "necrosis")):
        tissue = analyzer.analyse(saved(picture)).wounds[0].tissue
        assert max(tissue, key=tissue.get) == expected
        assert sum(tissue.values()) == pytest.approx(1, abs=0.01)


def test_callus_around_a_wound_does_not_dilute_its_bed():
    tissue = np.zeros((40, 40), int)
    tissue[:20, :20] = tissue[30:, 30:] = CALLUS
    tissue[5:15, 5:15] = SLOUGH
    logits = np.eye(len(CLASSES))[tissue]
    assert tissue_shares(logits, tissue == SLOUGH)["slough"] == 1
    assert callus_rim(logits, tissue == SLOUGH) == 0.75


def test_the_wound_type_comes_with_probabilities_and_a_heat_map(analyzer, scene):
    photo = saved(scene.picture)
    [wound] = analyzer.analyse(photo).wounds
    classes = wound.labels["wound-type"]
    assert classes[wound.wound_type] == max(classes.values())
    assert sum(classes.values()) == pytest.approx(1, abs=0.01)
    assert Image.open(io.BytesIO(analyzer.heat_maps(photo, wound)["wound-type"])).width == 320
