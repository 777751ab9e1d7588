"""Words become statements about the feet. The rest of Footwatch reads through these two."""

from footwatch.text.names import read_name
from footwatch.text.notes import read_note

__all__ = ["read_name", "read_note"]
