"""A value[x] becomes a reading, or a reason why it cannot be one."""

import re

from footwatch.chart.facts import Reading, Side
from footwatch.fhir.codes import body_site, codes, texts
from footwatch.fhir.resources import Component, Concept, Quantity, Valued
from footwatch.terminology.catalogue import Terminology
from footwatch.terminology.measures import Measure, Unusable

_NUMBER_AS_TEXT = re.compile(r"(<=?|>=?)?\s*([-+]?(?:\d+(?:[.,]\d+)?|\.\d+))\s*(\D.*|10\D.*)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_component(terms: Terminology, component: Component) -> list[Reading]:
    """The readings of an Observation, or of one of its components. Empty if we have no use."""
    coded = codes(terms, component.code)
    names = terms.measure_codes.coded(coded)
    if not names:
        return []
    measure = terms.measures[names[0]]
    if absent := component.data_absent_reason:
        why = next(iter(texts(absent) or [code for _, code in codes(terms, absent)]), "unknown")
        return [Reading(measure.name, problem=f"it has no value ({why[:60]})")]
    unit = next(filter(None, map(terms.default_units.get, coded)), None)
    return read_value(terms, measure, component, unit, body_site(terms, [component.code]).side)


def read_value(
    terms: Terminology,
    measure: Measure,
    holder: Valued,
    default_unit: str | None = None,
    side: Side | None = None,
) -> list[Reading]:
    try:
        if measure.answers and holder.value_quantity is None and (said := _concept(holder)):
            found = measure.answers.coded(codes(terms, said))
            found = found or measure.answers.worded(texts(said))[:1]
            if found:
                return [Reading(measure.name, answer=a, side=side) for a in dict.fromkeys(found)]
            if measure.quantity is None:
                label = next(iter(texts(said) or [code for _, code in codes(terms, said)]), "")
                raise Unusable(f"{label[:60]!r} is not a known answer for {measure.name}")
        if (quantity := _quantity(holder)) is None:
            return []
        value, bound, unit = _number(quantity)
        units = [u for u in (quantity.code, quantity.unit) if u]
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
    text = quantity.value.strip()[:80].replace("≤", "<=").replace("≥", ">=")
    if not (match := _NUMBER_AS_TEXT.fullmatch(text)):
        raise Unusable(f"{text!r} is not a number")
    bound, digits, unit = match.groups()
    if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
        raise Unusable(f"the comma in {digits!r} could mark thousands or decimals")
    if unit and unit[0] in "-.,:~–xX×" and not unit.lower().startswith("x10"):
        raise Unusable(f"{text!r} is not one number")
    return float(digits.replace(",", ".")), bound or quantity.comparator, unit
