"""The Margolis score (2003, PubMed 14656615): a point each for old, large and deep."""

from dataclasses import dataclass
from itertools import product
from statistics import fmean

HEALED_BY_20_WEEKS = (0.65, 0.53, 0.34, 0.19)
OLD_DAYS, LARGE_CM2 = 61, 2


@dataclass(frozen=True)
class MargolisItems:
    """As at the first visit. None is unknown."""

    old: bool | None
    large: bool | None
    deep: bool | None

    @property
    def named(self) -> dict[str, bool | None]:
        return {
            "older than 2 months": self.old,
            "larger than 2 cm²": self.large,
            "down to tendon, joint or bone": self.deep,
        }

    @property
    def score(self) -> int | None:
        items = list(self.named.values())
        return None if None in items else sum(map(bool, items))

    @property
    def healed_by_20_weeks(self) -> float:
        """Averaged over the scores that the unknown items allow."""
        options = ((False, True) if item is None else (item,) for item in self.named.values())
        return fmean(HEALED_BY_20_WEEKS[sum(items)] for items in product(*options))
