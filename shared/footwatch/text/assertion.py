"""Whether a sentence says that an illness is so: now, and of this patient."""

from itertools import pairwise

from footwatch.text.forms import answer
from footwatch.text.mentions import FOOT_PROBLEMS, WHOLE_BODY, Mention, Status
from footwatch.text.places import SIDES
from footwatch.text.sentences import Sentence
from footwatch.text.vocabulary import Term
from footwatch.text.words import is_number, word_at

_CLAUSE = frozenset({"stop", "pause"})
_ITEM = _CLAUSE | {"comma", "and", "or"}
_PART = _CLAUSE | {"comma"}
_LONGEST_ITEM = 9
_MONTHS = {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"}
_OF_ANOTHER = {("the", "other"), ("one", "of"), ("one", "has"), ("one", "ulcer"), ("one", "wound")}
_LONG_LIST = 3  # commas
_MARKS = {"(", ")", ":", "-", "'", '"', "="}


def status_of(mention: Mention) -> Status:
    sentence, term = mention.sentence, mention.term
    answered = answer(sentence.words, _label_end(mention))
    cued: set[str] = set()
    for cue in reversed(sentence.cues):
        if not cue.tags <= cued and _reaches(cue, mention):
            cued |= cue.tags
    if sentence.section == "aside" or cued & {"advice", "relative"} or _explained(mention):
        return Status.ASIDE
    if answered is False or _has_minus(mention) or ("denied" in cued and not answered):
        return Status.DENIED
    if _is_past(mention, cued):
        return Status.PAST
    if _has_ended(mention):
        return Status.ENDED
    if _is_blank_label(mention):
        return Status.ASIDE
    asked = word_at(sentence.words, len(sentence.words) - 1) == "?" and _is_last(mention)
    # "MRI to rule out osteomyelitis if it fails to heal" suspects nothing yet.
    if "suspected" in cued and _is_conditional(mention):
        return Status.ASIDE
    # A long differential lists all that was thought of. What was believed is said elsewhere.
    if ("differential" in cued or sentence.words[0] == "considered") and _is_put_by(mention):
        return Status.ASIDE
    doubted = "suspected" in cued or "hedged" in term.tags or asked
    return Status.SUSPECTED if doubted and not answered else Status.PRESENT


def bounds(sentence: Sentence, term: Term, edges: frozenset[str] = _PART) -> tuple[int, int]:
    """The part of the sentence that holds the term, with the cue that opens it."""
    cuts = [cue.start for cue in sentence.cues if cue.tags & edges]
    return (
        max((cut for cut in cuts if cut < term.start), default=0),
        min((cut for cut in cuts if cut >= term.end), default=len(sentence.words)),
    )


def tags_around(mention: Mention) -> set[str]:
    return mention.sentence.tags(*bounds(mention.sentence, mention.term))


def only_small_words(sentence: Sentence, start: int, end: int) -> bool:
    """Whether these words are all small ones, places, or other illnesses."""
    if end - start > _LONGEST_ITEM + 3:
        return False
    left = {index for index in range(start, end) if sentence.words[index] not in _MARKS}
    small = [cue for cue in sentence.cues if "small" in cue.tags]
    for first, last, _ in (*small, *sentence.places, *sentence.terms):
        left -= {*range(first, last)}
    return not left


def _reaches(cue: Term, mention: Mention) -> bool:
    sentence, term = mention.sentence, mention.term
    if cue.start >= term.end:
        return "after" in cue.tags and _reaches_back(cue, mention)
    if cue.tags.isdisjoint(("near", "list", "wide")) or cue.start > term.start:
        return False
    if cue.end > term.start:  # "unable to probe to bone"
        return cue.start < term.start
    if _is_answer(cue, sentence):
        return False
    between = sentence.tags(cue.end, term.start)
    if "wide" in cue.tags:
        return _reaches_widely(cue, sentence, term, between)
    if "list" in cue.tags:
        return not between & _CLAUSE and _reaches_in_list(cue, mention)
    # "Not infected ulcer" denies the infection alone.
    others = [t for t in sentence.terms if cue.end <= t.start < term.start and "told" in t.tags]
    if "denied" in cue.tags and others and "again" not in between:
        return False
    if "denied" in cue.tags and mention.concept == "wound" and "the" in between:
        return False
    return "-" not in sentence.words[cue.end : term.start] and only_small_words(
        sentence, cue.end, term.start
    )


def _is_answer(cue: Term, sentence: Sentence) -> bool:
    """Whether the cue belongs to the words before it, as in "PTB neg" and "Pain: no"."""
    if "after" in cue.tags and "denied" in cue.tags:
        # In "(-) ulcer (-) gangrene", each sign belongs to the word after it.
        first = min((term.start for term in sentence.terms), default=0)
        signs_lead = word_at(sentence.words, first - 1) in {"-ve", "+ve"}
        return not signs_lead and any(term.end == cue.start for term in sentence.terms)
    parted = word_at(sentence.words, cue.start - 1) in {":", "?"}
    return parted and "denied" in cue.tags and ":" in sentence.words[cue.end : cue.end + 4]


def _reaches_widely(cue: Term, sentence: Sentence, term: Term, between: set[str]) -> bool:
    if "relative" in cue.tags:
        return not between & {"stop", "patient"}
    # A warning seldom names a side: "advice given, left heel ulcer redressed".
    start, end = bounds(sentence, term)
    sided = any(place.tags & SIDES and start <= place.start < end for place in sentence.places)
    if sided and start >= cue.end and "advice" in cue.tags and "or" not in sentence.tags(cue.end):
        return False
    opening = {*sentence.words[cue.end : term.start]}
    return not opening & {";", "but", "however", "given", "presents", "admitted"}


def _reaches_in_list(cue: Term, mention: Mention) -> bool:
    sentence, term = mention.sentence, mention.term
    between = [one for one in sentence.cues if cue.end <= one.start < term.start]
    words = sentence.words[cue.end : term.start]
    opened = word_at(sentence.words, cue.start - 1) == "(" or "(" in sentence.words[: cue.start]
    if (opened and ")" in words and "(" not in words) or ":" in words[1:]:
        return False
    start = max((c.end for c in between if c.tags & {"comma", "and", "again"}), default=cue.end)
    if term.start - start > _LONGEST_ITEM:
        return False
    # "No pus from the ulcer" leaves the ulcer standing.
    for one in between:
        describes = sentence.words[one.start] == "underlying" and (
            mention.concept != "wound" or one.start == cue.end
        )
        links = one.start >= start and "link" in one.tags and not describes
        if links and not _joins_illnesses(one, sentence):
            return False
    if mention.concept == "wound" and "past" not in cue.tags:
        if "the" in sentence.tags(start, term.start):
            return False
        described = [t for t in sentence.terms if start <= t.start < term.start]
        if "suspected" in cue.tags and any("foot_infection" in t.tags for t in described):
            return False
    commas = [one for one in between if one.tags & {"comma", "and"}]
    return not commas or _is_listed(cue, mention, commas)


def _joins_illnesses(link: Term, sentence: Sentence) -> bool:
    """As "with" does in "history of ulcer with osteomyelitis"."""
    return "with" in link.tags and any(
        term.tags & FOOT_PROBLEMS and term.end <= link.start <= term.end + 5
        for term in sentence.terms
    )


def _is_listed(cue: Term, mention: Mention, commas: list[Term]) -> bool:
    """Tells "no pus, ulcer or gangrene" from "no pus, ulcer on left heel"."""
    sentence, term = mention.sentence, mention.term
    if "again" in sentence.tags(commas[-1].end, term.start):
        return True
    end = bounds(sentence, term, _ITEM)[1]
    if sentence.tags(commas[0].end, end) & {"affirmed", "now", "lasting"}:
        return False
    if "denied" in cue.tags and "with" in sentence.tags(commas[0].end, term.start):
        return False
    if "denied" in cue.tags and "suspected" in sentence.tags(commas[-1].end, end):
        return False
    rest = sentence.tags(end, bounds(sentence, term, _CLAUSE | {"with", "denied"})[1])
    places = [place for place in sentence.places if commas[-1].end <= place.start < end]
    sided = any(place.tags & SIDES for place in places)
    told = any("told" in t.tags for t in sentence.terms if commas[-1].end <= t.start < end)
    if "past" in cue.tags:
        closes = end >= len(sentence.words) - 1 and "and" not in commas[-1].tags
        return not (closes and (sided or told))
    if "or" in rest and not sided:
        return True
    if "suspected" in cue.tags:
        return "and" in commas[0].tags and len(commas) == 1 and not sided
    return not (sided or told or (places and "long" not in cue.tags))


def _reaches_back(cue: Term, mention: Mention) -> bool:
    sentence, term = mention.sentence, mention.term
    following = word_at(sentence.words, cue.end)
    if "general" in cue.tags:
        particular = any(place.tags & SIDES for place in sentence.places)
        if particular or "the" in sentence.tags(0, term.start):
            return False
    elif "past" in cue.tags or "advice" in cue.tags:
        if following == "of" or (cue.start > term.end and cue.end - cue.start == 1):
            return False
    elif cue.tags & {"list", "near"} and following.isalpha() and following not in {"on", "in"}:
        # "Ulcer, likely neuropathic" is sure of the ulcer.
        versus = sentence.words[cue.start] in {"vs", "versus"}
        if not (versus or following in {"given", "as", "but", "and", "clinically", "today"}):
            return False
    # The cue is about the nearest illness, and those that are listed with it.
    later = [t for t in sentence.terms if term.end <= t.start < cue.start]
    end = term.end
    listed = mention.concept != "wound" and sentence.tags(end, cue.start) & {"and", "or"}
    for other in later:
        joins = {"or", "and", "again"} | ({"comma"} if listed else set())
        if not sentence.tags(end, other.start) & joins:
            subject = sentence.tags(end, other.start) & {"link"} and "wound" in other.tags
            if not subject:
                return False
        end = other.end
    before = sentence.tags(bounds(sentence, term)[0], term.start)
    if mention.concept == "wound" and "link" in before and "the" in before:
        return False
    return only_small_words(sentence, end, cue.start)


def _explained(mention: Mention) -> bool:
    sentence, term = mention.sentence, mention.term
    before, after = sentence.tags(0, term.start), sentence.tags(term.end)
    return "signs_of" in before and "explained" in after and "affirmed" not in after - {"small"}


def is_dated(mention: Mention) -> bool:
    """Whether its part of the sentence, or the opening of the sentence, sets it long ago."""
    sentence = mention.sentence
    start, end = bounds(sentence, mention.term, frozenset({"stop", "comma"}))
    opening = bounds(sentence, Term(0, 0, frozenset()), frozenset({"comma"}))[1]
    parts = [(start, end)]
    if opening <= 5 and "stop" not in sentence.tags(0, mention.term.start):
        parts.append((0, opening))
    if len(sentence.words) - end <= 5:
        parts.append((end, len(sentence.words)))
    if "began" in sentence.tags(start, end):
        return False
    old = {"long_ago", "days_ago"} if mention.concept in WHOLE_BODY else {"long_ago"}
    for first, last in parts:
        times = [c.start for c in sentence.cues if first <= c.start < last and c.tags & old]
        times += [index for index in range(first, last) if _is_year(sentence.words, index)]
        if any(_is_dating(mention, index) for index in times):
            return True
    return False


def _is_dating(mention: Mention, index: int) -> bool:
    """ "Amputation in 2019 with a new ulcer" dates only the amputation."""
    sentence, term = mention.sentence, mention.term
    first, last = (index, term.start) if index < term.start else (term.end, index)
    between = sentence.tags(first, last)
    if index < term.start:
        return index < 5 or not between & {"with", "and", "pause", "affirmed"}
    return not between & {"began", "once", "history"} or mention.concept != "wound"


def _is_year(words: list[str], index: int) -> bool:
    """A year on its own. A whole date may be today's, which the reader does not know."""
    word, before = words[index], word_at(words, index - 1)
    if not (len(word) == 4 and word.isdigit() and "1950" <= word <= "2099"):
        return False
    day = word_at(words, index - 2)
    dated = is_number(before) or is_number(day) or (day[:1].isdigit() and before[:3] in _MONTHS)
    after = word_at(words, index + 1)
    timed = before in {"at", "@", ""} or after in {"hrs", "hours", "mg", "ml", "units", "/"}
    return not (dated or timed or is_number(word_at(words, index + 2)))


def _is_past(mention: Mention, cued: set[str]) -> bool:
    around = tags_around(mention)
    if "now" in around and not ("past" in cued and "history" not in cued):
        return False
    if mention.sentence.section == "past":
        return True
    if "past" in cued:
        old = "history" in cued or "scar" in mention.sentence.words or is_dated(mention)
        healed_now = not old and _has_ended(mention)
        return "lasting" not in around and not healed_now
    return is_dated(mention) and "lasting" not in around


def _has_ended(mention: Mention) -> bool:
    sentence, term = mention.sentence, mention.term
    if "ended" not in sentence.tags() or not _OF_ANOTHER.isdisjoint(pairwise(sentence.words)):
        return False
    for cue in (c for c in sentence.cues if "ended" in c.tags and abs(c.start - term.start) < 20):
        start = max(bounds(sentence, cue)[0], cue.start - 4)
        if "partly" in sentence.tags(start, cue.start) or answer(sentence.words, cue.end) is False:
            continue
        if "partly" in sentence.tags(bounds(sentence, cue)[0], term.start) - {"denied"} and (
            {"until", "once", "when"} & {*sentence.words[: cue.start]}
        ):
            continue
        if cue.start == term.start:
            return True
        if cue.end <= term.start:
            ends = "near" in cue.tags and _leads(cue, sentence, term)
        else:
            ends = "after" in cue.tags and _is_subject(mention, cue)
        if ends and not {"reopened", "recurred", "except", "apart"} & {*sentence.words[cue.end :]}:
            return True
    return False


def _leads(cue: Term, sentence: Sentence, term: Term) -> bool:
    """As in "healed left heel ulcer", but not "one ulcer healed the other ulcer is deep"."""
    trails = any(0 <= cue.start - t.end <= 1 for t in sentence.terms if t.tags & FOOT_PROBLEMS)
    linked = sentence.tags(cue.end, term.start) & {"link", "affirmed"}
    return not trails and not linked and only_small_words(sentence, cue.end, term.start)


def _is_subject(mention: Mention, cue: Term) -> bool:
    """Whether "healed" or "resolved" is said of this. A wound heals, and an infection resolves."""
    sentence, term = mention.sentence, mention.term
    between = sentence.tags(term.end, cue.start)
    if "-" in sentence.words[term.end : cue.start][:-2] or cue.start - term.end > 14:
        return False
    following = [t for t in sentence.terms if t.start >= cue.end and t.tags & FOOT_PROBLEMS]
    if following and "near" in cue.tags and _leads(cue, sentence, following[0]):
        return False
    cuts = [c for c in sentence.cues if term.end <= c.start < cue.start and c.tags & _PART]
    if cuts:  # "ulcer, now healed", but not "left ulcer, right heel healed"
        placed = any(cuts[-1].end <= place.start < cue.start for place in sentence.places)
        named = any(cuts[0].end <= t.start < cue.start for t in sentence.terms)
        if placed or named or not only_small_words(sentence, cuts[-1].end, cue.start):
            return False
    start = bounds(sentence, term)[0]
    rivals = [
        t
        for t in sentence.terms
        if start <= t.start < cue.start and t != term and t.tags & (FOOT_PROBLEMS | {"other_cause"})
    ]
    fits = (mention.concept == "wound") == ("of_wound" in cue.tags)
    if mention.concept == "wound" and "of_wound" not in cue.tags:
        others = any(term.end <= t.start < cue.start for t in sentence.terms if t not in rivals)
        if others or not only_small_words(sentence, term.end, cue.start):
            return False  # "ulcer pain has resolved"
    if "and" in between and not rivals:
        return "have" in sentence.words[term.end : cue.start]
    if "and" in between:
        return not sentence.tags(term.end, rivals[-1].start) & {"affirmed", "now"}
    if fits:
        return not any(t.start > term.start and mention.concept in t.tags for t in rivals)
    return not rivals or "and" in sentence.tags(start, term.start) or "of_wound" in cue.tags


def _label_end(mention: Mention) -> int:
    """In "red, hot, swollen foot: no", the answer is to all three."""
    words, last = mention.sentence.words, mention.term
    for term in mention.sentence.terms:
        listed = term.start == last.end + 1 and words[last.end] == ","
        if listed and "told" in last.tags & term.tags:
            last = term
    return last.end


def _is_put_by(mention: Mention) -> bool:
    sentence = mention.sentence
    later = sentence.tags(bounds(sentence, mention.term, frozenset({"stop"}))[1])
    return sentence.words.count(",") >= _LONG_LIST or "denied" in later


def _is_conditional(mention: Mention) -> bool:
    sentence, term = mention.sentence, mention.term
    after = sentence.words[term.end : bounds(sentence, term)[1]]
    return "if" in after or ("should", "it") in pairwise(after)


def _is_blank_label(mention: Mention) -> bool:
    """As in "Ulcer:" with nothing after it, and "Wounds: no open wounds"."""
    sentence, end = mention.sentence, mention.term.end
    if sentence.words[end : end + 2] in ([":", "no"], [":", "nil"], [":", "denies"]):
        return any(mention.concept in t.tags and end < t.start <= end + 5 for t in sentence.terms)
    return sentence.words[end:] == [":"] and not sentence.places


def _has_minus(mention: Mention) -> bool:
    """As in "ROS: +cough, -fever"."""
    sentence, start = mention.sentence, mention.term.start
    signed = sentence.words[max(start - 2, 0) : start] in ([",", "-"], [":", "-"])
    return signed and sentence.spans[start - 1][1] == sentence.spans[start][0]


def _is_last(mention: Mention) -> bool:
    sentence = mention.sentence
    return only_small_words(sentence, mention.term.end, len(sentence.words) - 1)
