"""Reads a note, a report, a complaint or the reason for an order."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

import msgspec.structs

from footwatch.chart.facts import NOWHERE, BodySite, Statement
from footwatch.text.assertion import status_of, tags_around
from footwatch.text.course import PATHOLOGY, drop_answered, drop_ended, drop_specimens, drop_treated
from footwatch.text.locating import Locator, fill_from_later
from footwatch.text.mentions import (
    FOOT_PROBLEMS,
    INFECTIONS,
    LEG_PROBLEMS,
    NAMED,
    SETTING,
    SIGNS,
    WHOLE_BODY,
    Mention,
    Status,
    find_mentions,
    is_feverish,
)
from footwatch.text.numbers import PERFUSION, septic_figures
from footwatch.text.own_words import without_own_alerts
from footwatch.text.places import FOOT, find_places, joined_tags, site_in_words
from footwatch.text.sentences import Sentence, split_sentences
from footwatch.text.signs import described
from footwatch.text.tables import as_forms
from footwatch.text.vocabulary import ILLNESSES, PLACES, SECTIONS
from footwatch.text.words import split_words

_CAN_END = INFECTIONS | {"wound", "charcot", "low_perfusion"}
# What a test is ordered to look for.
_CAN_BE_RULED_OUT = INFECTIONS - {"foot_infection"} | {"acute_limb_ischaemia", "charcot"}
_PASSING = {"fever", "sepsis", "septic_shock"}
_NEED_NO_PLACE = {
    "wound",
    "exposed_bone",
    "osteomyelitis",
    "charcot",
    "of_leg",
    "of_foot",
    *PERFUSION,
}
_COLD = {"cold", "cool", "pale", "mottled", "pulseless", "pulse"}
_PROPOSING = {"consider", "considering", "declined", "declines", "refused", "refuses", "offered"}
_PROPOSING |= {"discussed", "discuss", "refer", "referral", "recommend", "recommended", "may"}
_LONGEST_TITLE = 300
_TOE = re.compile(r"(?<![A-Z] )\bTOE\b(?! [A-Z]{2})")
_ECHO = re.compile(r"[Ee]cho|TTE\b|esophageal|[Vv]alve|[Ee]ndocarditis|[Vv]egetation|aortic")
_MOST_SITES = 50  # of one illness, that are compared with each other


def read_note(text: str, title: str = "") -> tuple[Statement, ...]:
    """What the text asserts or suspects of this patient now, and what it says has healed.

    The title gives the place where the text does not.
    """
    return _statements(drop_ended(drop_treated(told_in(text, title))))


def told_in(text: str, title: str = "") -> list[Mention]:
    """The illnesses that the text tells of, before it says how they ended."""
    text = as_forms(without_own_alerts(text))
    # A transoesophageal echocardiogram is a TEE in America.
    spelled = _TOE.sub("TEE", text) if "TOE" in text and _ECHO.search(text) else text
    words, titled = split_words(spelled), split_words(title[:_LONGEST_TITLE])
    site = site_in_words(joined_tags(find_places(titled)))
    concepts = _worth_reading(words, site)
    if not concepts:
        return []
    leaflet = any("aside" in term.tags for term in SECTIONS.find(titled)[-1:])
    sentences = split_sentences(text, words, "aside" if leaflet else "current")
    locator, mentions = Locator(site), []
    local = "wound" in concepts
    for sentence in sentences:
        found = find_mentions(sentence, concepts, septic_figures(sentence) if local else ())
        for mention in found:
            mention.status = status_of(mention)
        mentions += locator.locate(sentence, found) if local else found
    of_bone = "bone" in titled or any(m.concept == "bone_sample" for m in mentions)
    cultured = of_bone and not {"culture", "biopsy", "specimen"}.isdisjoint(titled + words)
    mentions += described(mentions, cultured)
    fill_from_later(mentions, sentences)
    # A discharge summary looks back on the fever of the day of admission.
    if "discharge" in titled and not {"summary", "letter", "note"}.isdisjoint(titled):
        mentions = [m for m in mentions if m.concept not in _PASSING or "now" in tags_around(m)]
    amputated = not PATHOLOGY.isdisjoint(titled) and any(s.has("amputation") for s in sentences)
    mentions = drop_specimens(mentions, amputated)
    mentions.sort(key=lambda mention: mention.position)
    return drop_answered(_of_the_feet(mentions, sentences, site), sentences)


@cache
def _key_words() -> frozenset[str]:
    """One word of each phrase that is worth a closer look."""
    wanted = FOOT_PROBLEMS | WHOLE_BODY - SETTING | PERFUSION.keys()
    return frozenset(ILLNESSES.key_words(wanted) | PLACES.key_words({*FOOT, "limb"}))


def _worth_reading(words: list[str], title: BodySite) -> frozenset[str]:
    """The concepts that the text could hold. Most notes hold none, and are read no further."""
    distinct = {*words}
    tags = {"fever"} if any(map(is_feverish, distinct)) else set()
    if title.on_foot or title.on_leg or not distinct.isdisjoint(_key_words()):
        tags |= {tag for term in ILLNESSES.find(words) for tag in term.tags}
    if tags & (FOOT_PROBLEMS | SIGNS) and _could_be_of_the_feet(tags, words, title):
        return NAMED if tags & _COLD else NAMED - {"painful", "numb"}
    whole_body = tags & (WHOLE_BODY - SETTING)
    return frozenset(whole_body | {"no_fever"} if whole_body else ())


def _could_be_of_the_feet(tags: set[str], words: list[str], title: BodySite) -> bool:
    if title.on_foot or tags & _NEED_NO_PLACE:
        return True
    places = {tag for term in PLACES.find(words) for tag in term.tags}
    if places & FOOT:
        return True
    if title.on_leg or "limb" in places:
        return bool(tags & (LEG_PROBLEMS | _COLD | {"ischemic", "occluded", "night_pain"}))
    return bool(tags & FOOT_PROBLEMS) and not places & {"elsewhere", "organ"}


def _of_the_feet(
    mentions: list[Mention], sentences: list[Sentence], title: BodySite
) -> list[Mention]:
    """Leaves out what is elsewhere in the body, and words too weak to stand where they are."""
    if not any(m.concept in FOOT_PROBLEMS for m in mentions):
        return mentions
    placeless = title == NOWHERE and not any(not p.is_side for s in sentences for p in s.places)
    legs = title.on_leg or any(p.site.on_leg or p.site.on_foot for s in sentences for p in s.places)
    wounded = any(m.concept == "wound" and m.current and m.site.on_foot is None for m in mentions)
    heat = {m.current for m in mentions if m.concept in {"hot", "swollen", "hot_swollen_foot"}}
    inflamed = any(m.concept == "hot_swollen_foot" for m in mentions)
    operated = any(
        m.concept in {"surgery", "amputation"} and m.status is Status.PRESENT for m in mentions
    )
    troubled = any(
        m.concept in FOOT_PROBLEMS
        and m.current
        and m.site.on_foot is not False
        and m.term.tags.isdisjoint(("vague", "placed", "hot", "red", "swollen"))
        and not (m.concept == "exposed_bone" and m.sentence.has("surgery"))
        for m in mentions
    )

    firm = any(m.concept in FOOT_PROBLEMS - {"foot_infection"} and m.current for m in mentions)

    def stands(mention: Mention) -> bool:
        tags, site = mention.term.tags, mention.site
        if not mention.current and mention.status is not Status.ENDED:
            return site.on_foot is not False
        if "placed" in tags and not (mention.placed and (site.on_foot or site.on_leg)):
            return False
        if mention.concept == "exposed_bone" and operated and not troubled:
            return False
        # "Infection" has so many seats that a foot somewhere near it is not enough.
        loose = not (mention.beside or firm or title.on_foot)
        if mention.concept == "foot_infection" and "vague" in tags and site.on_foot and loose:
            return False
        if mention.concept == "charcot":
            return _is_active_charcot(mention, inflamed, settled=heat == {False})
        if mention.concept == "wound" and "vague" in tags and mention.current:
            around = mention.sentence.tags(mention.term.start)
            # A surgeon's closed incision is a wound too, but not an open one.
            if "intact" in around and not troubled and "dressing" not in mention.sentence.words:
                return False
            is_open = mention.sentence.tags() & {"now", "lasting", "open"}
            if operated and not troubled and ("intact" in around or not is_open):
                return False
        if operated and mention.status is Status.ENDED and "closed" in mention.sentence.words:
            return False
        if site.on_foot or (site.on_leg and mention.concept in LEG_PROBLEMS):
            return True
        if site.on_foot is False or site.on_leg or "footed" in tags:
            return False
        if "of_leg" in tags:
            mention.site = msgspec.structs.replace(site, on_leg=True)
            return mention.concept != "rest_pain" or placeless or bool(legs)
        if mention.concept in {"wound", "exposed_bone", "osteomyelitis"}:
            return True
        return placeless or (wounded and ("vague" not in tags or mention.sentence.has("wound")))

    for mention in mentions:
        if "of_leg" in mention.term.tags and not mention.placed and not mention.site.on_leg:
            mention.site = mention.site if mention.site.on_foot else NOWHERE
    return [m for m in mentions if m.concept not in FOOT_PROBLEMS or stands(m)]


def _is_active_charcot(mention: Mention, inflamed: bool, settled: bool) -> bool:
    site = mention.site
    ankle = "ankle" in mention.sentence.words or not mention.placed
    if site.on_foot is False and not ankle:
        return False
    if not site.on_foot:
        mention.site = BodySite(site.side if site.on_leg or mention.placed else None, True)
    tags = tags_around(mention)
    if mention.status is not Status.PRESENT or inflamed:
        return True
    if tags & {"acute", "flaring"}:
        return "denied" not in tags
    return not settled and "quiet" not in mention.sentence.tags()


def _statements(mentions: list[Mention]) -> tuple[Statement, ...]:
    """One for each illness and place. What is asserted outranks what is suspected."""
    merged: dict[str, list[Mention]] = defaultdict(list)
    current = {mention.concept for mention in mentions if mention.current}
    denied = [m for m in mentions if _rules_out(m) and m.concept not in current]
    for mention in [*filter(_is_stated, mentions), *denied]:
        known = merged[mention.concept]
        for index, other in enumerate(known[:_MOST_SITES]):
            if _same_place(other.site, mention.site) and other.current == mention.current:
                best = max(other, mention, key=lambda m: (m.status is Status.PRESENT, m.placed))
                known[index] = replace(best, site=other.site.refined(mention.site))
                break
        else:
            known.append(mention)
    if not any(m.current for concept in FOOT_PROBLEMS for m in merged.get(concept, ())):
        merged = {concept: known for concept, known in merged.items() if concept not in SETTING}
    return tuple(mention.statement() for known in merged.values() for mention in known)


def _rules_out(mention: Mention) -> bool:
    placed = mention.site.on_foot or mention.site.on_leg
    named = mention.concept in _CAN_BE_RULED_OUT and "bone_loss" not in mention.term.tags
    return mention.status is Status.DENIED and named and bool(placed)


def _is_stated(mention: Mention) -> bool:
    concept = mention.concept
    if concept == "diabetes":  # it lasts, so it counts from the past history too
        return mention.status in (Status.PRESENT, Status.PAST)
    if concept == "palliative_care":
        return mention.status is Status.PRESENT and not _is_only_proposed(mention)
    if mention.status is Status.ENDED:
        return concept in _CAN_END and (
            "healed" not in mention.term.tags or bool(mention.site.on_foot)
        )
    return mention.current and concept in FOOT_PROBLEMS | WHOLE_BODY


def _is_only_proposed(mention: Mention) -> bool:
    start = mention.term.start
    return not _PROPOSING.isdisjoint(mention.sentence.words[max(start - 4, 0) : start])


def _same_place(one: BodySite, other: BodySite) -> bool:
    return one.could_be(other) and not (one.both != other.both and (one.side or other.side))
