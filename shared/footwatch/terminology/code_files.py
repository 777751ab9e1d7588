"""A site's own codes, from a CSV file or a FHIR ConceptMap."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path

import msgspec

from footwatch.delimiters import Header, find_header
from footwatch.errors import ConfigurationError
from footwatch.site import LocalCode, checked

LARGEST_FILE = 16 << 20
_NEEDED = {"code", "means"}
_ROWS_ABOVE_HEADER = 20
# The relationships under which every use of the local code is a use of the target, in R4 and in R5.
_SAFE = {"equivalent", "equal", "wider", "subsumes", "source-is-narrower-than-target"}


class _Target(msgspec.Struct):
    code: str | None = None
    equivalence: str = "equivalent"
    relationship: str | None = None
    depends_on: list[msgspec.Raw] = msgspec.field(default=[], name="dependsOn")


class _Element(msgspec.Struct):
    code: str
    target: list[_Target] = []


class _Group(msgspec.Struct):
    source: str = ""
    target: str = ""
    element: list[_Element] = []


class ConceptMap(msgspec.Struct, tag_field="resourceType", tag=True):
    group: list[_Group]


def read_codes(path: Path) -> list[LocalCode]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE >> 20} MB")
        text = path.read_text("utf-8-sig")
        is_map = path.suffix.lower() == ".json" or text.lstrip().startswith("{")
        # A no-break space looks like any other in a sheet, and would match no code.
        return list(_from_map(text) if is_map else _from_csv(text.replace("\xa0", " "), path))
    except UnicodeDecodeError as error:
        raise ConfigurationError(f"{path} is not UTF-8; save it as CSV UTF-8") from error
    except (OSError, ValueError, csv.Error, RecursionError) as error:
        raise ConfigurationError(f"{path}: {error}") from error


def _from_map(text: str) -> Iterator[LocalCode]:
    for group in msgspec.json.decode(text, type=ConceptMap).group:
        for element in group.element:
            for target in element.target:
                safe = (target.relationship or target.equivalence) in _SAFE
                if target.code and safe and not target.depends_on:
                    means = f"{group.target}|{target.code}".removeprefix("|")
                    yield LocalCode(system=group.source, code=element.code, means=means)


def _from_csv(text: str, path: Path) -> Iterator[LocalCode]:
    header = _header(text)
    names = _names(header.titles)
    rows = csv.reader(io.StringIO(text), delimiter=header.delimiter, skipinitialspace=True)
    for row in rows:
        if rows.line_num <= header.end or (row[:1] and row[0].startswith("#")):
            continue
        where = f"{path}, line {rows.line_num}"
        if any(cell.strip() for cell in row[len(names) :]):
            raise ConfigurationError(f"{where} has more cells than the header")
        cells = zip(names, map(str.strip, row), strict=False)
        given = {name: cell for name, cell in cells if cell and name in LocalCode.model_fields}
        # Skip a row whose meaning is not filled in yet, and a repeated header.
        if "means" in given and (given["means"].lower(), given.get("code", "").lower()) != (
            "means",
            "code",
        ):
            side = {"side": given["side"].lower()} if "side" in given else {}
            yield checked(LocalCode, given | side, where)


def _header(text: str) -> Header:
    header = find_header(
        io.StringIO(text), lambda titles: _NEEDED.issubset(_names(titles)), _ROWS_ABOVE_HEADER
    )
    if header is None:
        raise ValueError("it has no header row with the columns 'code' and 'means'")
    names = _names(header.titles)
    if twice := [name for name in LocalCode.model_fields if names.count(name) > 1]:
        raise ValueError(f"it has two columns named '{twice[0]}'")
    return header


def _names(titles: list[str]) -> list[str]:
    return [title.strip().lower() for title in titles]
