"""Which of a finding's signs the team has been told of, and which are news. No I/O."""

import math
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from footwatch.chart.facts import NOWHERE, BodySite
from footwatch.v1.common_pb2 import Finding, Sign

# For each sign. A monitor gives a new measurement every minute.
_MOST_REMEMBERED = 200


class SeenSign(Struct, omit_defaults=True):
    name: str
    level: int
    site: BodySite = NOWHERE
    resources: list[str] = []
    measurements: list[str] = []
    worst: dict[str, float] = {}
    # Whether the latest finding has it, and when time alone would take it from there.
    standing: bool = False
    until: float | None = None


class SeenSigns(Struct, omit_defaults=True):
    """An alert's memory. It is stored as it is defined here, so give a new field a default."""

    foot: str = ""
    signs: list[SeenSign] = []
    # Counts the times that a sign was new, or a measurement was the worst so far.
    version: int = 1
    # The version at which a sign was last new, and the new signs in words.
    told_version: int = 1
    latest_news: str = ""
    # A sign of an emergency grew too old, or too doubtful, to count before anyone had acted on it.
    overlooked: bool = False
    # The clinicians' marks that a new sign has outdated, which may not close the alert again.
    spent_marks: list[str] = []
    # The alert's `check_at` when its finding ended, in case a merge or a move takes it up again.
    resume_at: float | None = None

    def news(self, finding: Finding, closed: bool, dismissed: bool) -> list[Sign]:
        """Remembers the finding's signs, and gives those that the team must be told of."""
        if finding.foot and self.foot not in ("", finding.foot):
            self.signs = []
        # To dismiss a code that names no foot says nothing about a later one that does.
        newly_placed = dismissed and bool(finding.foot) and not self.foot
        found, shown, any_worst = [], [], False
        for sign in finding.signs:
            known = self._matching(sign)
            if sign.name in finding.history_signs:
                # The team is not told of it, so it is still news when live evidence comes.
                shown += [(seen, _at_level(sign, seen.level)) for seen in known]
                continue
            any_worst |= (worst := _is_worst(sign, known))
            measured = worst or _any_new(sign.measurements, (seen.measurements for seen in known))
            recorded = measured or _any_new(sign.resources, (seen.resources for seen in known))
            returned = not any(seen.standing for seen in known)
            worse = sign.level > max((seen.level for seen in known), default=-math.inf)
            if worse or (closed and measured) or (recorded and (returned or newly_placed)):
                found.append(sign)
            shown += [(seen, sign) for seen in known or self._add(sign)]
            if len(known) == 1:
                known[0].site = known[0].site.refined(_site(sign))
        self.forget_standing()
        for seen, sign in shown:
            _remember(seen, sign)
        self.foot = finding.foot or self.foot
        self.version += any_worst and not found
        return found

    def tell(self, news: str) -> None:
        self.version = self.told_version = self.version + 1
        self.latest_news = news

    def drop_old_news(self, finding: Finding) -> None:
        """A sign that was withdrawn, or has passed, is no longer shown as new."""
        standing = {sign.text for sign in finding.signs}
        self.latest_news = "; ".join(t for t in self.latest_news.split("; ") if t in standing)

    def is_stale(self, version: int, closing: bool) -> bool:
        """Whether somebody who saw that version must look again before they act."""
        return not (self.version if closing else self.told_version) <= version <= self.version

    def has_seen(self, sign: Sign) -> bool:
        return any(seen.level >= sign.level for seen in self._matching(sign))

    def has_seen_evidence(self, sign: Sign) -> bool:
        """Whether it has seen this very sign, and not only one like it."""
        known = self._matching(sign)
        recorded = _any_new(sign.resources, (seen.resources for seen in known))
        if sign.measurements:
            recorded &= _any_new(sign.measurements, (seen.measurements for seen in known))
        return self.has_seen(sign) and not recorded and not _is_worst(sign, known)

    def assume_seen(self, signs: Iterable[Sign]) -> None:
        for sign in signs:
            for seen in self._matching(sign) or self._add(sign):
                _remember(seen, sign)

    def any_lapsed(self, finding: Finding | None, now: float) -> bool:
        """Whether a sign that the finding no longer has had reached the end of its time."""
        kept = [
            seen for sign in (finding.signs if finding else ()) for seen in self._matching(sign)
        ]
        gone = (seen for seen in self.signs if seen.standing and seen not in kept)
        return any(seen.until is not None and seen.until <= now for seen in gone)

    def forget_standing(self) -> None:
        for seen in self.signs:
            seen.standing, seen.until = False, None

    def _matching(self, sign: Sign) -> list[SeenSign]:
        site = _site(sign)
        return [seen for seen in self.signs if seen.name == sign.name and seen.site.could_be(site)]

    def _add(self, sign: Sign) -> list[SeenSign]:
        self.signs.append(SeenSign(sign.name, sign.level, _site(sign)))
        return self.signs[-1:]


def _site(sign: Sign) -> BodySite:
    return BodySite(regions=frozenset(sign.regions), toe=sign.toe or None)


def _at_level(sign: Sign, level: int) -> Sign:
    copy = Sign()
    copy.CopyFrom(sign)
    copy.level = level
    return copy


def _any_new(names: Iterable[str], known: Iterable[list[str]]) -> bool:
    return bool(set(names).difference(*known))


def _is_worst(sign: Sign, known: list[SeenSign]) -> bool:
    return any(
        all(value > seen.worst.get(measure, -math.inf) for seen in known)
        for measure, value in sign.worst.items()
    )


def _remember(seen: SeenSign, sign: Sign) -> None:
    seen.level = max(seen.level, sign.level)
    seen.resources = _newest(seen.resources, sign.resources)
    seen.measurements = _newest(seen.measurements, [*sign.earlier_measurements, *sign.measurements])
    seen.worst |= {name: max(v, seen.worst.get(name, v)) for name, v in sign.worst.items()}
    seen.standing = True
    seen.until = datetime.fromisoformat(sign.until).timestamp() if sign.until else None


def _newest(older: list[str], newer: Iterable[str]) -> list[str]:
    current = dict.fromkeys(newer)
    return [name for name in older if name not in current][-_MOST_REMEMBERED:] + list(current)
