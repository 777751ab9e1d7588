"""The foot problems that only words tell of, and that the chart does not already hold."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property

from footwatch.chart.facts import BodySite, Diagnosis
from footwatch.chart.problems import ISCHAEMIA
from footwatch.chart.statements import first_written, is_uncoded_problem
from footwatch.chart.wounds import DAY, Wound
from footwatch_survival.ischaemia import MEASURES, is_reassuring
from footwatch_survival.limbs import Limbs
from footwatch_survival.signs import Sign, possible_sign, same_foot

# By concept: the sign's name, its wording, its severity, and the diagnoses that already say it.
_SIGNS = {
    "acute_limb_ischaemia": ("acute_limb_ischaemia", "acute limb ischaemia", 4, ()),
    "gangrene": ("gangrene", "gangrene", 3, ()),
    "gas": ("gas", "gas in the tissues", 3, ("gas_gangrene", "necrotising_infection")),
    "necrotising_infection": (
        "necrotising_infection",
        "necrotising infection",
        3,
        ("gas_gangrene",),
    ),
    "deep_infection": ("deep_infection", "deep infection", 3, ()),
    "osteomyelitis": ("osteomyelitis", "bone infection", 2, ()),
    "foot_abscess": ("foot_abscess", "foot abscess", 2, ()),
    "exposed_bone": ("exposed_bone", "exposed bone", 1, ("osteomyelitis", "ulcer_to_bone")),
    "critical_ischaemia": ("ischaemia", "limb ischaemia", 1, tuple(ISCHAEMIA)),
    "ischaemic_ulcer": ("ischaemia", "limb ischaemia", 1, tuple(ISCHAEMIA)),
    "rest_pain": ("rest_pain", "rest pain", 1, ("critical_ischaemia",)),
    "absent_pulse": ("absent_pulse", "absent pulses", 1, ()),
    "low_perfusion": ("ischaemia", "limb ischaemia", 1, tuple(ISCHAEMIA)),
    "foot_infection": ("foot_infection", "foot infection", 1, ("foot_abscess", "osteomyelitis")),
    "charcot": ("charcot", "Charcot foot (no weight-bearing until seen)", 1, ()),
    "hot_swollen_foot": (
        "hot_swollen_foot",
        "Charcot foot or infection (hot and swollen; no weight-bearing until seen)",
        1,
        ("charcot", "foot_infection"),
    ),
    "wound": ("ulcer", "open wound", 0, ()),
}
# These matter only beside a wound, and a good pressure outweighs them.
POOR_FLOW = ("absent_pulse", "low_perfusion")
_OF_A_LEG = {*ISCHAEMIA, *POOR_FLOW, "gangrene", "necrotising_infection", "gas"}
# These end when the wound that they were in has healed.
_IN_A_WOUND = {"foot_infection", "exposed_bone", "osteomyelitis", "foot_abscess"}
# A diagnosis that was coded this lately is known to the team.
_KNOWN = timedelta(days=90)
_NEW = re.compile(r"\bnew\b", re.IGNORECASE)
_FRONT = frozenset({"toe", "forefoot"})


class Mentions:
    def __init__(self, limbs: Limbs) -> None:
        self._limbs, self._chart = limbs, limbs.chart
        self._concepts = {concept for m in self._chart.mentions for concept in m.concepts}

    def signs(self, *concepts: str) -> list[Sign]:
        """Those that were first written lately."""
        return [sign for concept in concepts for sign in self._signs(concept, self._fresh_until)]

    @cached_property
    def wounds(self) -> list[Sign]:
        """The wounds that may still be open, for an emergency to be found beside."""
        return list(self._signs("wound", self._open_until))

    def _signs(
        self, concept: str, until: Callable[[Diagnosis, str], datetime | None]
    ) -> Iterator[Sign]:
        if concept not in self._concepts:
            return
        name, text, severity, _ = _SIGNS[concept]
        ends = {
            m.key: end
            for m in self._chart.mentions
            if concept in m.concepts and (end := until(m, concept)) and self._chart.now < end
        }
        found = [m for m in self._chart.mentions if m.key in ends and self._is_news(m, concept)]
        # The latest sentence about each place is enough to quote.
        for mention in {m.site: m for m in self._limbs.untreated(found, concept)}.values():
            sign = possible_sign(self._chart, mention, name, text, severity, ends[mention.key])
            yield replace(sign, until=None) if mention.listed and concept == "wound" else sign

    def _fresh_until(self, mention: Diagnosis, concept: str) -> datetime | None:
        days = self._limbs.settings.words_days
        if is_uncoded_problem(mention) and concept != "wound":
            days = self._limbs.days(concept)
        written = first_written(mention)
        return written and self._chart.window_end(written, timedelta(days))

    def _open_until(self, mention: Diagnosis, _: str) -> datetime | None:
        written = self._chart.now if mention.listed else mention.time
        return written and self._chart.window_end(
            written, timedelta(self._chart.site.wound_current_days)
        )

    def _is_news(self, mention: Diagnosis, concept: str) -> bool:
        ended_by = (concept, "wound") if concept in _IN_A_WOUND else (concept,)
        if not self._is_placed(mention, concept) or self._limbs.ruled_out(mention, *ended_by):
            return False
        if concept == "wound":
            return not any(self._is_of(mention, wound) for wound in self._chart.wounds)
        if concept in POOR_FLOW and (written := first_written(mention)):
            side = mention.site.side
            if concept == "low_perfusion":
                # A figure that was also sent as a result, or has been measured again, is charted.
                tests = (v for name in MEASURES for v in self._chart.series(name))
                return not any(
                    same_foot(v.site.side, side) and v.time > written - DAY for v in tests
                )
            return not is_reassuring(self._limbs, side, written)
        return not self._is_coded(mention, concept)

    def _is_placed(self, mention: Diagnosis, concept: str) -> bool:
        """Words that name no place count beside a foot's wound, if no other wound is known."""
        site = mention.site
        if site.on_foot or (site.on_leg and concept in _OF_A_LEG) or concept in ISCHAEMIA:
            return True
        if site.on_foot is False or concept == "wound" or self._wounded_elsewhere:
            return False
        if concept == "gangrene":  # In diabetes it is nearly always a foot's.
            return True
        wounded = [
            *(w.site.side for w in self._chart.current_wounds),
            *(w.side for w in self.wounds),
        ]
        return any(same_foot(side, site.side) for side in wounded)

    @cached_property
    def _wounded_elsewhere(self) -> bool:
        lately = (d for d in self._chart.diagnoses("wound") if self._chart.within(d.time, _KNOWN))
        return any(d.active and d.site.on_foot is False for d in lately)

    def _is_of(self, mention: Diagnosis, wound: Wound) -> bool:
        if not _widened(wound.site).could_be(_widened(mention.site)):
            return False
        if _NEW.search(mention.quote) and not wound.site.could_be(mention.site):
            return False
        written, ended = first_written(mention), wound.ended
        return self._chart.is_current(wound) or bool(written and ended and written < ended + DAY)

    def _is_coded(self, mention: Diagnosis, concept: str) -> bool:
        """Whether a diagnosis says it too, or says that it has ended since."""
        written = first_written(mention)
        for name in (concept, *_SIGNS[concept][3]):
            lately = [
                d
                for d in self._chart.diagnoses(name)
                if same_foot(d.site.side, mention.site.side)
                and (
                    d.site.on_foot is not False
                    or (name in _OF_A_LEG and d.site.on_leg)
                    or name in ISCHAEMIA
                )
                and self._chart.within(d.ended or d.time, _KNOWN)
            ]
            if any(d.ended and written and d.ended >= written for d in lately):
                return True
            # A code with no site may not have been taken for the foot's.
            placed = [d for d in lately if d.active and (d.site.on_foot or name in _OF_A_LEG)]
            if self._limbs.untreated(
                [d for d in placed if mention.suspected or not d.suspected], name
            ):
                return True
        return False


def _widened(site: BodySite) -> BodySite:
    """One clinician's toe is another's forefoot."""
    return BodySite(
        site.side,
        regions=site.regions | _FRONT if site.regions & _FRONT else site.regions,
        toe=site.toe,
        toes=site.toes,
    )
