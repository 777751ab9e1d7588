"""Drawn thermograms of two soles, for the demo."""

import io

import cv2
import numpy as np

_SIZE = (170, 68)
_SOLE = [(4, 20), (26, 15), (46, 23), (61, 36), (62, 80), (55, 118), (52, 150), (44, 165),
         (28, 166), (19, 152), (20, 118), (19, 92), (4, 64)]  # fmt: skip
_TOES = [(12, 17, 9), (27, 14, 5), (38, 17, 5), (48, 23, 5), (57, 32, 5)]
_FIRST_METATARSAL_HEAD = (19, 48)


def draw_soles(warmer_by: float) -> dict[str, bytes]:
    """By side, a CSV matrix in °C. The left ball is warmer than the right by this much."""
    shape = cv2.fillPoly(np.zeros(_SIZE, np.float32), [np.array(_SOLE)], (1.0,))
    for x, y, radius in _TOES:
        cv2.ellipse(shape, (x, y), (radius, round(radius * 1.6)), 0, 0, 360, (1.0,), -1)
    on_sole = cv2.GaussianBlur(shape, (0, 0), 1.5) > 0.5
    rows, columns = np.indices(_SIZE)
    usual = 28 + 1.5 * np.sin(np.pi * rows / _SIZE[0])
    x, y = _FIRST_METATARSAL_HEAD
    spot = warmer_by * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 200)
    soles = {"left": (usual + spot) * on_sole, "right": ((usual + 0.1) * on_sole)[:, ::-1]}
    files = {side: io.BytesIO() for side in soles}
    for side, matrix in soles.items():
        np.savetxt(files[side], matrix, "%.2f", ",")
    return {side: file.getvalue() for side, file in files.items()}
