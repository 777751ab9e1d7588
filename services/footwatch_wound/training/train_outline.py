"""Train the wound outline on varied crops of real photos, healthy skin and drawn scenes."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from footwatch_wound.photo import scenes
from footwatch_wound.pixels import Mask, Picture, Points, fitted, unpadded
from footwatch_wound.training import augment, photo_sets
from footwatch_wound.training.fitting import dice_loss, fit, logits_of
from footwatch_wound.training.networks import Segmenter
from footwatch_wound.training.photo_sets import Outlined

# Side and count of the crops, in turn. Small ones are cheap; large ones teach context.
_BATCH_SHAPES = ((160, 16), (192, 12), (160, 16), (288, 6))
_SHARE_OF_MISTAKES = 0.2
_DRAWN_SEEDS = range(1_000_000, 1_000_040)


def train(datasets: Path, site: Path | None, steps: int, checkpoint: Path | None) -> nn.Module:
    torch.manual_seed(0)
    network = Segmenter(classes=1)
    nn.init.constant_(network.head.bias, -2)  # type: ignore[arg-type]
    sources = _sources(datasets, site)
    shares = np.array([share for share, _ in sources])

    mistakes: deque[tuple[Outlined, Points]] = deque(maxlen=300)

    def any_photo(rng: Generator) -> Outlined:
        photos = sources[rng.choice(len(sources), p=shares / shares.sum())][1]
        return photos[rng.integers(len(photos))]

    def any_crop(side: int, rng: Generator) -> tuple[Picture, Mask]:
        if len(mistakes) > 30 and rng.random() < _SHARE_OF_MISTAKES:
            photo, point = mistakes[rng.integers(len(mistakes))]
            zoom = augment.log_uniform(0.8, 2 if rng.random() < 0.3 else 1.25, rng)
            return _crop(photo, point + rng.uniform(-0.25, 0.25, 2) * side / zoom, zoom, side, rng)
        photo = any_photo(rng)
        return _crop(photo, *_framing(photo, side, rng), side, rng)

    def next_loss(step: int) -> Tensor:
        rng = np.random.default_rng(step)
        if step % 3 == 0:
            photo = any_photo(rng)
            mistakes.extend((photo, point) for point in _mistaken_points(network, photo, rng))
        side, count = _BATCH_SHAPES[step % len(_BATCH_SHAPES)]
        crops = [any_crop(side, rng) for _ in range(count)]
        logits = logits_of(network, [picture for picture, _ in crops])
        truth = torch.from_numpy(np.stack([wound for _, wound in crops]))[:, None] / 255
        truth = functional.avg_pool2d(truth, 2)
        probability = logits.sigmoid()
        return (
            functional.binary_cross_entropy_with_logits(logits, truth)
            + 0.6 * dice_loss(probability, truth, over=(0, 1, 2, 3))
            + 0.4 * dice_loss(probability, truth, over=(1, 2, 3))
        )

    return fit(network, next_loss, steps, rate=3e-4, checkpoint=checkpoint)


def _sources(datasets: Path, site: Path | None) -> list[tuple[float, list[Outlined]]]:
    """Each set of photos with its share of the crops."""
    skin = map(photo_sets.read_picture, photo_sets.clear_of_validation(datasets, "azh/train/N"))
    sources = [
        (0.87, _read(photo_sets.fuseg_split(datasets)[0], 512)),
        (0.08, _read(photo_sets.clear_of_validation(datasets, "medetec/images"), 288)),
        (0.025, [_trimmed(picture, np.zeros_like(picture[..., 0]), 256) for picture in skin]),
        (0.025, [_drawn(seed) for seed in _DRAWN_SEEDS]),
    ]
    if site:
        sources.append((1.0, _read(photo_sets.photos_in(site / "images"), 512)))
    return sources


def _read(paths: Sequence[Path], long_side: int) -> list[Outlined]:
    photos = map(photo_sets.read_outlined, paths)
    return [_trimmed(photo.picture, photo.wound, long_side) for photo in photos]


def _trimmed(picture: Picture, wound: Mask, long_side: int) -> Outlined:
    inside = unpadded(picture)
    return Outlined(fitted(picture[inside], long_side), fitted(wound[inside], long_side))


def _drawn(seed: int) -> Outlined:
    area_cm2 = augment.log_uniform(0.3, scenes.MAX_AREA_CM2, np.random.default_rng(seed))
    scene = scenes.render(area_cm2, seed, tilt_degrees=seed % 30)
    return _trimmed(scene.picture, scene.wound.astype(np.uint8) * 255, 800)


def _mistaken_points(network: nn.Module, photo: Outlined, rng: Generator) -> list[Points]:
    """Crops are mostly of wounds, so whole photos are searched for what else misleads."""
    height, width = (side // 32 * 32 for side in photo.wound.shape)
    picture = augment.relight(photo.picture[:height, :width], rng)
    with torch.no_grad():
        probability = logits_of(network.eval(), [picture])[0, 0].sigmoid().numpy()
    network.train()
    error = np.abs(probability - photo.wound[:height:2, :width:2] / 255).astype(np.float32)
    # Erosion drops the thin disagreements along a wound's edge.
    _, worst, _, point = cv2.minMaxLoc(cv2.blur(cv2.erode(error, np.ones((4, 4))), (3, 3)))
    return [2 * np.array(point, float)] if worst > 0.3 else []


def _framing(photo: Outlined, side: int, rng: Generator) -> tuple[Points, float]:
    """The centre and zoom of a crop, most often on a wound."""
    outlines = cv2.findContours(photo.wound, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    zoom = augment.log_uniform(0.7, 1.5, rng)
    if outlines and rng.random() < 0.8:
        # Longer edges come up more often, but every small wound gets its turn.
        lengths = np.sqrt([len(outline) for outline in outlines])
        x, y, width, height = cv2.boundingRect(
            outlines[rng.choice(len(outlines), p=lengths / lengths.sum())]
        )
        if rng.random() < 0.45:
            close = side * augment.log_uniform(0.3, 1.1, rng) / max(width, height)
            zoom = float(np.clip(close, 0.7, 4.5))
        centre = np.array([x + width / 2, y + height / 2]) + rng.uniform(-0.3, 0.3, 2) * side / zoom
    else:
        zoom = augment.log_uniform(0.7, 3, rng) if rng.random() < 0.3 else zoom
        centre = _reddish_point(photo.picture, rng)
    return centre, zoom


def _crop(
    photo: Outlined, centre: Points, zoom: float, side: int, rng: Generator
) -> tuple[Picture, Mask]:
    picture, wound = augment.view(photo.picture, photo.wound, centre, zoom, side, rng)
    if rng.random() < 0.12:
        picture = augment.darken_skin(picture, wound, rng)
    elif rng.random() < 0.04:
        picture = augment.blacken_wound(picture, wound, rng)
    if rng.random() < 0.15:
        picture, wound = augment.add_clutter(picture, wound, rng)
    return augment.relight(picture, rng), wound


def _reddish_point(picture: Picture, rng: Generator) -> Points:
    """Toes, nails and stains are mistaken for wounds; walls and sheets seldom are."""
    points = rng.integers(0, picture.shape[1::-1], (3, 2))
    colours = picture[points[:, 1], points[:, 0]].astype(int)
    return np.asarray(points[np.argmax(colours[:, 0] - colours[:, 1])], float)
