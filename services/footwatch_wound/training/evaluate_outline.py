"""Score the outline through the code that serves it: on real, changed and drawn photos."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from footwatch.training.cards import table
from footwatch.training.scoring import mean, tally
from footwatch_wound.photo import scenes
from footwatch_wound.photo.analysis import Analyzer, PhotoReport
from footwatch_wound.photo.drawing import mask_of
from footwatch_wound.pixels import Floats, Picture, fitted, unpadded
from footwatch_wound.training import augment, photo_sets, tissue_sets
from footwatch_wound.training.dice import mean_dice, overlap, pooled_dice
from footwatch_wound.training.photo_sets import Outlined


def _cast(*gains: float) -> Callable[[Outlined], Outlined]:
    return lambda photo: Outlined(cv2.transform(photo.picture, np.diag(gains)), photo.wound)


def _turned(photo: Outlined) -> Outlined:
    size = photo.wound.shape[::-1]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 30, 1)
    return Outlined(*(cv2.warpAffine(layer, turn, size) for layer in (photo.picture, photo.wound)))


def _without_padding(photo: Outlined) -> Outlined:
    inside = unpadded(photo.picture)
    return Outlined(photo.picture[inside], photo.wound[inside])


def zoomed(photo: Outlined) -> Outlined:
    """The third of the photo around its largest wound, enlarged three times."""
    edges = cv2.findContours(photo.wound, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    size = np.array(photo.wound.shape[::-1])
    centre = max(edges, key=len).mean(axis=(0, 1)) if edges else size / 2
    side = int(size.min()) // 3
    x, y = np.clip(centre - side / 2, 0, size - side).astype(int)
    layers = (photo.picture, photo.wound)
    return Outlined(*(fitted(layer[y : y + side, x : x + side], 3 * side) for layer in layers))


CHANGES: dict[str, Callable[[Outlined], Outlined]] = {
    "Warm cast (red +15%, blue −15%)": _cast(1.15, 1, 0.85),
    "Cool cast (red −15%, blue +15%)": _cast(0.85, 1, 1.15),
    "JPEG quality 60": lambda photo: Outlined(augment.compressed(photo.picture, 60), photo.wound),
    "Turned 30°": _turned,
    "No padding": _without_padding,
    "3× zoom": zoomed,
}


def _analysed(analyzer: Analyzer, picture: Picture) -> PhotoReport:
    return analyzer.analyse(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())


def _overlaps(reports: Sequence[PhotoReport], photos: Sequence[Outlined]) -> Floats:
    pairs = zip(reports, photos, strict=True)
    return np.array([overlap(mask_of(report) > 0, photo.wound > 127) for report, photo in pairs])


def _dice_row(name: str, overlaps: Floats) -> list[str]:
    return [name, f"{pooled_dice(overlaps):.2f}", f"{mean_dice(overlaps):.2f}"]


def _scored(name: str, analyzer: Analyzer, photos: Sequence[Outlined]) -> list[str]:
    return _dice_row(name, _overlaps([_analysed(analyzer, p.picture) for p in photos], photos))


def _redness_baseline(photos: Sequence[Outlined], tuning: Sequence[Outlined]) -> Floats:
    def overlaps(threshold: int, among: Sequence[Outlined]) -> Floats:
        redness = (cv2.cvtColor(photo.picture, cv2.COLOR_RGB2LAB)[..., 1] for photo in among)
        pairs = zip(redness, among, strict=True)
        return np.array([overlap(red > threshold, photo.wound > 0) for red, photo in pairs])

    best = max(range(144, 176, 4), key=lambda level: pooled_dice(overlaps(level, tuning)).value)
    return overlaps(best, photos)


def _skin_away_from_wounds(photos: Sequence[Outlined], side: int = 128) -> list[Picture]:
    """From each photo, the square with the most skin colour that stays clear of every wound."""
    crops = []
    for photo in photos:
        skin = cv2.inRange(
            cv2.cvtColor(photo.picture, cv2.COLOR_RGB2YCrCb), (30, 137, 77), (255, 180, 130)
        )
        amount = cv2.blur(skin, (side, side), borderType=cv2.BORDER_CONSTANT)
        amount[cv2.dilate(photo.wound, np.ones((side + 24, side + 24))) > 0] = 0
        _, most, _, centre = cv2.minMaxLoc(amount)
        if most > 0.8 * 255:
            crops.append(cv2.getRectSubPix(photo.picture, (side, side), centre))
    return crops


def _area_row(analyzer: Analyzer, tilt: int) -> list[str]:
    errors = []
    for seed, area in enumerate(np.geomspace(0.5, 25, 20), start=100 * tilt):
        wounds = analyzer.analyse(scenes.draw_scene(area, seed, tilt)).wounds
        errors.append(100 * abs(sum(wound.area_cm2 or 0 for wound in wounds) / area - 1))
    within = [error <= 3 for error in errors]
    return [f"{tilt}°", f"{mean(errors):.1f}", f"{max(errors):.1f}", tally(within)]


def evaluate(analyzer: Analyzer, datasets: Path) -> list[str]:
    root = datasets / "photos"
    paths = photo_sets.photos_in(root / "fuseg/validation/images")
    photos = [photo_sets.read_outlined(path) for path in paths]
    reports = [analyzer.analyse(path.read_bytes()) for path in paths]
    tuning = [photo_sets.read_outlined(path) for path in photo_sets.fuseg_split(datasets)[1]]
    composites = [
        Outlined(photo.picture, (photo.tissue > 0).astype(np.uint8) * 255)
        for photo in tissue_sets.woundtissue(datasets)
    ]
    dice = [
        _dice_row(f"**FUSeg validation, {len(photos)} photos**", _overlaps(reports, photos)),
        _dice_row("Baseline: a threshold on redness", _redness_baseline(photos, tuning)),
        *(_scored(name, analyzer, list(map(change, photos))) for name, change in CHANGES.items()),
        _scored(
            f"{len(composites)} WoundTissue wounds laid on skin (simulated)", analyzer, composites
        ),
    ]

    def found_in(pictures: Sequence[Picture]) -> str:
        return tally([bool(_analysed(analyzer, picture).wounds) for picture in pictures])

    def azh(letters: str) -> list[Picture]:
        folders = (photo_sets.clear_of_validation(datasets, f"azh/test/{c}") for c in letters)
        return [photo_sets.read_picture(path) for folder in folders for path in folder]

    with_wound = [
        report for report, photo in zip(reports, photos, strict=True) if photo.wound.any()
    ]
    found = [
        ("FUSeg validation photos with a wound", tally([bool(r.wounds) for r in with_wound])),
        ("AZH test close-ups of diabetic wounds", found_in(azh("D"))),
        ("AZH test close-ups of other wounds", found_in(azh("PSV"))),
        ("AZH test crops of healthy skin", found_in(azh("N"))),
        ("FUSeg validation skin away from the wound", found_in(_skin_away_from_wounds(photos))),
    ]
    return [
        table(("Photos", "Dice over all pixels", "Mean Dice per photo"), dice),
        table(("Photos", "At least one wound found"), found),
        f"The quality check refused {tally([not r.judged for r in reports])} "
        "of the FUSeg validation photos.",
        "Area on **simulated** scenes, with wounds of 0.5 to 25 cm²:",
        table(
            ("Camera tilt", "Mean error, %", "Worst error, %", "Within 3%"),
            [_area_row(analyzer, tilt) for tilt in (0, 15, 30)],
        ),
    ]
