"""A clinician's word that a wound is over, and which later codes tell of a new one all the same."""

from datetime import datetime
from itertools import pairwise

from footwatch.chart.facts import Decision, Diagnosis
from footwatch.chart.wound_history.index import WoundIndex
from footwatch.chart.wounds import CONFIRMATION, DAY, EPISODE_GAP, SAME_ONSET, VISIT_GAP, Wound

_DEEP = frozenset({"ulcer_to_muscle", "ulcer_to_bone"})


def end_wound(index: WoundIndex, ending: Decision) -> None:
    """It outranks whatever the EHR says of how that wound ended."""
    for wound in {index.holder.get(key) for key in ending.wound}:
        if wound is None or ending not in wound.endings or wound.ended_by is ending:
            continue
        rejected = ending.kind == "never_an_ulcer"
        if wound in index.continued and not rejected:
            continue
        wound.ended_by, wound.operation = ending, None
        wound.amputated = ending.time if ending.kind == "amputated" else None
        wound.closed = None if wound.amputated else ending.time


def comes_after(index: WoundIndex, diagnosis: Diagnosis, wound: Wound) -> bool:
    """Whether it was made after the wound's end, and so is no part of what the clinician ended."""
    if not wound.endings or not diagnosis.active:
        return False
    if any(ending in wound.endings for ending in index.decided.endings_of.get(diagnosis.key, ())):
        return False
    ending = wound.endings[-1]
    coded, ended = diagnosis.time, ending.time or ending.made
    if coded is None or _has_new_onset(diagnosis, wound, ended):
        return coded is not None
    if coded > ending.made and _is_grave(index, diagnosis, wound):
        return True
    if diagnosis.onset and diagnosis.onset <= ended - DAY:
        return False
    # The codes of the visit at which a wound was found healed are still about that wound.
    return coded > (ended - DAY if ending.kind == "never_an_ulcer" else ended + DAY)


def repeats_ended(index: WoundIndex, diagnosis: Diagnosis) -> bool:
    """Whether a code that would begin a wound only repeats one that a clinician has ended.

    After two weeks that is likely and not sure, so it goes to `index.recoded` to be checked.
    """
    coded, site = diagnosis.time, diagnosis.site
    here = [w for w in index.with_endings if w.endings and w.site.could_be(site)]
    wound = max(here, key=lambda w: w.endings[-1].made, default=None)
    if wound is None or coded is None or not comes_after(index, diagnosis, wound):
        return False
    made, ended = wound.endings[-1].made, wound.endings[-1].time or coded
    if _has_new_onset(diagnosis, wound, ended) or _is_grave(index, diagnosis, wound):
        return False
    known = wound.site.refined(site)
    if (known.side, known.regions, known.toe) != (
        wound.site.side,
        wound.site.regions,
        wound.site.toe,
    ):
        return False
    if "wound_seen" in diagnosis.concepts or diagnosis.quote:
        return False
    seen_open = any(made < time and abs(time - coded) <= SAME_ONSET for time in index.said_open)
    if seen_open and not any(other.open and not other.endings for other in index.wounds):
        return False
    if coded <= ended + CONFIRMATION:
        wound.copied = coded
    elif _runs_on(wound, max(ended, wound.copied or ended), coded):
        wound.copied = coded
        index.recoded.append(diagnosis)
    return wound.copied == coded


def _has_new_onset(diagnosis: Diagnosis, wound: Wound, ended: datetime) -> bool:
    onset, onsets = diagnosis.onset, {d.onset for d in wound.diagnoses if d.onset}
    if onset is None or onset <= ended - DAY or onset in onsets:
        return False
    # Some systems write a fresh entry at each visit, with that day as its onset.
    alike = {d.onset for d in wound.diagnoses if d.onset and d.concepts == diagnosis.concepts}
    return diagnosis.listed or diagnosis.recurred or len(alike) < 3


def _is_grave(index: WoundIndex, diagnosis: Diagnosis, wound: Wound) -> bool:
    """Deeper than it was ever coded, or from a new admission or emergency visit."""
    if (diagnosis.concepts & _DEEP) - wound.concepts:
        return True
    visit = diagnosis.encounter
    return visit in index.acute_visits and all(d.encounter != visit for d in wound.diagnoses)


def _runs_on(wound: Wound, last: datetime, coded: datetime) -> bool:
    """Whether the code has come again about as often as it always did."""
    times = sorted(d.time for d in wound.diagnoses if d.time)
    usual = max((after - before for before, after in pairwise(times)), default=VISIT_GAP / 2)
    return coded - last <= min(max(VISIT_GAP, 1.5 * usual), EPISODE_GAP)
