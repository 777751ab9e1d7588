"""Signs that make an illness only together, whether they are in one note or in several rows."""

from collections.abc import Set

INFLAMED = frozenset({"hot", "red", "swollen"})
_CARDINAL = frozenset({"cold", "cool", "pale", "mottled", "absent_pulse"})
STARVED = _CARDINAL | {"painful", "numb"}


def is_inflamed(signs: Set[str]) -> bool:
    return len(signs & INFLAMED) >= 2


def is_starved(signs: Set[str], sudden: bool) -> bool | None:
    """True if these signs are those of acute ischaemia, False if they may be, and else None."""
    signs, cardinal = signs & STARVED, signs & _CARDINAL
    if len(cardinal) >= 2 and (sudden or signs & {"cold", "mottled", "painful"}):
        return True
    if "cold" in signs and ("painful" in signs or sudden):
        return sudden and len(signs) > 1
    return False if cardinal and sudden and len(signs) >= 2 else None
