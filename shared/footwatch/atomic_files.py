"""Writing a local file so that no reader, and no crash, ever finds part of it."""

import os
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path


def write_atomically(
    path: Path, content: bytes, *, overwrite: bool = True, mode: int = 0o666
) -> None:
    """Writes and syncs a draft beside the file, then gives it the file's name.

    Without `overwrite`, an existing file is kept, so processes that race agree on the first one's
    content. The umask applies to `mode`. A killed process may leave `NAME.HEX.partial` behind.
    """
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            draft.replace(path)
        else:
            with suppress(FileExistsError):
                path.hardlink_to(draft)
    finally:
        draft.unlink(missing_ok=True)
