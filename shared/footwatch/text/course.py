"""What a text goes on to say of an illness: that it was ruled out, has healed, or was cut away."""

from collections import defaultdict
from collections.abc import Iterable

from footwatch.chart.facts import BodySite
from footwatch.text.assertion import bounds, is_dated, tags_around
from footwatch.text.mentions import (
    FOOT_PROBLEMS,
    INFECTIONS,
    ISCHAEMIA,
    OPERATIONS,
    Mention,
    Status,
)
from footwatch.text.sentences import Sentence

# What a picture can rule out.
_IMAGED = INFECTIONS | {"charcot"}
_ANSWERING = {"current", "findings", "conclusion"}
PATHOLOGY = {"histo", "histology", "histopathology", "pathology", "path"}
_CUT = PATHOLOGY | {"resection", "resected", "amputation", "proximal"}
_IN_A_WOUND = INFECTIONS | {"wound", "exposed_bone"}
_PAST_TENSE = {"was", "were", "needed", "required", "presented"}
_SAME_STORY = 4  # sentences
_MOST_COMPARED = 50


def _latest(mentions: Iterable[Mention]) -> dict[str, list[Mention]]:
    """The last of each concept at each site, which keeps the comparing linear in the text."""
    found: dict[str, dict[BodySite, Mention]] = defaultdict(dict)
    for mention in mentions:
        found[mention.concept][mention.site] = mention
    return defaultdict(list, {c: [*at.values()][-_MOST_COMPARED:] for c, at in found.items()})


def drop_answered(mentions: list[Mention], sentences: list[Sentence]) -> list[Mention]:
    """Leaves out a question or a suspicion that the text goes on to answer."""
    denials = _latest(m for m in mentions if m.status is Status.DENIED)
    findings = _latest(m for m in mentions if m.current and m.sentence.section != "question")
    answers = [s for s in sentences if s.section in _ANSWERING] if _asks(mentions) else []
    normal = max((s.number for s in answers if s.tags() & {"normal", "denied"}), default=-1)
    reported = max((s.number for s in answers if s.section != "current"), default=-1)
    worried = any("worry" in m.sentence.tags() for m in mentions)
    calming = (s.number for s in sentences if worried and "reassured" in s.tags())
    reassured = max(calming, default=-1)
    named = _latest(
        m
        for m in mentions
        if "osteomyelitis" in m.term.tags
        and m.sentence.section != "question"
        and m.status in (Status.SUSPECTED, Status.DENIED)
    )["osteomyelitis"]

    def answered(mention: Mention) -> bool:
        number, concept = mention.sentence.number, mention.concept
        if "bone_loss" in mention.term.tags and any(m.site.could_be(mention.site) for m in named):
            return True  # the radiologist's own conclusion stands
        described = concept == "gangrene" and concept not in mention.term.tags
        asked = mention.sentence.section == "question"
        if asked and concept in _IMAGED and reported > number:
            if any(m.site.could_be(mention.site) for m in findings[concept]):
                return True
            if concept != "foot_infection":
                mention.status = Status.SUSPECTED
        # What was only described, as "black toe" is, gives way to a denial by name.
        if mention.status is not Status.SUSPECTED and not described:
            return False
        if "worry" in mention.sentence.tags(0, mention.term.start) and reassured > number:
            return True
        if asked and normal > number and (concept in _IMAGED or reported > number):
            return True
        return any(
            denial.position > mention.position
            and denial.site.could_be(mention.site)
            # A normal X-ray does not end a suspicion for which an MRI is wanted.
            and (asked or not denial.sentence.tags() & {"suspected"})
            and (asked or "bone_loss" not in denial.term.tags)
            for denial in denials[concept]
        )

    return [m for m in mentions if not (m.current and answered(m))]


def _asks(mentions: list[Mention]) -> bool:
    return any(m.current and m.sentence.section == "question" for m in mentions)


def drop_ended(mentions: list[Mention]) -> list[Mention]:
    """Where one illness is both open and over, keeps whichever the text ends on."""
    endings = _latest(m for m in mentions if m.status is Status.ENDED)
    endings["fever"] += _latest(m for m in mentions if m.concept == "no_fever")["no_fever"]

    def endings_of(mention: Mention) -> list[Mention]:
        """What is told of as past, or as treated, ends with a healing that follows closely."""
        sentence, own = mention.sentence, endings[mention.concept]
        if mention.concept not in _IN_A_WOUND or "acute" in sentence.tags():
            return own
        if "treated" not in sentence.tags() and _PAST_TENSE.isdisjoint(sentence.words):
            return own
        last = (sentence.number + _SAME_STORY + 1, 0)
        healed = (*endings["wound"], *endings["healed"])
        return own + [ending for ending in healed if mention.position < ending.position < last]

    def is_over(mention: Mention) -> bool:
        if not (candidates := endings_of(mention)):
            return False
        around = tags_around(mention)
        fresh = "now" in around or "told" in mention.term.tags
        described = around & {"affirmed", "lasting"}
        for ending in candidates:
            if not ending.site.could_be(mention.site):
                continue
            if ending.position > mention.position:
                # "New heel ulcer. The left foot ulcer has healed" may be of two ulcers.
                vaguer = ending.placed and mention.site.regions and not ending.site.regions
                lost = mention.site.on_foot and ending.site.on_foot is None
                if not (lost or (vaguer and fresh) or mention.site.both > ending.site.both):
                    return True
            elif not (fresh or described) and mention.site.refined(ending.site) == ending.site:
                return True
        return False

    kept = [m for m in mentions if not (m.current and is_over(m))]
    still = _latest(m for m in kept if m.current)
    return [
        m
        for m in kept
        if m.status is not Status.ENDED
        or not any(o.site.could_be(m.site) for o in still[m.concept])
    ]


def drop_treated(mentions: list[Mention]) -> list[Mention]:
    """Leaves out disease in a part that was then amputated, or a leg that was revascularised."""
    done = [m for m in mentions if m.concept in OPERATIONS and _was_done(m)]
    beside: dict[int, list[Mention]] = defaultdict(list)
    for operation in done:
        beside[operation.sentence.number].append(operation)
    recent = [one for listed in _latest(filter(_is_recent, done)).values() for one in listed]
    return [
        m
        for m in mentions
        if not (m.current and m.concept in FOOT_PROBLEMS)
        or not (
            any(_was_for(operation, m) for operation in beside[m.sentence.number])
            or any(_ended_by(operation, m) for operation in recent)
        )
    ]


def drop_specimens(mentions: list[Mention], of_specimen: bool) -> list[Mention]:
    """Leaves out what a pathologist found in a part that is gone, unless it is at the margin."""

    def is_gone(mention: Mention) -> bool:
        sentence = mention.sentence
        if not sentence.has("margin"):
            return of_specimen
        margins = (term for term in sentence.terms if "margin" in term.tags)
        of_bone = mention.concept in {"osteomyelitis", "gangrene"} and not sentence.has("wound")
        clear = all("clear" in sentence.tags(*bounds(sentence, term)) for term in margins)
        return clear and (of_specimen or (of_bone and not _CUT.isdisjoint(sentence.words)))

    return [m for m in mentions if not (m.current and m.concept in FOOT_PROBLEMS and is_gone(m))]


def _was_done(operation: Mention) -> bool:
    sentence = operation.sentence
    if operation.status in (Status.SUSPECTED, Status.DENIED, Status.ASIDE):
        return False
    if operation.site.on_foot is False and not operation.site.on_leg:
        return False
    start, end = bounds(sentence, operation.term, frozenset({"stop"}))
    tags = sentence.tags(start, end)
    if "planned" in tags or (operation.concept == "revascularisation" and sentence.has("occluded")):
        return False
    return operation.status is Status.PAST or "done" in tags or sentence.section == "procedure"


def _is_recent(operation: Mention) -> bool:
    """Whether it is part of this text's story. A bare "s/p TMA" may be years old."""
    sentence = operation.sentence
    told = any("done" in c.tags and "once" not in c.tags for c in sentence.cues)
    told = told or "lately" in sentence.tags()
    return operation.status is Status.PRESENT and (told or sentence.section == "procedure")


def _was_for(operation: Mention, illness: Mention) -> bool:
    """As in "s/p TMA for gangrene" and "gangrene of the toe, s/p amputation"."""
    sentence = operation.sentence
    if "now" in tags_around(illness) or not operation.site.could_be(BodySite(illness.site.side)):
        return False
    if operation.concept == "revascularisation" and illness.concept not in ISCHAEMIA:
        return False
    if illness.position > operation.position:
        between = sentence.tags(operation.term.end, illness.term.start)
        given = "reason" in between or sentence.words[operation.term.end] == "of"
        reason = next((c for c in sentence.cues if _is_reason(c.tags, c.start, operation)), None)
        parted = reason and "comma" in sentence.tags(operation.term.end, reason.start)
        return given and not parted and not between & {"stop", "affirmed"} and not illness.on_stump
    # "Wound infection s/p TMA" is the operation's complication.
    follows = illness.concept in {"wound", "foot_infection"} and not illness.site.regions
    follows = follows and "once" in sentence.tags(illness.term.end, operation.term.start)
    far = is_dated(operation) and "comma" in sentence.tags(illness.term.end, operation.term.start)
    return not (follows or far or illness.on_stump) and _takes(operation, illness)


def _is_reason(tags: frozenset[str], start: int, operation: Mention) -> bool:
    return "reason" in tags and start >= operation.term.end


def _ended_by(operation: Mention, illness: Mention) -> bool:
    if illness.on_stump or not _takes(operation, illness):
        return False
    # A necrotising infection spreads past what a surgeon takes of a foot.
    first_look = operation.sentence.section == "procedure" and "major" not in operation.term.tags
    if illness.concept == "necrotising_infection" and first_look:
        return False
    around = tags_around(illness)
    if illness.sentence.section in {"diagnosis", "question", "procedure"}:
        return True
    if (operation.sentence.section, illness.sentence.section) == ("procedure", "findings"):
        return "now" not in around
    if illness.position < operation.position:
        return True
    # A toe that is gone can only be spoken of as it was.
    gone = illness.placed and bool(illness.site.named_toes) and not illness.sentence.has("stump")
    return gone and "now" not in around and illness.concept in {"gangrene", "osteomyelitis"}


def _takes(operation: Mention, illness: Mention) -> bool:
    cut, ill = operation.site, illness.site
    if not BodySite(cut.side).could_be(ill) or (ill.both and not cut.both):
        return False
    if cut.both and not any("both" in place.tags for place in operation.sentence.places):
        return False  # both feet were ill, and it does not say which was operated on
    if operation.concept == "revascularisation":
        return illness.concept in ISCHAEMIA
    if "major" in operation.term.tags or (cut.on_leg and not cut.regions):
        return True
    if illness.concept in ISCHAEMIA and "toe" not in ill.regions:
        return False
    return cut.could_be(ill) and not (cut.named_toes and ill.named_toes - cut.named_toes)
