"""From a file's bytes to a matrix of °C, with NaN for pixels marked as background."""

import csv
import gzip
import io
import struct
import zlib

import charset_normalizer
import numpy as np
from PIL import Image, UnidentifiedImageError

from footwatch.delimiters import matrix_delimiter
from footwatch.extras import MissingExtra, explain_missing_extra
from footwatch_wound.pixels import Floats

MAX_BYTES = 20_000_000
MAX_PIXELS = 2_000_000
CENTIKELVIN = (0.01, -273.15)  # gain and offset from a TIFF's counts to °C
_MIN_SIDE = 12
_NO_TEMPERATURES = (
    "it is a picture with no temperatures in it. "
    "Export a CSV matrix, a 16-bit TIFF or a radiometric JPEG from the camera's software"
)
_TOO_LARGE = f"it is over {MAX_BYTES // 10**6} MB or {MAX_PIXELS // 10**6} megapixels"


class UnreadableThermogram(ValueError):
    """The message gives the cause, as a clause about the file."""


def read_temperatures(data: bytes, tiff_scale: tuple[float, float] = CENTIKELVIN) -> Floats:
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UnreadableThermogram(_TOO_LARGE)
        try:
            image = Image.open(io.BytesIO(data), formats=("JPEG", "TIFF", "PNG", "BMP", "WEBP"))
        except UnidentifiedImageError:
            celsius = _from_text(str(charset_normalizer.from_bytes(data).best() or ""))
        else:
            celsius = _from_flir(data) if image.format == "JPEG" else _from_tiff(image, *tiff_scale)
    except UnreadableThermogram:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableThermogram(_TOO_LARGE) from error
    except (OSError, EOFError, ValueError, KeyError, struct.error, zlib.error, csv.Error) as error:
        raise UnreadableThermogram("it is cut short or damaged") from error
    if celsius.size > MAX_PIXELS:
        raise UnreadableThermogram(_TOO_LARGE)
    return np.where(np.isfinite(celsius) & (celsius != 0), celsius, np.nan).astype(np.float32)


def _from_flir(data: bytes) -> Floats:
    header = data.find(b"FFF\0", data.find(b"FLIR\0\1\0"))
    if header < 0:
        raise UnreadableThermogram(_NO_TEMPERATURES)
    # flyr would walk through millions of records in a little-endian or damaged directory.
    if int.from_bytes(data[header + 28 : header + 32], "big") > 1000:
        raise UnreadableThermogram(
            "this camera's FLIR layout is not supported. Export a CSV matrix"
        )
    try:
        with explain_missing_extra("it is a FLIR JPEG, which"):
            import flyr
    except MissingExtra as error:
        raise UnreadableThermogram(f"{error}. Or export a CSV matrix") from error
    return np.asarray(flyr.unpack(io.BytesIO(data)).celsius)


def _from_tiff(image: Image.Image, gain: float, offset: float) -> Floats:
    if image.format != "TIFF" or not image.mode.startswith(("I", "F")):
        raise UnreadableThermogram(_NO_TEMPERATURES)
    if image.width * image.height > MAX_PIXELS:
        raise UnreadableThermogram(_TOO_LARGE)
    values = np.asarray(image, np.float64)
    return values if image.mode == "F" else np.where(values == 0, 0, values * gain + offset)


def _from_text(text: str) -> Floats:
    """Title lines above the matrix and notes below it are passed over."""
    lines = text.splitlines()
    table = list(csv.reader(lines, delimiter=matrix_delimiter(lines), skipinitialspace=True))
    wide = [n for n, row in enumerate(table) if sum(map(_is_number, row[:200])) >= 3]
    if len(wide) < _MIN_SIDE:
        raise UnreadableThermogram("it holds no matrix of temperatures, with one cell a pixel")
    rows = {n + 1: table[n] for n in range(wide[0], wide[-1] + 1) if "".join(table[n]).strip()}
    width = len(table[wide[0]])
    for line, row in rows.items():
        if len(row) != width:
            raise UnreadableThermogram(f"line {line} has {len(row)} cells, not {width}")
    # FLIR's exports keep the first column for a frame's name.
    first = int(not any(_is_number(row[0]) for row in rows.values()))
    matrix = np.array([[_cell(cell, line) for cell in row[first:]] for line, row in rows.items()])
    return _without_numbering(_without_numbering(matrix).T).T


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def _cell(cell: str, line: int) -> float:
    try:
        return float(cell.strip().replace(",", ".") or "nan")
    except ValueError:
        raise UnreadableThermogram(
            f"line {line} has {cell[:20]!r}, which is not a number"
        ) from None


def _without_numbering(matrix: Floats) -> Floats:
    """A first row of 1, 2, 3 and so on is a spreadsheet's header."""
    return matrix[1:] if (np.diff(matrix[0, 1:]) == 1).all() else matrix
