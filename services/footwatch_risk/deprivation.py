"""How deprived a patient's area is, from a table that the site supplies."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import fsspec

from footwatch.chart.facts import Person
from footwatch.delimiters import find_header
from footwatch.errors import ConfigurationError

MOST_CHARACTERS = 200_000_000
_TITLE_ROWS = 20
_PLACES = ("fips", "postal_code")
# The column of ranks, and its value for the most deprived area. Of the SVI it is the socioeconomic
# theme: the overall index counts minority status, and race is not an input.
_RANKS = {"rpl_theme1": 1, "percentile": 100}
_NO_RANK = {"", "-999", "na", "n/a", "#n/a", "null", "nan", "none", "-"}
_COUNTY_WORDS = re.compile(r"\s+(county|parish|borough|census area)$")

# Ranks from 0 to 1, by `fips:`, `postal_code:` or `county:` key.
Areas = dict[str, float]


def area_rank(areas: Areas, person: Person | None) -> float | None:
    """From the smallest area that both the address and the table name."""
    if not areas or person is None:
        return None
    tract = re.sub(r"\D", "", person.census_tract or "")
    keys = [
        _key("fips", tract) if len(tract) == 11 else "",
        _key("postal_code", person.postal_code or ""),
        _key("fips", tract[:5]) if len(tract) == 11 else "",
        _county(person.district or "", person.state or ""),
    ]
    return next((areas[key] for key in keys if key in areas), None)


def read_areas(path: Path) -> Areas:
    """CDC's SVI file by tract, county or ZCTA, or `postal_code` or `fips` with `percentile`."""
    try:
        with fsspec.open(
            path, "rt", compression="infer", encoding="utf-8-sig", errors="replace"
        ) as f:
            text = f.read(MOST_CHARACTERS + 1)
        if len(text) > MOST_CHARACTERS:
            raise ValueError(f"it is over {MOST_CHARACTERS:,} characters")
        return _areas(text.splitlines())
    except (OSError, EOFError, ValueError, csv.Error) as error:
        raise ConfigurationError(f"deprivation table {path}: {error}") from error


def _areas(lines: list[str]) -> Areas:
    if not (found := find_header(lines, _is_header, _TITLE_ROWS)):
        raise ValueError(
            "no header names a place (FIPS or postal_code) and a rank (RPL_THEME1 or percentile);"
            " save it as CSV in UTF-8"
        )
    header = list(map(_name, found.titles))
    place = next(name for name in _PLACES if name in header)
    column = next(name for name in _RANKS if name in header)
    areas: Areas = {}
    rows = csv.reader(lines[found.end :], delimiter=found.delimiter)
    for line, cells in enumerate(rows, found.end + 1):
        row = dict(zip(header, (cell.strip() for cell in cells), strict=False))
        said = row.get(column, "").lower()
        if not row.get(place) or said in _NO_RANK or _name(said) == column:
            continue
        try:
            rank = float(said.removesuffix("%").replace(",", ".")) / _RANKS[column]
        except ValueError:
            raise ValueError(f"line {line}: {column} {said[:20]!r} is not a number") from None
        if rank == -999:
            continue
        if not 0 <= rank <= 1 or any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(f"line {line}: {column} must be one number from 0 to {_RANKS[column]}")
        if "e+" in row[place].lower():
            raise ValueError(
                f"line {line}: a spreadsheet rounded {place}; save that column as text"
            )
        key, *names = _keys(row, place)
        if areas.setdefault(key, rank) != rank:
            raise ValueError(f"line {line}: {row[place][:20]!r} is listed again with another rank")
        for name in names:
            areas[name] = max(rank, areas.get(name, 0))
    if not areas:
        raise ValueError("it has no rows")
    if column == "percentile" and max(areas.values()) <= 0.01:
        raise ValueError("no percentile is over 1; give them from 0 to 100")
    return areas


def _is_header(titles: list[str]) -> bool:
    names = set(map(_name, titles))
    return not (names.isdisjoint(_PLACES) or names.isdisjoint(_RANKS))


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower())


def _keys(row: dict[str, str], place: str) -> Iterator[str]:
    is_zip = row.get("location", "").upper().startswith("ZCTA")
    yield _key("postal_code" if is_zip else place, row[place])
    if row.get("county") and _key("", row.get("stcnty", "")) == _key("", row[place]):
        yield from (_county(row["county"], row[k]) for k in ("state", "st_abbr") if row.get(k))


def _key(kind: str, code: str) -> str:
    """Spreadsheets drop leading zeros, and addresses add ZIP+4."""
    plain = re.sub(r"^(\d{5})-?\d{4}$", r"\1", code.strip()) if kind == "postal_code" else code
    return f"{kind}:{''.join(plain.removesuffix('.0').split()).upper().lstrip('0')}"


def _county(name: str, state: str) -> str:
    return f"county:{_COUNTY_WORDS.sub('', name.strip().lower())},{state.strip().lower()}"
