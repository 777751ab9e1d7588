"""What follows a wound's healing: a note that tells of it, and its code being copied forward."""

from datetime import timedelta

from footwatch.chart.facts import BodySite, Diagnosis
from footwatch.chart.wound_history.index import WoundIndex, any_near
from footwatch.chart.wounds import DAY, SAME_ONSET, VISIT_GAP, Wound

# No ulcer heals sooner than this, so the words must be about another.
_SOONEST = timedelta(days=7)


def add_healing(index: WoundIndex, words: Diagnosis) -> None:
    """Words close a wound only if they can be about no other, and nothing that day says open."""
    written = words.time
    here = [wound for wound in index.wounds if wound.site.could_be(words.site)]
    if written is None or len(here) != 1 or not (wound := here[0]).open or not wound.began:
        return
    if wound.site.both or wound.stump or (words.site.side and not wound.site.side):
        return
    earlier = (d for d in index.past_ulcers if d.time is None or d.time < wound.began + _SOONEST)
    if written - wound.began < _SOONEST or any(d.site.could_be(words.site) for d in earlier):
        return
    if not any_near(index.said_open, written, DAY):
        wound.closed = written


def is_copy(index: WoundIndex, diagnosis: Diagnosis) -> bool:
    """Whether a visit's code that would begin a wound only repeats one that has healed.

    Where that is likely and not sure, the code goes to `index.recoded`, for a person to check.
    """
    coded, site = diagnosis.time, diagnosis.site
    if not coded or not diagnosis.active or diagnosis.quote or "wound_seen" in diagnosis.concepts:
        return False
    if diagnosis.encounter in index.acute_visits or any_near(index.said_open, coded, SAME_ONSET):
        return False
    healed = [w for w in index.wounds if w.healed and w.site.could_be(site)]
    wound = max(healed, key=lambda w: w.ended or coded, default=None)
    if wound and diagnosis.onset and wound.ended and diagnosis.onset > wound.ended:
        return False
    vague = not (site.side or site.regions)
    same = wound is not None and (vague or _coded_as_before(wound, diagnosis))
    history = _at_that_visit(index.past_ulcers, diagnosis, site)
    if (vague or same) and _at_that_visit(index.healings, diagnosis, site):
        return True
    if wound is None or wound.ended is None or not same:
        return False
    if history and vague:
        return True
    copies = [d.time for d in index.recoded if d.time and d.site.could_be(site)]
    unbroken = coded - max([wound.ended, *copies]) <= VISIT_GAP
    habit = len({d.time.date() for d in wound.diagnoses if d.per_encounter and d.time}) > 1
    if history or (unbroken and (vague or habit)):
        index.recoded.append(diagnosis)
        return True
    return False


def _coded_as_before(wound: Wound, diagnosis: Diagnosis) -> bool:
    return any(
        (d.concepts, d.site) == (diagnosis.concepts, diagnosis.site) for d in wound.diagnoses
    )


def _at_that_visit(others: list[Diagnosis], diagnosis: Diagnosis, site: BodySite) -> bool:
    return any(
        other.time
        and diagnosis.time
        and abs(other.time - diagnosis.time) < DAY
        and other.site.could_be(site)
        for other in others
    )
