"""The map of two soles' differences in temperature, with its sides and its legend."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from footwatch_wound.photo.drawing import jpeg
from footwatch_wound.pixels import Floats, Mask, Picture

_ZOOM = 4
# From no warmer, through the limit of a hot spot, to twice that.
_COLOURS = np.array([(222, 228, 232), (255, 226, 120), (250, 140, 40), (215, 40, 30), (130, 0, 20)])
_INK, _PAPER = (22, 35, 43), (255, 255, 255)
_HEAD, _FOOT, _INSET = 50, 130, 70


def draw_map(difference: Floats, limit: float, hot: Mask) -> bytes:
    """`difference` is left minus right, laid out as a left sole. They are seen from below."""
    right = _sole(-difference, limit, hot)[:, ::-1]
    soles = np.hstack([right, _sole(difference, limit, hot)])
    height, width = soles.shape[:2]
    page = Image.new("RGB", (width, _HEAD + height + _FOOT), _PAPER)
    page.paste(Image.fromarray(soles), (0, _HEAD))
    top, span = _HEAD + height + 45, width - 2 * _INSET
    page.paste(Image.fromarray(_coloured(np.tile(np.linspace(0, 1, span), (28, 1)))), (_INSET, top))
    words = {
        (width / 4, 30): "Right sole",
        (3 * width / 4, 30): "Left sole",
        (width / 2, top - 25): "Warmer than the other foot by, in °C",
        (_INSET, top + 50): "0",
        (width / 2, top + 50): f"{limit:g}: hot spot",
        (width - _INSET, top + 50): f"{2 * limit:g}+",
    }
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(28)
    for place, text in words.items():
        pen.text(place, text, _INK, font, anchor="mm")
    pen.line([(width / 2, top), (width / 2, top + 34)], _INK, 2)
    return jpeg(np.asarray(page))


def _sole(excess: Floats, limit: float, hot: Mask) -> Picture:
    large = cv2.resize(excess, None, fx=_ZOOM, fy=_ZOOM)
    colours = _coloured(np.nan_to_num(large) / (2 * limit))
    picture = np.where(np.isfinite(large)[..., None], colours, _PAPER).astype(np.uint8)
    spots = cv2.resize((hot & (excess > 0)).astype(np.float32), None, fx=_ZOOM, fy=_ZOOM) > 0.5
    for region, width in ((np.isfinite(large), 1), (spots, 3)):
        edges = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, edges, -1, _INK, width, cv2.LINE_AA)
    return picture


def _coloured(levels: Floats) -> Picture:
    stops = np.linspace(0, 1, len(_COLOURS))
    return np.dstack([np.interp(levels, stops, channel) for channel in _COLOURS.T]).astype(np.uint8)
