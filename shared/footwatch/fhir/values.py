"""A value[x] becomes a reading, or a reason why it cannot be one."""

import re

from footwatch.chart.facts import Reading, Side
from footwatch.fhir.codes import body_site, codes, measure_of, texts
from footwatch.fhir.resources import Component, Concept, Observation, Quantity, Valued
from footwatch.terminology.catalogue import Terminology
from footwatch.terminology.measure_names import Match
from footwatch.terminology.measures import Measure, Unusable

_NUMBER_AS_TEXT = re.compile(r"(<=?|>=?)?\s*([-+]?(?:\d+(?:[.,]\d+)?|\.\d+))\s*(\D.*|10\D.*)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")
_BOTH_PRESSURES = re.compile(
    r"(?P<systolic>\d{2,3}) ?/ ?(?P<diastolic>\d{2,3})( ?\(\d{2,3}\))?( ?mm ?\[?hg]?)?", re.I
)
_BOUNDS = {
    ">=": "≥|ge|greater than or equal to|at least",
    "<=": "≤|le|less than or equal to|at most",
    ">": "gt|greater than|more than|above|over",
    "<": "lt|less than|below|under",
}
_BOUND_IN_WORDS = re.compile(
    "|".join(rf"({words})\.?\s*(?=\.?\d)" for words in _BOUNDS.values()), re.I
)
_VITAL_SIGNS = {
    "temperature",
    "heart_rate",
    "blood_pressure",
    "systolic",
    "diastolic",
    "mean_pressure",
}
_OTHER_SUBJECT = re.compile(
    r"\b(urin|csf|fluid|dialysate|stool|fo?etal|ventilator|goal|target|alarm|limit)", re.I
)


def read_component(
    terms: Terminology, component: Component, whole: Observation | None = None
) -> list[Reading]:
    """The readings of an Observation, or of one of its components. Empty if we have no use."""
    if not (match := measure_of(terms, component.code)):
        return []
    whole = component if isinstance(component, Observation) else whole
    doubtful = match.by_name or match.measure == "blood_pressure"
    if doubtful and whole and _of_something_else(terms, match.measure, whole):
        return []
    if match.measure == "blood_pressure":
        return _blood_pressure(terms, component)
    if match.by_name:
        return _read_by_name(terms, match, component)
    measure = terms.measures[match.measure]
    if absent := component.data_absent_reason:
        why = next(iter(texts(absent) or [code for _, code in codes(terms, absent)]), "unknown")
        return [Reading(measure.name, problem=f"it has no value ({why[:60]})")]
    side = body_site(terms, [component.code]).side
    return read_value(terms, measure, component, match.unit, side)


def _read_by_name(terms: Terminology, match: Match, component: Component) -> list[Reading]:
    """A value that does not fit shows that the name meant something else, so it is no problem."""
    # A row that is called "Wound drainage" holds either what it is or how much.
    names = [match.measure, *(["wound_exudate"] if match.measure == "wound_drainage" else [])]
    for name in names:
        readings = read_value(
            terms, terms.measures[name], component, match.unit, match.side, match.needs_unit
        )
        if readings and not readings[0].problem:
            return [r for r in readings if r.value is None or match.low <= r.value <= match.high]
    return []


def _of_something_else(terms: Terminology, measure: str, whole: Observation) -> bool:
    """A row called "Systolic" may be of a toe, and one called "Glucose" of urine."""
    around = [*texts(whole.code), (whole.specimen and whole.specimen.display) or ""]
    if any(_OTHER_SUBJECT.search(text[:200]) for text in around):
        return True
    if measure not in _VITAL_SIGNS:
        return False
    site = body_site(terms, [whole.body_site, whole.code])
    panel = measure_of(terms, whole.code)
    return bool(site.on_foot or site.on_leg or (panel and panel.measure in ("abi", "tbi")))


def _blood_pressure(terms: Terminology, component: Component) -> list[Reading]:
    """Both numbers as one value, "82/50". A panel's are read from its components."""
    value = component.value_quantity.value if component.value_quantity else component.value_string
    if not (isinstance(value, str) and (both := _BOTH_PRESSURES.fullmatch(value.strip()))):
        return []
    return [
        reading
        for name, number in both.groupdict().items()
        for reading in read_value(terms, terms.measures[name], Valued(value_string=number), "mmHg")
    ]


def read_value(
    terms: Terminology,
    measure: Measure,
    holder: Valued,
    default_unit: str | None = None,
    side: Side | None = None,
    needs_unit: bool = False,
) -> list[Reading]:
    try:
        if measure.answers and holder.value_quantity is None and (said := _concept(holder)):
            found = measure.answers.coded(codes(terms, said))
            found = found or measure.answers.worded(texts(said))[:1]
            if found == ["pending"]:
                return []
            if found:
                return [Reading(measure.name, answer=a, side=side) for a in dict.fromkeys(found)]
            if measure.quantity is None:
                label = next(iter(texts(said) or [code for _, code in codes(terms, said)]), "")
                raise Unusable(f"{label[:60]!r} is not a known answer for {measure.name}")
        if (quantity := _quantity(holder)) is None:
            return []
        value, bound, unit = _number(quantity)
        units = [u for u in (quantity.code, quantity.unit) if u]
        if needs_unit and not (unit or units or default_unit):
            raise Unusable("it has no unit")
        converted = measure.convert(value, [unit] if unit else units or [default_unit or ""])
        if unit and units and measure.convert(value, units) != converted:
            raise Unusable(f"its value says {unit[:40]!r}, but its unit is {units[0][:40]!r}")
        return [Reading(measure.name, converted, bound=bound, side=side)]
    except Unusable as reason:
        return [Reading(measure.name, problem=str(reason))]


def _concept(holder: Valued) -> Concept | None:
    if holder.value_coding:
        return Concept([holder.value_coding])
    if holder.value_boolean is not None:
        return Concept(text="yes" if holder.value_boolean else "no")
    if holder.value_string:
        return Concept(text=holder.value_string)
    return holder.value_codeable_concept


def _quantity(holder: Valued) -> Quantity | None:
    if holder.value_quantity:
        return holder.value_quantity
    for number in (holder.value_decimal, holder.value_integer):
        if number is not None:
            return Quantity(number)
    if holder.value_range or holder.value_ratio or holder.value_sampled_data:
        raise Unusable("its value is a range, a ratio or a trace, and not one number")
    said = _concept(holder)
    return Quantity(next(iter(texts(said)), "a coded answer")) if said else None


def _number(quantity: Quantity) -> tuple[float, str | None, str | None]:
    """The value, its bound, and the unit written after it where it came as text."""
    if quantity.comparator not in (None, "<", "<=", ">=", ">"):
        raise Unusable("its comparator is not <, <=, >= or >")
    if quantity.value is None:
        raise Unusable("it has no value")
    if not isinstance(quantity.value, str):
        return quantity.value, quantity.comparator, None
    text = quantity.value.strip()[:80]
    if worded := _BOUND_IN_WORDS.match(text):
        text = list(_BOUNDS)[(worded.lastindex or 1) - 1] + text[worded.end() :]
    if not (match := _NUMBER_AS_TEXT.fullmatch(text)):
        raise Unusable(f"{text!r} is not a number")
    bound, digits, unit = match.groups()
    if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
        raise Unusable(f"the comma in {digits!r} could mark thousands or decimals")
    if unit and unit[0] in "-.,:~–xX×" and not unit.lower().startswith("x10"):
        raise Unusable(f"{text!r} is not one number")
    return float(digits.replace(",", ".")), bound or quantity.comparator, unit
