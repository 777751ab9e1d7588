"""A small close-up of a photo's wounds, for a row of visits."""

from collections.abc import Sequence

import cv2
import numpy as np

from footwatch_wound.photo.decoding import decode
from footwatch_wound.photo.drawing import in_picture, jpeg

_SIDE = 480


def thumbnail(photo: bytes, outlines: Sequence[Sequence[Sequence[float]]]) -> bytes:
    decoded = decode(photo)
    shapes = [in_picture(outline, decoded) for outline in outlines]
    rows, columns = decoded.picture.shape[:2]
    x, y, width, height = cv2.boundingRect(np.vstack(shapes)) if shapes else (0, 0, columns, rows)
    # Never closer than a fifth of the frame, so that a wound that shrinks looks smaller.
    side = max(width, height) * (1.4 if shapes else 1)
    zoom = _SIDE / max(side, max(rows, columns) / 5)
    shift = _SIDE / 2 - zoom * np.array([x + width / 2, y + height / 2])
    move = np.column_stack([np.eye(2) * zoom, shift])
    picture = cv2.warpAffine(decoded.picture, move, (_SIDE, _SIDE), borderValue=(243, 246, 247))
    drawn = [(shape * zoom + shift).round().astype(np.int32) for shape in shapes]
    cv2.polylines(picture, drawn, True, (0, 255, 255), 2, cv2.LINE_AA)
    return jpeg(picture.astype(np.uint8))
