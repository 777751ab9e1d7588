"""The canary: a made-up patient whom the gateway keeps sending, to show that the whole path works.

It has diabetes and nothing else, so it raises no alert. Its name is the time at which it was sent.
"""

# No site can give a source this name.
SOURCE = "_canary"
EVERY_SECONDS = 30
STALLED_SECONDS = 120
# On the bus its assessments are retired, and their service has this before its name. So a
# hospital's own reader of the topic takes it for nobody.
SERVICE_PREFIX = "canary."
