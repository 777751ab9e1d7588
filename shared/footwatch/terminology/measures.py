"""Measures: their units, plausible ranges and coded answers."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from footwatch.terminology.concepts import ConceptTable


class Unusable(Exception):
    """A value that must be set aside. The message is the reason."""


@lru_cache(maxsize=2_000)
def plain_unit(unit: str) -> str:
    """One spelling for a unit: `mm[Hg]`, `mm Hg` and `MMHG` agree, as do `cm²` and `cm^2`."""
    plain = unicodedata.normalize("NFKC", unit.replace("º", "")).lower().replace("μ", "u")
    return re.sub(r"\{[^}]{0,40}\}|[\s\[\]^°]|\.(?!\d)", "", plain).removesuffix("/")


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str
    conversions: Mapping[str, tuple[float, float]]

    @classmethod
    def parse(cls, name: str, entry: Mapping[str, Any]) -> Self:
        conversions = {}
        for spellings, rule in entry["from"].items():
            factor, offset = rule if isinstance(rule, list) else (rule, 0)
            for spelling in str(spellings).split():
                conversions[plain_unit(spelling)] = (float(factor), float(offset))
        return cls(name, entry["unit"], conversions)


@dataclass(frozen=True)
class Measure:
    name: str
    quantity: Quantity | None
    low: float
    high: float
    answers: ConceptTable | None
    wound: bool

    @property
    def unit(self) -> str:
        return self.quantity.unit if self.quantity else ""

    def convert(self, value: float, units: list[str]) -> float:
        """The value in this measure's own unit. `units` are the sender's, best first."""
        if self.quantity is None:
            raise Unusable(f"{self.name} takes a coded answer, not the number {value:g}")
        conversions = self.quantity.conversions
        named = [unit for unit in units if plain_unit(unit)]
        known = [conversions[plain] for unit in named if (plain := plain_unit(unit)) in conversions]
        if named and not known:
            article = "an" if self.quantity.name[0] in "aeiouH" else "a"
            raise Unusable(f"unit {named[0][:40]!r} is not {article} {self.quantity.name}")
        # Rounded, so that 100.4 °F is 38 °C and not a hair over the threshold.
        readings = {round(value * f + o, 9) for f, o in known[:1] or conversions.values()}
        plausible = [reading for reading in readings if self.low <= reading <= self.high]
        if len(plausible) > 1:
            raise Unusable(f"{self.name} {value:g} has no unit, and fits more than one")
        if not plausible:
            sent = f"{value:g} {named[0][:40]}" if named else f"{value:g}"
            raise Unusable(
                f"{self.name} {sent} is outside the plausible {self.low:g} to {self.high:g}"
                f" {self.unit}".removesuffix(" 1")
            )
        return plausible[0]
