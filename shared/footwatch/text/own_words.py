"""An alert that is filed in the EHR may come back as a note. It must not be its own evidence."""

import re

OPENING_WORDS = "Footwatch alert:"
# From those words to the alert's link. What a clinician writes around it is still read.
_OWN = re.compile(
    rf"{OPENING_WORDS}(?:(?!{OPENING_WORDS}).){{0,12000}}?/alerts/[0-9a-f]{{32}}", re.DOTALL
)


def without_own_alerts(text: str) -> str:
    return _OWN.sub("\n", text) if OPENING_WORDS in text else text
