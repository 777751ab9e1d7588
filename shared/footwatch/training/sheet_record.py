"""A sheet with a row for each patient and date becomes FHIR, to be read like any other record."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from footwatch.fhir.resources import Valued
from footwatch.fhir.values import read_value
from footwatch.terminology.catalogue import OWN_SYSTEM, Terminology
from footwatch.terminology.measures import plain_unit
from footwatch.training.sheets import BadSheet, Dates, read_rows

Resource = dict[str, Any]

_DATES = ("date", "born", "died", "onset")
_OWN = (*_DATES, "patient", "sex", "age", "wound", "site")
_TISSUES = ("granulation", "slough", "necrosis", "epithelium")
_ALSO = {
    **dict.fromkeys(("patient_id", "mrn"), "patient"),
    **dict.fromkeys(("birth_date", "date_of_birth", "dob"), "born"),
    **dict.fromkeys(("death_date", "date_of_death"), "died"),
    "visit_date": "date",
    "gender": "sex",
    "wound_id": "wound",
    "wound_site": "site",
    "onset_date": "onset",
}
_BLANK = {"", "-", "–", "—", ".", "na", "n/a", "#n/a", "nan", "null", "unknown"}
_YES, _NO = {"yes", "y", "true", "1", "1.0", "x"}, {"no", "n", "false", "0", "0.0"}
_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male", "other": "other"}


@dataclass(frozen=True)
class _Column:
    name: str
    unit: str = ""


@dataclass(frozen=True)
class _Line:
    number: int
    day: date
    cells: dict[str, str]


class SheetRecord:
    """Everyone in a sheet is taken to have diabetes. Raises BadSheet rather than guess."""

    def __init__(self, path: Path, terms: Terminology, day_first: bool | None = None) -> None:
        self._terms = terms
        self._known = {*_OWN, *_TISSUES, *terms.measures, *terms.diagnoses.names}
        self._known.update(terms.procedures.names)
        header, rows = read_rows(path, ("patient", "date"), self._meaning)
        columns = [self._column(title) for title in header]
        self.unused = [
            title for title, used in zip(header, columns, strict=True) if title and not used
        ]
        self._units = {column.name: column.unit for column in columns if column}
        self._rows = []
        for number, cells in rows:
            named = zip(columns, cells, strict=False)
            row = {c.name: cell for c, cell in named if c and cell.lower() not in _BLANK}
            if "date" in row or not cells[0].lower().startswith(("total", "#")):
                self._rows.append((number, row))
        dated = (row[name] for _, row in self._rows for name in _DATES if name in row)
        self._dates = Dates(dated, day_first)
        self._at = 0

    def resources(self) -> Iterator[Resource]:
        try:
            for patient, lines in self._by_patient().items():
                yield from self._of_patient(_id(patient), sorted(lines, key=lambda line: line.day))
        except BadSheet as error:
            raise BadSheet(f"line {self._at}: {error}") from None

    def _meaning(self, title: str) -> str | None:
        return column.name if (column := self._column(title)) else None

    def _column(self, title: str) -> _Column | None:
        """`Wound area (cm²)`, `area_cm2` and `AREA [cm2]` are the same."""
        words, *bracketed = re.split(r"[(\[]|(?=%)", title[:200], maxsplit=1)
        name = "_".join(re.findall(r"[^\W_]+", words.lower()))
        stem, _, suffix = name.rpartition("_")
        for candidate, unit in ((name, "".join(bracketed).strip(")] ")), (stem, suffix)):
            for meant in (candidate, _ALSO.get(candidate), f"wound_{candidate}"):
                if meant in self._known and (candidate == name or self._takes(meant, unit)):
                    return _Column(meant, unit)
        return None

    def _takes(self, name: str, unit: str) -> bool:
        measure = self._terms.measures.get("wound_tissue_share" if name in _TISSUES else name)
        return bool(
            measure and measure.quantity and plain_unit(unit) in measure.quantity.conversions
        )

    def _by_patient(self) -> dict[str, list[_Line]]:
        patients = defaultdict(list)
        spellings: dict[str, str] = {}
        for number, cells in self._rows:
            self._at = number
            if lacking := [name for name in ("patient", "date") if name not in cells]:
                raise BadSheet(f"it has no {lacking[0]}")
            if re.fullmatch(r"\d[.,]\d+E\+\d+", cells["patient"], re.IGNORECASE):
                raise BadSheet("a spreadsheet rounded the patient's number; save it as text")
            line = _Line(self._at, self._dates.read(cells["date"]), cells)
            # "ab12" and "AB12" are one patient, under the first spelling.
            patient = spellings.setdefault(cells["patient"].casefold(), cells["patient"])
            patients[patient].append(line)
        return patients

    def _of_patient(self, patient: str, lines: list[_Line]) -> Iterator[Resource]:
        person: Resource = {"resourceType": "Patient", "id": patient}
        written: dict[str, Resource] = {}

        def write(kind: str, code: str, *keys: object, **fields: Any) -> Resource:
            name = _digest(patient, kind, code, *keys)
            subject = {"reference": f"Patient/{patient}"}
            resource = {"resourceType": kind, "id": name, "subject": subject, "code": _code(code)}
            if (
                written.setdefault(name, resource | fields) != resource | fields
                and "status" in fields
            ):
                raise BadSheet(
                    f"an earlier line gives another {code} for this patient and date;"
                    " if they have two wounds, add a 'wound' column"
                )
            return written[name]

        write("Condition", "diabetes", recordedDate=str(lines[0].day))
        for line in lines:
            self._at, cells, day = line.number, line.cells, str(line.day)
            person |= self._about_person(line, "birthDate" in person)
            which = (cells.get("wound") or cells.get("site", "")).casefold()
            site = {"bodySite": [{"text": cells["site"]}]} if "site" in cells else {}
            for name in (name for name in cells if name not in _OWN):
                measure = self._terms.measures.get("wound_tissue" if name in _TISSUES else name)
                if measure is None and not _is_yes(name, cells[name]):
                    continue
                if measure is None and name in self._terms.procedures.names:
                    write("Procedure", name, day, which, performedDateTime=day, **site)
                elif measure is None:
                    write("Condition", name, day, which, recordedDate=day, **site)
                else:
                    fields = self._value(name, cells[name]) | {"effectiveDateTime": day}
                    if measure.wound:
                        wound = write("Condition", "foot_ulcer", which, recordedDate=day, **site)
                        if "onset" in cells and wound["recordedDate"] == day:
                            wound["onsetDateTime"] = str(self._dates.read(cells["onset"]))
                        fields["focus"] = [{"reference": f"Condition/{wound['id']}"}]
                    owner = which if measure.wound else None
                    write("Observation", measure.name, name, day, owner, status="final", **fields)
        yield from (person, *written.values())

    def _about_person(self, line: _Line, has_birth_date: bool) -> Resource:
        cells, about = line.cells, {}
        if "sex" in cells:
            if cells["sex"].lower() not in _SEXES:
                raise BadSheet(f"sex {cells['sex'][:20]!r} is not female, male or other")
            about["gender"] = _SEXES[cells["sex"].lower()]
        if "born" in cells:
            about["birthDate"] = str(self._dates.read(cells["born"]))
        elif "age" in cells and not has_birth_date:
            if not (years := re.fullmatch(r"(1[01]\d|\d\d?)([.,]\d+)?", cells["age"])):
                raise BadSheet(f"age {cells['age'][:20]!r} is not a number of years")
            about["birthDate"] = str(line.day - timedelta(days=365.25 * (int(years[1]) + 0.5)))
        if "died" in cells:
            about["deceasedDateTime"] = str(self._dates.read(cells["died"]))
        return about

    def _value(self, name: str, cell: str) -> Resource:
        measure = self._terms.measures["wound_tissue_share" if name in _TISSUES else name]
        if measure.quantity and cell[-1].isdigit() and not re.search(r"[^\W\d]", cell):
            cell = f"{cell} {self._units[name]}".strip()
        elif not measure.quantity and cell.lower() in _YES | _NO:
            cell = "yes" if cell.lower() in _YES else "no"
        for reading in read_value(self._terms, measure, Valued(value_string=cell)):
            if reading.problem:
                raise BadSheet(f"{name}: {reading.problem}")
        if name in _TISSUES:
            share = {"code": _code(measure.name), "valueString": cell}
            return {"valueString": name, "component": [share]}
        return {"valueString": cell}


def _is_yes(name: str, cell: str) -> bool:
    if cell.lower() not in _YES | _NO:
        raise BadSheet(f"{name} takes yes or no, not {cell[:20]!r}")
    return cell.lower() in _YES


def _code(name: str) -> Resource:
    return {"coding": [{"system": OWN_SYSTEM, "code": name}]}


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _id(patient: str) -> str:
    return patient if re.fullmatch(r"[A-Za-z0-9.-]{1,64}", patient) else _digest(patient)
