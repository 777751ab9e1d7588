"""Reads a note, a report, a complaint or the reason for an order."""

from collections import defaultdict
from dataclasses import replace
from functools import cache

import msgspec.structs

from footwatch.chart.facts import NOWHERE, BodySite, Statement
from footwatch.text.assertion import status_of, tags_around
from footwatch.text.course import drop_answered, drop_ended, drop_treated
from footwatch.text.locating import Locator, fill_from_later
from footwatch.text.mentions import (
    FOOT_PROBLEMS,
    INFECTIONS,
    LEG_PROBLEMS,
    WHOLE_BODY,
    Mention,
    Status,
    find_mentions,
    is_feverish,
)
from footwatch.text.places import find_places, joined_tags, site_in_words
from footwatch.text.sentences import Sentence, split_sentences
from footwatch.text.signs import described
from footwatch.text.vocabulary import ILLNESSES, PLACES, SECTIONS
from footwatch.text.words import split_words

_CAN_END = INFECTIONS | {"wound", "charcot"}
_OF_A_LEG = {"foot", "toe", "forefoot", "midfoot", "heel", "limb"}
_LONGEST_TITLE = 300
_MOST_SITES = 50  # of one illness, that are compared with each other


def read_note(text: str, title: str = "") -> tuple[Statement, ...]:
    """What the text asserts or suspects of this patient now, and what it says has healed.

    The title gives the place where the text does not.
    """
    return _statements(drop_ended(drop_treated(told_in(text, title))))


def told_in(text: str, title: str = "") -> list[Mention]:
    """The illnesses that the text tells of, before it says how they ended."""
    words, titled = split_words(text), split_words(title[:_LONGEST_TITLE])
    site = site_in_words(joined_tags(find_places(titled)))
    concepts = _worth_reading(words, site)
    if not concepts:
        return []
    leaflet = any("aside" in term.tags for term in SECTIONS.find(titled)[-1:])
    sentences = split_sentences(text, words, "aside" if leaflet else "current")
    locator, mentions = Locator(site), []
    local = not concepts <= WHOLE_BODY
    for sentence in sentences:
        found = [
            m for m in find_mentions(sentence) if local or m.concept in {*concepts, "no_fever"}
        ]
        for mention in found:
            mention.status = status_of(mention)
        mentions += locator.locate(sentence, found) if local else found
    of_bone = "bone" in titled or any(m.concept == "bone_sample" for m in mentions)
    cultured = of_bone and not {"culture", "biopsy", "specimen"}.isdisjoint(titled + words)
    mentions += described(mentions, cultured)
    fill_from_later(mentions, sentences)
    mentions.sort(key=lambda mention: mention.position)
    return drop_answered(_of_the_feet(mentions, sentences, site), sentences)


@cache
def _key_words() -> frozenset[str]:
    """One word of each phrase that is worth a closer look."""
    wanted = FOOT_PROBLEMS | WHOLE_BODY - {"diabetes"}
    phrases = [words for words, tags in ILLNESSES.phrases if tags & wanted]
    phrases += [words for words, tags in PLACES.phrases if tags & _OF_A_LEG]
    single = {words[0] for words in phrases if len(words) == 1}
    return frozenset(single | {max(w, key=len) for w in phrases if single.isdisjoint(w)})


def _worth_reading(words: list[str], title: BodySite) -> frozenset[str]:
    """The concepts that the text could hold. Most notes hold none, and are read no further."""
    distinct = {*words}
    fever = {"fever"} if any(map(is_feverish, distinct)) else set()
    on_leg = title.on_foot or title.on_leg
    if not on_leg and distinct.isdisjoint(_key_words()):
        return frozenset(fever)
    tags = {tag for term in ILLNESSES.find(words) for tag in term.tags} | fever
    if tags and (
        on_leg or tags & FOOT_PROBLEMS or any(t.tags & _OF_A_LEG for t in PLACES.find(words))
    ):
        return FOOT_PROBLEMS | WHOLE_BODY
    return frozenset(tags & WHOLE_BODY - {"diabetes"})


def _of_the_feet(
    mentions: list[Mention], sentences: list[Sentence], title: BodySite
) -> list[Mention]:
    """Leaves out what is elsewhere in the body, and words too weak to stand where they are."""
    if not any(m.concept in FOOT_PROBLEMS for m in mentions):
        return mentions
    placeless = title == NOWHERE and not any(not p.is_side for s in sentences for p in s.places)
    legs = title.on_leg or any(p.site.on_leg or p.site.on_foot for s in sentences for p in s.places)
    wounded = any(m.concept == "wound" and m.current and m.site.on_foot is None for m in mentions)
    inflamed = any(m.concept == "hot_swollen_foot" for m in mentions)
    operated = any(
        m.concept in {"surgery", "amputation"} and m.status is Status.PRESENT for m in mentions
    )
    troubled = any(
        m.concept in FOOT_PROBLEMS
        and m.current
        and m.site.on_foot is not False
        and m.term.tags.isdisjoint(("vague", "placed", "hot", "red", "swollen"))
        and m.sentence.section == "current"
        for m in mentions
    )

    def stands(mention: Mention) -> bool:
        tags, site = mention.term.tags, mention.site
        if not mention.current and mention.status is not Status.ENDED:
            return site.on_foot is not False
        if "placed" in tags and not (mention.placed and (site.on_foot or site.on_leg)):
            return False
        if mention.concept == "charcot":
            return _is_active_charcot(mention, inflamed)
        if mention.concept == "wound" and "vague" in tags and mention.current:
            around = mention.sentence.tags(mention.term.start)
            # A surgeon's closed incision is a wound too, but not an open one.
            if "intact" in around and not troubled and "dressing" not in mention.sentence.words:
                return False
            if operated and not troubled and not tags_around(mention) & {"now", "lasting"}:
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


def _is_active_charcot(mention: Mention, inflamed: bool) -> bool:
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
    return "quiet" not in mention.sentence.tags()


def _statements(mentions: list[Mention]) -> tuple[Statement, ...]:
    """One for each illness and place. What is asserted outranks what is suspected."""
    merged: dict[str, list[Mention]] = defaultdict(list)
    for mention in filter(_is_stated, mentions):
        known = merged[mention.concept]
        for index, other in enumerate(known[:_MOST_SITES]):
            if _same_place(other.site, mention.site) and other.current == mention.current:
                best = max(other, mention, key=lambda m: (m.status is Status.PRESENT, m.placed))
                known[index] = replace(best, site=other.site.refined(mention.site))
                break
        else:
            known.append(mention)
    if not any(m.current for concept in FOOT_PROBLEMS for m in merged.get(concept, ())):
        merged.pop("diabetes", None)
    return tuple(mention.statement() for known in merged.values() for mention in known)


def _is_stated(mention: Mention) -> bool:
    concept = mention.concept
    if concept == "diabetes":  # it lasts, so it counts from the past history too
        return mention.status in (Status.PRESENT, Status.PAST)
    if concept == "palliative_care":
        return mention.status is Status.PRESENT and "planned" not in _tags_before(mention)
    if mention.status is Status.ENDED:
        return concept in _CAN_END and (
            "healed" not in mention.term.tags or bool(mention.site.on_foot)
        )
    return mention.current and concept in FOOT_PROBLEMS | WHOLE_BODY


def _tags_before(mention: Mention) -> set[str]:
    """The cues just before it. "Plan: comfort care" is a decision, and "consider hospice" is not."""
    words, start = mention.sentence.words, mention.term.start
    first = max(start - 4, 0)
    decided = {"plan", "declined", "unfit", "will"} & {*words[first:start]}
    return (
        set() if decided and words[start - 1] != "declined" else mention.sentence.tags(first, start)
    )


def _same_place(one: BodySite, other: BodySite) -> bool:
    return one.could_be(other) and not (one.both != other.both and (one.side or other.side))
