"""The fields of an entry's form: how each reads what was typed, and shows it back."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date
from typing import Any, ClassVar

from footwatch.report import Json
from footwatch_care.web import wording
from footwatch_care.web.forms import LONGEST_TEXT

_UCUM = "http://unitsofmeasure.org"
_NUMBER = re.compile(r"(<=?|>=?)?\s*(-?(?:[0-9]{1,12}(?:[.,][0-9]{0,12})?|[.,][0-9]{1,12}))")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_EARLIEST = date(1900, 1, 1)
_YEAR_DAYS = 365


class Invalid(Exception):
    """Its message is shown beside the field."""


@dataclass(frozen=True)
class Amount:
    value: float
    # In UCUM.
    unit: str = "1"
    # <, <=, >= or >, where it is only a limit.
    bound: str = ""

    @property
    def quantity(self) -> Json:
        """As a FHIR Quantity."""
        quantity = {"value": self.value, "system": _UCUM, "code": self.unit}
        return quantity | ({"comparator": self.bound} if self.bound else {})

    def __str__(self) -> str:
        space = "" if self.unit == "%" else " "
        return f"{self.bound}{self.value:.12g}{space}{wording.unit(self.unit)}".strip()


@dataclass(frozen=True)
class Field:
    name: str
    label: str = ""
    _: KW_ONLY
    # Neighbours with the same group are shown together under it, such as "Left foot".
    group: str = ""
    hint: str = ""
    required: bool = False
    # What a new form holds.
    default: str = ""

    # Which branch of the `field` macro in entries.html draws it.
    widget: ClassVar[str]

    def parse(self, typed: Sequence[str], today: date) -> Any:
        """The value of a field that is not empty. Raises Invalid."""
        raise NotImplementedError

    def show(self, value: Any) -> str:
        return str(value)

    def doubt(self, value: Any, today: date) -> str:
        """Why the value is unlikely, if it is."""
        return ""


@dataclass(frozen=True, kw_only=True)
class Text(Field):
    longest: int = LONGEST_TEXT
    rows: int = 1
    widget = "text"

    def parse(self, typed: Sequence[str], today: date) -> str:
        if len(typed[0]) > self.longest:
            raise Invalid(f"Shorten this to {self.longest:,} characters. It has {len(typed[0]):,}.")
        return typed[0]


@dataclass(frozen=True, kw_only=True)
class Hidden(Text):
    """Text that the page or a script fills in. It is shown back only if it has a label."""

    longest: int = 50_000
    widget = "hidden"


@dataclass(frozen=True)
class Tick(Field):
    widget = "tick"

    def parse(self, typed: Sequence[str], today: date) -> bool:
        return True

    def show(self, value: bool) -> str:
        return "Yes"


@dataclass(frozen=True, kw_only=True)
class Choice(Field):
    # The label of each value.
    options: Mapping[str, str]
    # The label for making no choice.
    blank: str = "Not recorded"
    widget = "choice"

    def parse(self, typed: Sequence[str], today: date) -> Any:
        if not self.options.keys() >= set(typed):
            raise Invalid("Choose from the options that are shown.")
        return typed[0]

    def show(self, value: Any) -> str:
        return self.options[value]


@dataclass(frozen=True, kw_only=True)
class Buttons(Choice):
    """A choice whose options are all in view, so that it takes one tap."""

    widget = "buttons"


@dataclass(frozen=True, kw_only=True)
class Choices(Choice):
    """Any number of the options. Its value is a list."""

    widget = "choices"

    def parse(self, typed: Sequence[str], today: date) -> list[str]:
        super().parse(typed, today)
        return [value for value in self.options if value in typed]

    def show(self, value: list[str]) -> str:
        return ", ".join(self.options[each] for each in value)


@dataclass(frozen=True, kw_only=True)
class Number(Field):
    """Its value is an Amount. It is refused outside `possible`, and queried outside `likely`."""

    possible: tuple[float, float]
    likely: tuple[float, float] | None = None
    # In UCUM.
    unit: str = "1"
    # Whether it takes a limit, such as ">1.3".
    bounds: bool = True
    # Added to the query, to name the usual slip.
    slip: str = ""
    widget = "number"

    def parse(self, typed: Sequence[str], today: date) -> Amount:
        text = typed[0].replace("≤", "<=").replace("≥", ">=").lower()
        match = _NUMBER.fullmatch(text.removesuffix(wording.unit(self.unit).lower()).strip())
        if not match:
            raise Invalid("Enter one number, in digits.")
        bound, digits = match.groups("")
        if bound and not self.bounds:
            raise Invalid(f"Enter the number itself, without {bound}.")
        if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
            raise Invalid("That comma could mark thousands or decimals. Use a point, or none.")
        value, (low, high) = float(digits.replace(",", ".")), self.possible
        if not low <= value <= high:
            span = f"from {low:g} to {Amount(high, self.unit)}"
            raise Invalid(f"That is not possible. Enter a number {span}. {self.slip}".strip())
        return Amount(value, self.unit, bound)

    def doubt(self, value: Amount, today: date) -> str:
        low, high = self.likely or self.possible
        if low <= value.value <= high:
            return ""
        return f"{value} is unusually {'low' if value.value < low else 'high'}. {self.slip}".strip()


@dataclass(frozen=True, kw_only=True)
class Date(Field):
    """With `default="today"`, a new form holds the date at the site."""

    future: bool = False
    # A date further back than this is queried.
    likely_days: int = _YEAR_DAYS
    widget = "date"

    def parse(self, typed: Sequence[str], today: date) -> date:
        try:
            day = date.fromisoformat(typed[0])
        except ValueError:
            raise Invalid(f"Enter a date as year, month and day, such as {today}.") from None
        if day < _EARLIEST:
            raise Invalid("Check the year.")
        if day > today and not self.future:
            raise Invalid("This date is in the future. Enter today or an earlier day.")
        return day

    def show(self, value: date) -> str:
        return wording.day(str(value))

    def doubt(self, value: date, today: date) -> str:
        days = (today - value).days
        return f"{self.show(value)} is {days:,} days ago." if days > self.likely_days else ""
