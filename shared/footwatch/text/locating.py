"""Gives each mention its place: from its sentence, a heading, what went before, or the title."""

from dataclasses import dataclass, replace

import msgspec.structs

from footwatch.chart.facts import NOWHERE, BodySite
from footwatch.text.assertion import bounds, only_small_words
from footwatch.text.mentions import FOOT_PROBLEMS, OPERATIONS, SIGNS, WHOLE_BODY, Mention, Status
from footwatch.text.places import SIDES, Place
from footwatch.text.sentences import NEW_PARAGRAPH, SAME_LINE, Sentence
from footwatch.text.words import word_at

_NEAR = 2  # sentences
_LONGEST_LINK = 12  # words between an illness and the place after it
_LONGEST_LABEL = 7
_GRAVE = {"necrotising_infection", "gangrene"}
_SITE_LABELS = (["site"], ["location"], ["side"])


def _of_a_leg(site: BodySite) -> bool:
    return bool(site.on_foot or site.on_leg)


def _with_side(site: BodySite, other: BodySite) -> BodySite:
    if site.side or site.both or (other.on_foot is False and not other.on_leg):
        return site
    return msgspec.structs.replace(site, side=other.side, both=other.both)


def _locates(sentence: Sentence, place: Place) -> bool:
    """In "cellulitis spreading to the calf", the calf is not where it is from."""
    return not any(
        "spread" in cue.tags and 0 <= place.start - cue.end <= 3 for cue in sentence.cues
    )


def _joined_places(mention: Mention) -> list[Place]:
    """The places that are joined to it. There are two in "ulcers of the heel and hallux"."""
    sentence, term = mention.sentence, mention.term
    if "told" in term.tags and "wound" not in term.tags:  # "infected ulcer" is where the ulcer is
        noun = next((t for t in sentence.terms if t.start >= term.end and "wound" in t.tags), None)
        plain = noun and not sentence.tags(term.end, noun.start) & {"link", "the", "again"}
        if noun and plain and only_small_words(sentence, term.end, noun.start):
            return _joined_places(replace(mention, term=noun))
    before, after = _candidates(mention)
    leads = bool(before) and _leads(sentence, before[-1], term.start)
    follows = bool(after) and _follows(mention, after[0], leads)
    if leads and follows:
        first, second = before[-1], after[0]
        if first.site.could_be(second.site) and not (second.site.on_leg and first.site.on_foot):
            second = second._replace(tags=first.tags | second.tags)
            return _listed(mention, [second, *after[1:]])
        follows = bool(second.site.on_foot) and not first.site.on_foot
    if follows:
        return _listed(mention, after)
    return _listed(mention, before[::-1]) if leads else []


def _candidates(mention: Mention) -> tuple[list[Place], list[Place]]:
    """The sentence's places before it and after it."""
    sentence, end = mention.sentence, mention.term.end
    places = [place for place in sentence.places if _locates(sentence, place)]
    if mention.concept not in OPERATIONS:
        places = [p for p in places if "lost" not in p.tags or _touches(p, mention)]
    return [p for p in places if p.start < end], [p for p in places if p.start >= end]


def _nearest_place(mention: Mention) -> list[Place]:
    sentence, term = mention.sentence, mention.term
    before, after = _candidates(mention)
    start, end = bounds(sentence, term, frozenset({"stop"}))
    # A place that is only passed on the way, as in "chest clear, wound infected", is not its own.
    nearest = [p for p in before[::-1] if _of_a_leg(p.site) or _is_topic(mention, p, start)]
    if len(nearest) > 1 and nearest[1].site.on_foot and nearest[0].start - nearest[1].end <= 2:
        return nearest[1:2] if nearest[0].site.on_foot is False else nearest[:1]  # foot and calf
    return (nearest or [p for p in after if p.start < end and _is_topic(mention, p, start)])[:1]


def _touches(place: Place, mention: Mention) -> bool:
    return place.end >= mention.term.start - 1 and place.start <= mention.term.end + 2


def _is_topic(mention: Mention, place: Place, clause: int) -> bool:
    sentence = mention.sentence
    first, last = sorted((place.start, mention.term.start))
    if place.is_side or _of_a_leg(place.site) or "comma" not in sentence.tags(first, last):
        return True
    ill = any(
        term.tags & (FOOT_PROBLEMS | {"surgery", "swollen", "red"})
        and term != mention.term
        and bounds(sentence, term)[0] <= place.start < bounds(sentence, term)[1]
        for term in sentence.terms
    )
    return ill or ("vague" in mention.term.tags and mention.concept != "wound")


def _leads(sentence: Sentence, place: Place, start: int) -> bool:
    """As in "left heel pressure ulcer" and "the toe is black"."""
    if place.end >= start:
        return True
    between = sentence.tags(place.end, start)
    return start - place.end <= 3 and not between & {"comma", "and", "stop", "pause", "link"}


def _follows(mention: Mention, place: Place, led: bool) -> bool:
    sentence, term = mention.sentence, mention.term
    between = sentence.tags(term.end, place.start)
    if place.start - term.end > _LONGEST_LINK or "stop" in between:
        return False
    linked = "link" in between or "of" in sentence.words[term.end : place.start]
    if "comma" in between or "pause" in between or "and" in between:
        last = max(c.end for c in sentence.cues if c.start < place.start and _parts(c.tags))
        if _has_own_illness(sentence, place) and not ("told" in term.tags and not led):
            return False
        if sentence.tags(last, place.start) & {"denied", "past", "done", "advice"}:
            return False
        listed = any(last <= t.start < place.start for t in sentence.terms)
        if listed:  # "redness and swelling of the foot"
            return not led and not any(p.start < term.start for p in sentence.places)
        closes = not word_at(sentence.words, place.end).isalpha()
        return closes and place.start - last <= 3 and (not led or bool(place.tags & SIDES))
    if between & {"with", "once", "history"} and not led:
        return not any(p.start < term.start for p in sentence.places) and "with" in between
    return not led or ((linked or place.start - term.end <= 1) and "with" not in between)


def _parts(tags: frozenset[str]) -> bool:
    return not tags.isdisjoint(("comma", "pause", "and"))


def _has_own_illness(sentence: Sentence, place: Place) -> bool:
    return any(t.end > place.start and _leads(sentence, place, t.start) for t in sentence.terms)


def _listed(mention: Mention, places: list[Place]) -> list[Place]:
    """The first place, and those after it that are only joined on by "and" or a comma."""
    sentence, found = mention.sentence, places[:1]
    for place in places[1:]:
        forward = place.start > found[-1].start
        one, two = (found[-1], place) if forward else (place, found[-1])
        between = sentence.words[one.end : two.start]
        if not between or not {
            "and",
            "&",
            ",",
            "the",
            "on",
            "/",
            "+",
            "of",
            "region",
            "area",
        }.issuperset(between):
            break
        if forward:
            rest = bounds(sentence, mention.term._replace(start=place.start, end=place.end))[1]
            more = word_at(sentence.words, place.end)
            own = _has_own_illness(sentence, place)
            if more != "have" and (own or (more.isalpha() and _says_more(sentence, place, rest))):
                break
        elif "," in between or any(t.start < place.start for t in sentence.terms):
            break
        if between == [","] and place.site.could_be(found[-1].site) and place.site.on_foot:
            found[-1] = found[-1]._replace(end=place.end, tags=found[-1].tags | place.tags)
        else:
            found.append(place)
    return found


def _says_more(sentence: Sentence, place: Place, end: int) -> bool:
    """Whether the place begins a statement of its own, as in "and right foot is normal"."""
    following = sentence.tags(place.end, min(end, place.end + 1))
    return not following & {"link", "and", "now", "lasting"}


@dataclass
class _Seen:
    site: BodySite = NOWHERE
    number: int = -_NEAR - 1  # of the sentence
    ill: bool = False
    stump: bool = False
    past: bool = False


class Locator:
    """Follows the topic of a text. Give it every sentence, in order."""

    def __init__(self, title: BodySite) -> None:
        self.title = title
        self.heading, self.illness, self.recent = _Seen(), _Seen(), _Seen()
        self.heading_is_inline = False
        self.arm_seen = -_NEAR - 1
        self.leg_seen_last = title.on_foot is not False or title.on_leg

    def locate(self, sentence: Sentence, mentions: list[Mention]) -> list[Mention]:
        self._read_heading(sentence)
        if any({"not_leg", "elsewhere"} <= place.tags for place in sentence.places):
            self.arm_seen, self.leg_seen_last = sentence.number, False
        if any(_of_a_leg(p.site) and "any_limb" not in p.tags for p in sentence.places):
            self.leg_seen_last = True
        located = []
        for mention in mentions:
            if mention.concept in WHOLE_BODY:
                located.append(mention)
                continue
            joined = _joined_places(mention)
            start = mention.term.start
            mention.beside = any(
                "vague" not in mention.term.tags or only_small_words(sentence, place.end, start)
                for place in joined
            )
            places = joined or _nearest_place(mention)
            each = [self._at(mention, place) for place in places] or [self._unplaced(mention)]
            located += each
            self._note_illness(each[0])
        places = [p for p in sentence.places if not p.is_side and "lost" not in p.tags]
        places = [place for place in places if not mentions or _locates(sentence, place)]
        if places and sentence.section not in {"aside", "past"}:
            ill = any(m.current and m.concept in SIGNS - {"pulse"} for m in located)
            on_foot = [place for place in places if place.site.on_foot]
            site = self._sided((on_foot or places)[-1], sentence)
            # After "feet intact", the text has done with them.
            well = not mentions and not sentence.tags().isdisjoint(("intact", "normal"))
            self.recent = _Seen() if well else _Seen(site, sentence.number, ill)
        return located

    def _read_heading(self, sentence: Sentence) -> None:
        words = sentence.words
        label = words.index(":") if ":" in words[:_LONGEST_LABEL] else None
        if sentence.heading or (self.heading_is_inline and sentence.gap != SAME_LINE):
            self.heading = _Seen()
        if sentence.gap == NEW_PARAGRAPH and sentence.number > self.heading.number + 1:
            self.heading = _Seen()
        if label is None and (len(words) > _LONGEST_LABEL or sentence.terms):
            return
        names_site = label is not None and [words[label - 1]] in _SITE_LABELS
        places = [p for p in sentence.places if label is None or names_site or p.start < label]
        if not places or (label is None and not only_small_words(sentence, 0, len(words) - 1)):
            return
        site = places[0].site
        if places[0].is_side:
            site = site.refined(self.title if self.title.on_foot else self.recent.site)
            site = BodySite(site.side, site.on_foot, on_leg=site.on_leg, both=site.both)
        self.heading = _Seen(_with_side(site, self.title), sentence.number)
        inline = label is not None and label < len(words) - 1 and not names_site
        self.heading_is_inline = inline and not site.on_foot

    def _note_illness(self, mention: Mention) -> None:
        sets_topic = mention.concept in FOOT_PROBLEMS | {"surgery", "amputation"}
        stands = mention.status not in (Status.ASIDE, Status.DENIED)
        if not (sets_topic and stands and mention.placed and mention.sentence.section != "past"):
            return
        site, last = mention.site, self.illness.site
        # A chest infection is no wound's place, and what is over does not displace what is open.
        away = not _of_a_leg(site) and mention.concept == "foot_infection"
        if last.on_foot and (away or (self.illness.ill and not mention.current)):
            return
        if last.on_foot and site.on_foot and site.could_be(last) and not site.regions:
            site = site.refined(last)
        if mention.concept == "amputation" and _of_a_leg(site):
            if not self.illness.ill or site.side == last.side:
                stump = site if site.on_foot else BodySite(site.side, True, both=site.both)
                self.illness = _Seen(stump, mention.sentence.number, stump=not site.on_foot)
        else:
            past = mention.status is Status.PAST and mention.concept in FOOT_PROBLEMS
            self.illness = _Seen(site, mention.sentence.number, mention.current, past=past)

    def _topic(self, mention: Mention) -> BodySite:
        number, term = mention.sentence.number, mention.term
        heading, illness, recent = self.heading, self.illness, self.recent
        fleeting = mention.concept in SIGNS - {"healed", "bone_loss", "crepitus"} or (
            "vague" in term.tags and mention.concept != "wound"
        )
        if fleeting and number - illness.number > _NEAR + 1 and not mention.sentence.has("wound"):
            illness = _Seen()
        if illness.past and number - illness.number > _NEAR:
            illness = _Seen()
        if heading.site != NOWHERE and heading.number > illness.number:
            agrees = illness.site.on_foot and _of_a_leg(heading.site) and not heading.site.regions
            if agrees and illness.site.could_be(heading.site):
                return illness.site.refined(heading.site)
            return heading.site
        if number - recent.number <= _NEAR and recent.number > illness.number:
            passing = fleeting and number - recent.number > 1
            if _of_a_leg(recent.site) and (recent.ill or (illness.site == NOWHERE and not passing)):
                return self.title if self.title.on_foot and not recent.site.on_foot else recent.site
            if fleeting and not self.title.on_foot and not mention.sentence.has("wound"):
                return recent.site
        if illness.site == NOWHERE or (self.title.on_foot and illness.site.on_leg):
            return self.title
        return illness.site

    def _unplaced(self, mention: Mention) -> Mention:
        # "The old ulcer has healed" is not about the one that was named last.
        if mention.status is Status.ENDED and "past" in mention.sentence.tags():
            return mention
        site = self._topic(mention)
        reached = [p for p in mention.sentence.places if not _locates(mention.sentence, p)]
        if reached and site.on_foot is None:
            return self._at(mention, reached[0])
        headed = self.heading.site != NOWHERE and site.could_be(self.heading.site)
        return replace(mention, site=site, placed=headed)

    def _sided(self, place: Place, sentence: Sentence) -> BodySite:
        site = place.site
        if "plural" in place.tags and not site.side:
            return msgspec.structs.replace(site, both=True)
        others = [p for p in sentence.places if p.tags & SIDES and "lost" not in p.tags]
        others.sort(key=lambda other: (other.start > place.start, abs(other.start - place.start)))
        recent = self.recent.site if sentence.number - self.recent.number <= _NEAR else NOWHERE
        # A leg that is gone has no foot to lend its side to.
        ill = NOWHERE if self.illness.stump and "stump" not in place.tags else self.illness.site
        earlier = [self.heading.site, ill, recent, self.title]
        if self.title.side and self.title.on_foot:
            earlier.insert(1, self.title)
        for other in (*(p.site for p in others), *earlier):
            site = _with_side(site, other)
        return site

    def _at(self, mention: Mention, place: Place) -> Mention:
        site, topic = self._sided(place, mention.sentence), self._topic(mention)
        placed = not place.is_side
        if place.is_side:  # "ulcer on the left"
            parts = [p.site for p in mention.sentence.places if not p.is_side]
            part = parts[0] if parts else topic
            same = part.side in (None, site.side)
            site = site.refined(part if same else BodySite(None, part.on_foot, on_leg=part.on_leg))
            placed = bool(parts)
        elif "any_limb" in place.tags and site.on_foot is None and not self.leg_seen_last:
            site = BodySite(site.side, False)
        elif "unsure" in place.tags:  # a digit or a stump, which an arm has too
            arm = mention.sentence.number - self.arm_seen <= _NEAR and not topic.on_foot
            if arm or (self.title.on_foot is False and not self.title.on_leg):
                site = BodySite(site.side, False)
        elif site.on_foot is None and topic.on_foot and site.could_be(topic):
            # "The leg" of the foot that was spoken of. A wound of the leg is another wound.
            same = mention.concept != "wound" and (self.illness.ill or mention.concept in SIGNS)
            site = site.refined(topic) if same else site
        same = "unsure" in place.tags or word_at(mention.sentence.words, place.start - 1) == "the"
        if same and site.regions and site.regions == topic.regions and site.could_be(topic):
            site = site.refined(topic)  # "the toe"
        on_stump = "stump" in place.tags
        return replace(mention, site=site, placed=placed, on_stump=on_stump)


def fill_from_later(mentions: list[Mention], sentences: list[Sentence]) -> None:
    """Places what was named before its place was, as in "Wound is infected. Site: left heel"."""
    sides = {m.site.side for m in mentions if m.current and m.site.on_foot and m.site.side}
    side = BodySite(next(iter(sides))) if len(sides) == 1 else NOWHERE
    ill = {m.site.on_foot for m in mentions if m.current and m.placed and m.concept != "pulse"}
    only_feet = ill - {None} == {True}
    for mention in mentions:
        if mention.concept not in FOOT_PROBLEMS or not mention.current:
            continue
        if mention.site.on_foot is None and not mention.site.on_leg:
            number = mention.sentence.number + 1
            # The next item of a numbered plan is about something else.
            near = [s for s in sentences[number : number + _NEAR] if not s.is_numbered]
            later = [place for sentence in near for place in sentence.places]
            labelled = any(sentence.words[:1] in _SITE_LABELS for sentence in near)
            if later and (labelled or later[0].site.on_foot) and "plural" not in later[0].tags:
                mention.site = mention.site.refined(later[0].site)
        # "Dx: ?nec fasc" is of the one part that the text has found ill.
        if mention.site == NOWHERE and mention.concept in _GRAVE and only_feet:
            mention.site = BodySite(on_foot=True)
        if mention.site.on_foot:
            mention.site = _with_side(mention.site, side)
