"""Bearer tokens, for HTTP and gRPC alike."""

import hmac
from collections.abc import Mapping


def holder(authorization: str | None, tokens: Mapping[str, str]) -> str | None:
    """The name of the token that this Authorization header carries, if it carries one of them."""
    scheme, _, offered = (authorization or "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    sent = offered.strip().encode()
    matches = (name for name, t in tokens.items() if t and hmac.compare_digest(t.encode(), sent))
    return next(matches, None)
