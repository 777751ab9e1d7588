"""Gets a document's text in a process of its own, which may hang or crash and harm nothing."""

import resource
import subprocess
import sys
from pathlib import Path

from footwatch.text.documents import Unreadable, document_text

LONGEST_SECONDS = 20
MOST_MEMORY = 512 << 20
_REFUSED = 3


def isolated_text(content: bytes, content_type: str) -> str:
    """Raises Unreadable."""
    # With -P, no module of the working folder or of this one can stand in for a library.
    command = [sys.executable, "-P", str(Path(__file__)), content_type[:200].replace("\x00", "")]
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=LONGEST_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"it took over {LONGEST_SECONDS} seconds to read") from None
    if done.returncode == _REFUSED:
        raise Unreadable(done.stdout.decode())
    if done.returncode:
        raise Unreadable(f"it is broken, or needs over {MOST_MEMORY >> 20} MB to read")
    return done.stdout.decode()


if __name__ == "__main__":
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    # A core file would hold the document.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        text = document_text(sys.stdin.buffer.read(), sys.argv[1])
    except Unreadable as error:
        sys.stdout.write(str(error))
        sys.exit(_REFUSED)
    sys.stdout.buffer.write(text.encode(errors="replace"))
