"""Pictures of the results: masks, outlines over the photo, and heat maps."""

import io
from collections.abc import Container, Iterable, Sequence

import cv2
import numpy as np
from PIL import Image

from footwatch_wound.photo.decoding import Photo, decode
from footwatch_wound.photo.report import PhotoReport
from footwatch_wound.pixels import Floats, Mask, Picture, Points


def jpeg(picture: Picture) -> bytes:
    """Made from bare pixels, so it carries no location or other metadata."""
    out = io.BytesIO()
    Image.fromarray(picture).save(out, "JPEG", quality=88)
    return out.getvalue()


def mask_of(report: PhotoReport) -> Mask:
    """Upright and full size: 255 on a wound, 0 elsewhere."""
    mask = np.zeros((report.height, report.width), np.uint8)
    for wound in report.wounds:
        cv2.fillPoly(mask, [np.array(wound.outline, np.int32)], 255)
    return mask


def in_picture(outline: Iterable[Sequence[float]], photo: Photo) -> Points:
    """From the original's pixels to those of the reduced picture."""
    points = (np.array([tuple(point) for point in outline]) + 0.5) / photo.reduction - 0.5
    return np.asarray(points.round(), np.int32)


def overlay(
    photo: bytes, outlines: Iterable[Iterable[Sequence[float]]], greyed: Container[int] = ()
) -> bytes:
    """The upright photo, at most 1600 pixels a side, with each outline drawn and numbered."""
    decoded = decode(photo)
    picture = decoded.picture.copy()
    pen = max(1, round(max(picture.shape) / 500))
    for number, outline in enumerate(outlines, 1):
        points = in_picture(outline, decoded)
        x, y = points[points[:, 1].argmin()].tolist()
        at = (x, max(21 * pen, y - 5 * pen))
        ink = (170, 170, 170) if number in greyed else (0, 255, 255)
        for colour, width in (((0, 0, 0), pen + 2), (ink, pen)):
            cv2.polylines(picture, [points], True, colour, width, cv2.LINE_AA)
            cv2.putText(picture, str(number), at, cv2.FONT_HERSHEY_PLAIN, 1.5 * pen, colour, width)
    return jpeg(picture)


def tinted(picture: Picture, heat: Floats) -> Picture:
    """Lay heat from 0 to 1 over the picture, from dark blue through green to red."""
    levels = (cv2.resize(heat, picture.shape[1::-1]).clip(0, 1) * 255).astype(np.uint8)
    colours = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    return cv2.addWeighted(picture, 0.55, colours, 0.45, 0)
