"""Measurements that a text gives in figures: a leg's pressures, and the signs of sepsis."""

from collections.abc import Iterator
from dataclasses import replace

from footwatch.chart.facts import BodySite, Side
from footwatch.text.mentions import Mention, Status
from footwatch.text.sentences import Sentence
from footwatch.text.vocabulary import Term
from footwatch.text.words import is_number, word_at

# For each test: what is too low for a wound to heal, what is surely enough, and the most that it
# can read. An ankle index above that comes from stiff arteries, and says nothing.
PERFUSION = {
    "abi": (0.6, 0.8, 1.3),
    "tbi": (0.4, 0.7, 1.3),
    "toe_pressure": (40, 60, 200),
    "ankle_pressure": (70, 100, 200),
}
_SIDES: dict[str, Side] = {"l": "left", "lt": "left", "left": "left", "lle": "left"}
_SIDES |= {"r": "right", "rt": "right", "right": "right", "rle": "right"}
_PAIRS: dict[str, list[Side]] = {"r/l": ["right", "left"], "l/r": ["left", "right"]}
_EARLIER = {"previously", "previous", "prior", "from", "pre", "baseline", "before", "preop"}
_OF_A_SCALE = {"<", ">", "≤", "≥", "below", "above", "under", "over", "than", "-", "normal"}
_NOT_A_UNIT = {"days", "weeks", "months", "years", "cm", "%", "st", "degrees"}
_REACH = 24

# The words that come before each vital sign, and the range in which it is marked.
_VITAL_SIGNS = (
    ({"hr", "pulse", "p", "tachycardic", "tachy"}, 106, 220),
    ({"rr", "resp", "resps", "tachypneic"}, 23, 70),
    ({"bp", "sbp", "hypotensive"}, 40, 90),
    ({"lactate", "lac"}, 4, 25),
    ({"wbc", "wcc"}, 13.1, 80),
)
_MARKED = {name: (low, high) for names, low, high in _VITAL_SIGNS for name in names}
_FILLERS = {":", "=", "of", "is", "at", "to", "rate"}
# For each score, the range in which it calls for an urgent review.
_SCORES = {"early_warning": (5, 20), "qsofa": (2, 3)}


def perfusion(test: Mention) -> Iterator[Mention]:
    """`low_perfusion` for each leg with a low figure. For one with enough, it has ended."""
    low, enough, most = PERFUSION[test.concept]
    for side, value in _by_side(test).items():
        # An index is never a whole number above 1, and a pressure is never a fraction.
        fits = value <= most and (most < 2 or value == round(value))
        if fits and not low <= value < enough:
            status = Status.PRESENT if value < low else Status.ENDED
            site = BodySite(side, on_leg=True)
            yield replace(test, concept="low_perfusion", status=status, site=site)


def _by_side(test: Mention) -> dict[Side | None, float]:
    """The last figure for each leg, from "R 0.4, L 0.9", "0.4 on the right" or "R/L 0.4/0.9"."""
    sentence, start = test.sentence, test.term.end
    others = (t.start for t in sentence.terms if t.start >= start and t.tags & PERFUSION.keys())
    words = sentence.words[start : min([*others, start + _REACH])]
    figures = [index for index in range(len(words)) if _is_figure(words, index)]
    if pair := next((_PAIRS[word] for word in words if word in _PAIRS), None):
        return dict(zip(pair, (float(words[index]) for index in figures), strict=False))
    sides = [(index, _SIDES[word]) for index, word in enumerate(words) if word in _SIDES]
    before = [_SIDES[w] for w in sentence.words[: test.term.start] if w in _SIDES]
    # In "right ABI 0.4, left 0.9" and "ABI 0.4 right" alike, the first side shows the order.
    leading = bool(before or (sides and figures and sides[0][0] < figures[0]))
    found: dict[Side | None, float] = {}
    for figure in figures:
        if leading or not sides:
            named = [*before[-1:], *(side for index, side in sides if index < figure)][-1:]
        else:
            named = [side for index, side in sides if index > figure][:1]
        if named or not sides:
            found[named[0] if named else test.site.side] = float(words[figure])
    return found


def _is_figure(words: list[str], index: int) -> bool:
    before, after = words[max(index - 2, 0) : index], words[index + 1 : index + 3]
    if not is_number(words[index]) or _EARLIER.intersection(before):
        return False
    ranged = after[:1] == ["-"] and is_number(word_at(after, 1))
    # A dash after the test's name or a side only leads to the figure.
    dashed = before[-1:] == ["-"] and not is_number(word_at(words, index - 2))
    scaled = word_at(words, index - 1) in _OF_A_SCALE and not dashed
    dated = words[max(index - 2, 0) : index + 3].count("/") > 1
    whole = "." not in words[index] and "/" in (*before[-1:], *after[:1]) and "r/l" not in words
    return not (ranged or scaled or dated or whole or word_at(after, 0) in _NOT_A_UNIT)


def septic_figures(sentence: Sentence) -> list[Term]:
    """Two marked vital signs in one sentence, or a high early warning score."""
    words, marked = sentence.words, []
    for index in [index for index, word in enumerate(words) if word in _MARKED]:
        low, high = _MARKED[words[index]]
        if low <= _figure_after(words, index + 1) <= high:
            marked.append((index, low))
    scores = [
        term.start
        for term in sentence.terms
        for name, (low, high) in _SCORES.items()
        if name in term.tags and low <= _figure_after(words, term.end) <= high
    ]
    found = scores or ([marked[0][0]] if len({low for _, low in marked}) > 1 else [])
    return [Term(start, start + 1, frozenset({"sepsis", "told", "hedged"})) for start in found[:1]]


def _figure_after(words: list[str], index: int) -> float:
    figure = next((word for word in words[index : index + 3] if word not in _FILLERS), "")
    return float(figure) if is_number(figure) else 0
