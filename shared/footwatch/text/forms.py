"""Templates: boxes to tick, questions with their answers, and the legends of scores."""

from footwatch.text.words import TICKED, UNTICKED, is_number, word_at

_YES = {"yes", "y", "present", "positive", "pos", "+ve", "true"}
_NO = {"no", "n", "none", "nil", "absent", "negative", "neg", "-ve", "false", "denies", "denied"}
_NO |= {"never", "0", "n/a", "na", "nad", "intact", "y/n"}
_PARTINGS = {":", "?", "-", "=", "|", "(", ")"}
_GRADES = {"grade", "stage", "wagner", "score", "class", "category", "level"}
_NOTHING_MORE = {"signs", "sign", "evidence", "noted", "seen", "present", "reported", "concerns"}
_LONGEST_LABEL = 8


def ticked_words(words: list[str]) -> list[int]:
    """The indexes of the words that are left when the unticked options are struck out."""
    boxes = [index for index, word in enumerate(words) if word in {TICKED, UNTICKED}]
    if not boxes:
        return list(range(len(words)))
    first, struck = boxes[0], set()
    boxes_lead = word_at(words, first - 1) in {"", ":", "?", "-", "*"} or (
        word_at(words, boxes[-1] + 1).isalpha() and word_at(words, first - 1) not in {"yes", "y"}
    )
    bounds = [-1, *boxes, len(words)]
    for before, box, after in zip(bounds, boxes, bounds[2:], strict=False):
        if words[box] == TICKED:
            continue
        if boxes_lead and after > box + 1:
            answer = words[box + 1] in _YES | _NO and after > box + 2 and words[after - 1] in ":?"
            struck |= {*range(box + 1, box + 2 if answer else after)}
        else:
            answer = word_at(words, box - 1) in _YES | _NO
            struck |= {*range(box - 1 if answer else before + 1, box)}
    kept = [index for index in range(len(words)) if index not in struck]
    if TICKED not in words:  # nobody filled it in, so its label says nothing either
        return []
    return [index for index in kept if words[index] != UNTICKED]


def answer(words: list[str], end: int) -> bool | None:
    """What a form answers to the label that runs on from `end`, or None if it is no form."""
    parted = False
    for index in range(end, min(end + _LONGEST_LABEL, len(words))):
        word, rest = words[index], words[index + 1 : index + 6]
        closes = not rest or not rest[0][0].isalnum()
        if word in _PARTINGS or word == TICKED:
            parted = True
        elif word in _YES and (parted or (word == "yes" and closes)):
            return rest[:2] != ["/", "no"]
        elif word in _NO and (parted or (word in {"no", "n", "nil"} and rest in ([], [TICKED]))):
            whole = closes or rest[0] in _NOTHING_MORE or ":" in rest or word in {"none", "absent"}
            measured = word == "0" and bool(rest) and rest[0] not in ",.;"
            return False if whole and not measured and "of" not in rest[:2] else None
        elif parted or word in {",", ";", "with", "and", "no", "not", "but"}:
            return None
    return None


def is_no(answer: str) -> bool:
    return answer.strip(" .").lower() in _NO


def _graded(words: list[str]) -> dict[str, int]:
    """Where each grade is defined, as in "Grade 4: gangrene" and "0 = no ulcer"."""
    found: dict[str, int] = {}
    for index, word in enumerate(words[:-2]):
        if len(word) == 1 and word.isdigit() and not is_number(words[index + 2]):
            mark, before = words[index + 1], word_at(words, index - 1)
            named = before in _GRADES or (before in {"", ",", ";", ":", "("} and mark != ")")
            if mark == "=" or (named and mark in {":", "-"}):
                found.setdefault(word if mark == "=" or before else f"{word}.", index)
    return found


def legend_starts(sentences: list[list[str]]) -> list[int]:
    """For each sentence, the index at which a legend begins, or its length if it has none."""
    graded = [_graded(words) for words in sentences]
    starts = [len(words) for words in sentences]
    run: list[int] = []
    for number, grades in enumerate([*graded, {}]):
        if grades:
            run.append(number)
            continue
        seen = {grade for one in run for grade in graded[one]}
        # Lines that are only numbered from 1 are a list of problems.
        if len(seen) >= 3 and ("0." in seen or any(len(grade) == 1 for grade in seen)):
            for one in run:
                starts[one] = min(graded[one].values())
        run = []
    return starts
