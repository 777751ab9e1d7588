"""Making text from outside safe to store."""

# The limit for a note or an audit detail, neither of which is indexed.
LONGEST_DETAIL = 10_000


def storable(text: str, longest: int = 300) -> str:
    """PostgreSQL takes no NUL, and refuses to index a long value."""
    return text.replace("\x00", "")[:longest]
