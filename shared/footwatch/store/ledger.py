"""The list of erasures, kept beside the photos so that it outlasts a database that is restored."""

import hashlib
import uuid
from collections.abc import Collection

from footwatch.store.blobs import BlobStore

FOLDER = "erased"


class Ledger:
    def __init__(self, blobs: BlobStore) -> None:
        self._blobs = blobs
        self._files, self._root = blobs.files, f"{blobs.root}/{FOLDER}"

    def digests(self) -> set[str]:
        paths = self._files.glob(f"{self._root}/*.txt")
        return {line for path in paths for line in self._files.cat_file(path).decode().split()}

    def add(self, digests: Collection[str]) -> None:
        if digests:
            content = "\n".join(sorted(digests)).encode()
            self._write(f"{hashlib.sha256(content).hexdigest()[:32]}.txt", content)

    def identity(self) -> str | None:
        """Tells this installation's list from an empty one that stands in the same place."""
        path = f"{self._root}/installation"
        return self._files.cat_file(path).decode() if self._files.exists(path) else None

    def identify(self) -> str:
        if not (held := self.identity()):
            self._write("installation", (held := uuid.uuid4().hex).encode())
        return held

    def _write(self, name: str, content: bytes) -> None:
        self._blobs.make_folder(self._root)
        self._files.pipe_file(f"{self._root}/{name}", content)
