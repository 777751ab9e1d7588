"""The printed marker card: its layout in millimetres, and how it is drawn."""

import cv2
import numpy as np

from footwatch_wound.pixels import Picture, Points

WIDTH_MM, HEIGHT_MM = 60, 36
TAG_MM = 12
TAG_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
# Four tags far apart fix the perspective much better than one tag of the same total area.
TAG_ORIGINS_MM = {20: (3, 3), 21: (45, 3), 22: (45, 21), 23: (3, 21)}

PATCH_MM = 8
GREY_PATCHES = {(18, 5): (255, 255, 255), (26, 5): (170, 170, 170), (34, 5): (100, 100, 100)}
# No red or yellow: nothing on the card should look like wound tissue.
COLOUR_PATCHES = {(18, 23): (0, 160, 200), (26, 23): (60, 150, 70), (34, 23): (50, 60, 160)}


def rectangle(x: float, y: float, width: float, height: float) -> Points:
    """Corners clockwise from the top left, the order in which tags are detected."""
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], np.float64)


def draw_card(px_per_mm: int) -> Picture:
    card = np.full((HEIGHT_MM * px_per_mm, WIDTH_MM * px_per_mm, 3), 255, np.uint8)

    def square(origin: tuple[int, int], side_mm: int) -> Picture:
        x, y, side = origin[0] * px_per_mm, origin[1] * px_per_mm, side_mm * px_per_mm
        return card[y : y + side, x : x + side]

    for tag, origin in TAG_ORIGINS_MM.items():
        code = cv2.aruco.generateImageMarker(TAG_DICTIONARY, tag, TAG_MM * px_per_mm)
        square(origin, TAG_MM)[:] = code[..., None]
    for origin, colour in (GREY_PATCHES | COLOUR_PATCHES).items():
        square(origin, PATCH_MM)[:] = colour
    return card
