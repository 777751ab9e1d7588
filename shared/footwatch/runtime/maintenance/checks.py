"""The form of one of the checks that `footwatch doctor` runs."""

from collections.abc import Callable
from typing import NamedTuple


class Check(NamedTuple):
    name: str
    # Says what it saw. It raises ConfigurationError, with the remedy, or Caution.
    run: Callable[[], str]
    # What to look at if it fails in any other way.
    advice: str = ""


class Caution(Exception):
    """It works as it was set up to, which may not be what was meant."""
