"""Words become statements about the feet."""

import re
from functools import lru_cache

from footwatch.chart.body_sites import site_from_tags
from footwatch.chart.facts import Statement
from footwatch.text.places import place_tags

_WORDS = {
    "wound": r"ulcer(?!ative)|wound|\bdfu|lacerat|\bburn\b|dehisc|pressure (sore|injury)",
    "foot_infection": r"infect(ed|ion)|cellulitis|\bpus\b|purulen|\bdfi\b",
    "foot_abscess": r"abscess",
    "deep_infection": r"septic (arthritis|joint)|tenosynovitis",
    "necrotising_infection": r"necroti[sz]ing|gas gangrene",
    "gas": r"tissue gas|gas in|subcutaneous (gas|air|emphysema)|crepitus",
    "osteomyelitis": r"osteomyelitis|\bom\b",
    "exposed_bone": r"probes? to bone|exposed bone|necrosis of bone",
    "gangrene": r"gangren|(black|necrotic) (\w+ ){0,3}toe",
    "acute_limb_ischaemia": r"acute (limb|leg) ischa?emia|pulseless",
    "critical_ischaemia": r"(critical limb|threatening) ischa?emia|\bclt?i\b",
    "rest_pain": r"rest pain",
    "hot_swollen_foot": r"(hot|red|warm)\W+(and )?(red|swollen)",
    "charcot": r"charcot(?!.marie)",
    "fever": r"\bfever|\bfebrile|rigors",
    "sepsis": r"sepsis",
    "septic_shock": r"septic shock",
}
_NAMES = {
    "diabetes": r"(?<!pre)(?<!gestational )diabet(?!es insip)",
    "type_1_diabetes": r"type 1 diabet",
    "type_2_diabetes": r"type 2 diabet",
    "neuropathy": r"(diabetic|peripheral) (poly)?neuropathy",
}
_WHOLE_BODY = {"fever", "sepsis", "septic_shock", *_NAMES}
_DENIED = re.compile(r"\b(no|not|nil|without|denies|history|h/o|if|risk|mother|father)\b", re.I)


def _read(text: str, title: str, words: dict[str, str]) -> list[Statement]:
    found = []
    for sentence in re.split(r"\.\s|\n", text):
        site = site_from_tags(set(place_tags([sentence])))
        site = site.refined(site_from_tags(set(place_tags([title]))))
        for name, pattern in words.items():
            match = re.search(pattern, sentence, re.I)
            if match and not _DENIED.search(sentence, 0, match.start()):
                suspected = bool(re.search(r"\?|concern|suspic|probabl", sentence, re.I))
                ended = bool(re.search(r"healed|resolved", sentence, re.I))
                quote = sentence.strip()[:300]
                if name in _WHOLE_BODY:
                    found.append(Statement(frozenset({name}), quote=quote))
                else:
                    found.append(Statement(frozenset({name}), site, suspected, ended, quote))
    return found


def read_note(text: str, title: str = "") -> tuple[Statement, ...]:
    return tuple(one for one in _read(text, title, _WORDS) if one.site.on_foot is not False)


@lru_cache(maxsize=20_000)
def read_name(name: str) -> tuple[Statement, ...]:
    return tuple(_read(name, "", _WORDS | _NAMES))
