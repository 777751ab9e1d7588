"""A CSV or Excel sheet as rows of text under its header, and the dates in it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import chain, islice
from pathlib import Path

import charset_normalizer
from dateutil import parser

from footwatch.delimiters import find_header

ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls")
LARGEST_FILE, MOST_ROWS = 200 << 20, 1_000_000
_TITLE_ROWS = 30
_IN_NUMBERS = re.compile(r"(\d{1,2})[./-] ?(\d{1,2})[./-] ?\d{2}")
_WITH_EXPONENT = re.compile(r"\d([.,]\d+)?[eE](-0[0-3]|\+0[0-3])")
_EXCEL_DAY_0 = date(1899, 12, 30)

# A line's number and its cells.
Row = tuple[int, list[str]]


class BadSheet(ValueError):
    """The message names the line and the cause."""


def read_rows(
    path: Path, needed: Sequence[str], meaning: Callable[[str], str | None]
) -> tuple[list[str], list[Row]]:
    """The header is the first row in which the titles' meanings include those needed."""
    if path.stat().st_size > LARGEST_FILE:
        raise BadSheet(f"it is over {LARGEST_FILE >> 20} MB")

    def meanings(titles: list[str]) -> list[str]:
        return list(filter(None, (meaning(_tidy(title)) for title in titles)))

    def is_header(titles: list[str]) -> bool:
        return set(needed) <= set(meanings(titles))

    is_workbook = path.suffix.lower().startswith(".xls")
    try:
        for table in _workbook(path) if is_workbook else _delimited(path, is_header):
            rows = ((number, list(map(_tidy, cells))) for number, cells in table)
            for _, header in islice(rows, _TITLE_ROWS):
                if is_header(header):
                    names = meanings(header)
                    if twice := [name for name in names if names.count(name) > 1]:
                        raise BadSheet(f"two columns mean '{twice[0]}'")
                    return header, _under(header, rows)
    except csv.Error as error:
        raise BadSheet(str(error)) from error
    raise BadSheet(f"it has no header row with the columns {', '.join(map(repr, needed))}")


def _under(header: list[str], rows: Iterator[Row]) -> list[Row]:
    body = list(islice(rows, MOST_ROWS + 1))
    if len(body) > MOST_ROWS:
        raise BadSheet(f"it has over {MOST_ROWS:,} rows")
    # A lone cell is a note, and a page break may repeat the header.
    body = [row for row in body if sum(map(bool, row[1])) > 1 and row[1] != header]
    if long := [number for number, cells in body if any(cells[len(header) :])]:
        raise BadSheet(f"line {long[0]} has more cells than the header")
    return body


def _tidy(cell: str) -> str:
    if _WITH_EXPONENT.fullmatch(cell):
        return f"{float(cell.replace(',', '.')):.10g}"
    return " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())


def _delimited(path: Path, is_header: Callable[[list[str]], bool]) -> Iterator[Iterable[Row]]:
    """The file's one table, from its header down, if it has a header."""
    text = str(charset_normalizer.from_path(path).best() or "").removeprefix("\ufeff")
    lines = io.StringIO(text, newline=None).readlines()
    if header := find_header(lines, is_header, _TITLE_ROWS):
        rows = csv.reader(lines[header.start :], delimiter=header.delimiter, skipinitialspace=True)
        yield ((header.start + rows.line_num, cells) for cells in rows)


def _workbook(path: Path) -> Iterator[Iterable[Row]]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as packed:
            if sum(part.file_size for part in packed.infolist()) > 10 * LARGEST_FILE:
                raise BadSheet(f"it unpacks to over {10 * LARGEST_FILE >> 20} MB")
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise BadSheet("it is not an .xlsx workbook; save it as one, or as CSV") from error
    for sheet in book.worksheets:
        yield enumerate(([_text(c.value, c.number_format) for c in row] for row in sheet.rows), 1)


def _text(value: object, style: str | None) -> str:
    if isinstance(value, int | float) and "%" in (style or ""):
        return f"{value * 100:.10g} %"
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


class Dates:
    """Whether the day or the month comes first is settled once, by all of a sheet's dates."""

    def __init__(self, cells: Iterable[str], day_first: bool | None) -> None:
        pairs = [tuple(map(int, m.groups())) for cell in cells if (m := _IN_NUMBERS.match(cell))]
        shown = {a > 12 for a, b in pairs if max(a, b) > 12}
        orders = set(chain(shown, [] if day_first is None else [day_first]))
        if len(orders) > 1:
            raise BadSheet("its dates put the day first in some places and the month in others")
        self._day_first = next(iter(orders), None)
        self._today = datetime.now(UTC).date() + timedelta(days=1)
        self._read: dict[str, date] = {}

    def read(self, cell: str) -> date:
        if cell not in self._read:
            self._read[cell] = self._parse(cell)
        return self._read[cell]

    def _parse(self, cell: str) -> date:
        numbers = _IN_NUMBERS.match(cell)
        if numbers and self._day_first is None and int(numbers[1]) != int(numbers[2]):
            raise BadSheet(f"{cell!r} could be either way round; give --day-first or --month-first")
        if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
            day = _EXCEL_DAY_0 + timedelta(days=int(cell[:5]))
        else:
            day_first = bool(self._day_first if numbers else False)
            try:
                # Whatever the text leaves out comes from the default, so the two then differ.
                (day,) = {
                    parser.parse(cell, default=default, dayfirst=day_first, ignoretz=True).date()
                    for default in (datetime.min, datetime.min.replace(2000, 3, 2))  # noqa: DTZ901
                }
            except (ValueError, OverflowError):
                raise BadSheet(f"{cell[:40]!r} is not a whole date; write YYYY-MM-DD") from None
            if day > self._today and str(day.year) not in cell and day.year - self._today.year > 1:
                day = day.replace(year=day.year - 100)
        if not date(1890, 1, 1) < day <= self._today:
            raise BadSheet(f"{cell[:40]!r} is in the future, or too long ago")
        return day
