"""One naming of an illness, a sign or an operation in a sentence."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from footwatch.chart.facts import NOWHERE, BodySite, Statement
from footwatch.text.sentences import Sentence
from footwatch.text.vocabulary import Term
from footwatch.text.words import is_number, word_at

INFECTIONS = frozenset(
    {"foot_infection", "foot_abscess", "deep_infection", "necrotising_infection"}
    | {"osteomyelitis", "gas"}
)
ISCHAEMIA = frozenset(
    {"acute_limb_ischaemia", "critical_ischaemia", "rest_pain", "absent_pulse", "low_perfusion"}
)
FOOT_PROBLEMS = (
    INFECTIONS | ISCHAEMIA | {"wound", "exposed_bone", "gangrene", "hot_swollen_foot", "charcot"}
)
# These count anywhere on a leg.
LEG_PROBLEMS = ISCHAEMIA | {"gangrene", "necrotising_infection"}
# These are kept only beside a foot problem.
SETTING = frozenset({"diabetes", "missed_visit"})
WHOLE_BODY = SETTING | {"fever", "sepsis", "septic_shock", "palliative_care"}
OPERATIONS = frozenset({"amputation", "revascularisation"})
SIGNS = frozenset(
    {"hot", "red", "swollen", "black", "cold", "cool", "pale", "mottled", "painful", "numb"}
    | {"pulseless", "pulse", "ischemic", "occluded", "night_pain", "crepitus", "bone_loss"}
    | {"bone_sample", "healed", "growth", "blister", "abi", "tbi", "toe_pressure", "ankle_pressure"}
    | {"wound_bed", "deep_tissue", "collapse", "ominous"}
)
THERMOMETER = frozenset(
    {"t", "temp", "temperature", "tmax", "tm", "temps", "thermometer", "°", "º", "degrees"}
)
_BEFORE_A_READING = {":", "=", "of", "was", "is", "to", "up", "max", ".", "-", "at", "(", ")"}
_BEFORE_A_READING |= {"today", "now", "read", "reads", "showed", "recorded", "oral", "tympanic"}
_BEFORE_A_READING |= {"spiked", "°", "c", "f"}
_MOST_IN_A_SENTENCE = 8  # of one concept
NAMED = FOOT_PROBLEMS | WHOLE_BODY | OPERATIONS | SIGNS | {"surgery", "no_fever"}


class Status(Enum):
    PRESENT = auto()
    SUSPECTED = auto()
    ENDED = auto()
    DENIED = auto()
    PAST = auto()
    ASIDE = auto()  # advice, a warning, or someone else's


@dataclass(eq=False)
class Mention:
    concept: str
    sentence: Sentence
    term: Term
    status: Status = Status.PRESENT
    site: BodySite = NOWHERE
    placed: bool = False  # its own sentence, or a heading over it, names the place
    beside: bool = False  # the place is joined to it, as in "ulcer of the heel"
    on_stump: bool = False

    @property
    def current(self) -> bool:
        return self.status in (Status.PRESENT, Status.SUSPECTED)

    @property
    def position(self) -> tuple[int, int]:
        return self.sentence.number, self.term.start

    def statement(self) -> Statement:
        return Statement(
            frozenset({self.concept}),
            self.site,
            self.status in (Status.SUSPECTED, Status.DENIED),
            self.status in (Status.ENDED, Status.DENIED),
            self.sentence.quote(self.term.start),
        )


def find_mentions(
    sentence: Sentence, concepts: frozenset[str], more: Iterable[Term] = ()
) -> list[Mention]:
    terms = sorted([*sentence.terms, *_fevers(sentence.words), *more])
    found, counts = [], Counter[str]()
    for term in terms:
        for concept in sorted(term.tags & concepts):
            counts[concept] += 1
            if counts[concept] <= _MOST_IN_A_SENTENCE:
                found.append(Mention(concept, sentence, term))
    return found


def is_feverish(word: str) -> bool:
    """Whether this could be a fever's temperature, in Celsius or Fahrenheit."""
    return is_number(word) and (38 <= (value := float(word)) <= 43 or 100.4 <= value <= 109)


def _fevers(words: list[str]) -> list[Term]:
    found = []
    for index, word in enumerate(words):
        if word[0] not in "134" or not is_feverish(word):
            continue
        start = index - 1
        while index - start < 5 and word_at(words, start) in _BEFORE_A_READING:
            start -= 1
        unit = [one for one in words[index + 1 : index + 3] if one not in {"°", "º", "degrees"}]
        scaled = unit[:1] in (["c"], ["celsius"]) or ("." in word and unit[:1] == ["f"])
        bounded = word_at(words, index - 1) in {">", "<", "above", "over", "than", "below", "≥"}
        # A foot's own temperature, and an incubator's, are not the patient's.
        other = {"skin", "foot", "water", "incubated"} & {*words[max(start - 1, 0) : index]}
        named = word_at(words, start) in THERMOMETER - {"°", "º", "degrees"}
        if (named or scaled) and not bounded and not other:
            found.append(Term(start if named else index, index + 1, frozenset({"fever", "told"})))
    return found
