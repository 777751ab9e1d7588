"""Words become statements about the feet. The rest of Footwatch reads through these."""

from footwatch.text.names import read_name
from footwatch.text.notes import read_note
from footwatch.text.rows import read_rows

__all__ = ["read_name", "read_note", "read_rows"]
