"""What other cameras, rooms and patients do to a photo, imitated for training."""

import cv2
import numpy as np
from numpy.random import Generator

from footwatch_wound.marker import card
from footwatch_wound.pixels import Floats, Mask, Picture, Points


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _placement(source: Points, target: Points, zoom: float, rng: Generator) -> Floats:
    """An affine map with a random turn and a slight stretch, taking source to target."""
    angle = 90 * rng.integers(4) + rng.uniform(-45, 45) * (rng.random() < 0.6)
    stretch = log_uniform(0.87, 1.15, rng)
    linear = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2] * (stretch, 1 / stretch)
    return np.column_stack([linear, target - linear @ source])


def view(
    picture: Picture,
    mask: Mask,
    centre: Points,
    zoom: float,
    side: int,
    rng: Generator,
    mask_sampling: int = cv2.INTER_LINEAR,
) -> tuple[Picture, Mask]:
    """A turned and mirrored square about the centre."""
    placement = _placement(centre, np.full(2, side / 2), zoom, rng)
    border = cv2.BORDER_REFLECT if rng.random() < 0.6 else cv2.BORDER_CONSTANT
    if zoom < 0.7:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.4 / zoom)
    picture, mask = (
        cv2.warpAffine(layer, placement, (side, side), flags=sampling, borderMode=border)
        for layer, sampling in ((picture, cv2.INTER_LINEAR), (mask, mask_sampling))
    )
    return (cv2.flip(picture, 1), cv2.flip(mask, 1)) if rng.random() < 0.5 else (picture, mask)


def relight(picture: Picture, rng: Generator, strength: float = 1) -> Picture:
    """Colour cast, exposure, contrast, saturation, shadow, blur, noise and compression."""
    light: Floats = picture.astype(np.float32) / 255
    if rng.random() < 0.8:
        saturation = log_uniform(0.65, 1.35, rng) ** strength
        mixing = saturation * np.eye(3) + (1 - saturation) / 3
        gains = np.exp(strength * (rng.normal(0, 0.07, 3) + rng.normal(-0.04, 0.17)))
        light = cv2.transform(light, gains[:, None] * mixing).clip(0, 1)
        light **= log_uniform(0.7, 1.4, rng) ** strength
    if rng.random() < 0.25:
        shade = rng.uniform(1 - 0.45 * strength, 1.1, (3, 3)).astype(np.float32)
        light *= cv2.resize(shade, light.shape[1::-1], interpolation=cv2.INTER_CUBIC)[..., None]
    if rng.random() < 0.3:
        blurred = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.6, 1.5))
        light = blurred if rng.random() < 0.5 else 2 * light - blurred
    if rng.random() < 0.2:
        light += rng.uniform(0.005, 0.03) * rng.standard_normal(light.shape, np.float32)
    picture = (light * 255).clip(0, 255).astype(np.uint8)
    return compressed(picture, int(rng.integers(40, 95))) if rng.random() < 0.3 else picture


def compressed(picture: Picture, quality: int) -> Picture:
    encoded = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def darken_skin(picture: Picture, wound: Mask, rng: Generator) -> Picture:
    """Melanin darkens the skin, blue most of all, and leaves the wound bed as it is."""
    absorbed = rng.uniform(0.3, 1) * np.array((0.75, 0.95, 1.05), np.float32)
    skin = 1 - cv2.GaussianBlur(wound.astype(np.float32) / 255, (0, 0), rng.uniform(1, 6))
    return np.asarray(picture * np.exp(-absorbed * skin[..., None]), np.uint8)


def blacken_wound(picture: Picture, wound: Mask, rng: Generator) -> Picture:
    """Eschar is rare in the public photos, and it is the worst thing to miss."""
    texture = picture.mean(axis=2, keepdims=True) * rng.uniform(0.12, 0.35)
    eschar = texture * (1 + rng.uniform(0, 1) * np.array((0.4, 0, -0.15)))
    cover = cv2.GaussianBlur(wound.astype(np.float32) / 255, (0, 0), 1)[..., None]
    return np.asarray(picture + (eschar - picture) * cover, np.uint8)


def add_clutter(picture: Picture, wound: Mask, rng: Generator) -> tuple[Picture, Mask]:
    """Lay a ruler, a colour chart or the marker card somewhere, hiding what is under it."""
    kind = rng.integers(4)
    thing = card.draw_card(3) if kind == 0 else _ruler(rng) if kind == 1 else _colour_chart(rng)
    height, width = thing.shape[:2]
    size = picture.shape[1::-1]
    placement = _placement(
        np.array([width, height]) / 2, rng.uniform(0, size), log_uniform(0.35, 1.3, rng), rng
    )
    cover = cv2.warpAffine(np.ones((height, width), np.float32), placement, size)
    laid = cv2.warpAffine(thing, placement, size) * rng.uniform(0.7, 1)
    picture = (picture * (1 - cover[..., None]) + laid).clip(0, 255).astype(np.uint8)
    return picture, (wound * (1 - cover)).astype(np.uint8)


def _ruler(rng: Generator) -> Picture:
    ruler = np.full((44, 320, 3), rng.integers(170, 256, 3), np.uint8)
    ink = rng.integers(0, 140, 3).tolist()
    for tick in range(64):
        cv2.line(ruler, (tick * 5, 0), (tick * 5, 9 if tick % 5 else 17), ink)
        if tick % 10 == 0:
            cv2.putText(ruler, str(tick // 10), (tick * 5, 36), cv2.FONT_HERSHEY_PLAIN, 1, ink)
    return ruler


def _colour_chart(rng: Generator) -> Picture:
    rows, columns, cell = int(rng.integers(1, 5)), int(rng.integers(3, 7)), 30
    chart = np.full((rows * cell, columns * cell, 3), rng.choice([20, 240]), np.uint8)
    gap = int(rng.integers(0, 5))
    for row, column in np.ndindex(rows, columns):
        tissue_like = rng.random() < 0.35
        colour = rng.integers((110, 10, 10), (240, 110, 90)) if tissue_like else rng.random(3) * 255
        x, y = column * cell, row * cell
        if gap == 4:
            cv2.circle(chart, (x + cell // 2, y + cell // 2), 12, colour.tolist(), -1)
        else:
            chart[y + gap : y + cell - gap, x + gap : x + cell - gap] = colour
    return chart
