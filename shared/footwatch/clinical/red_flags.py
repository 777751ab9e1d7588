"""What a patient at home is asked, and how each yes is recorded on the photo that they send."""

from datetime import timedelta

FEVER = "fever or feeling unwell"
BLACK_SKIN = "black or blue skin"
NEW_WOUND = "a new wound"
PUS = "pus or a bad smell"
QUESTIONS = {
    "Do you have a fever or chills, or feel unwell?": FEVER,
    "Is the foot more red, hot or swollen?": "more redness, heat or swelling",
    "Is there pus, or a bad smell?": PUS,
    "Has any skin turned black or blue?": BLACK_SKIN,
    "Is the pain new or worse?": "new or worse pain",
    "Is there a new wound or blister?": NEW_WOUND,
}
# The address of the photo, when the answers came without one.
NO_PICTURE = "about:blank"
# What a patient sends of one foot within this time, retakes included, is one report.
ONE_SITTING = timedelta(hours=1)
