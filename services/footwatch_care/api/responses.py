"""JSON responses, and the limit on their length."""

import msgspec
from fastapi import Response

# The most alerts in one answer, over HTTP or gRPC.
LONGEST_PAGE = 1_000


def json_response(content: object) -> Response:
    """FastAPI's own encoder takes longer than everything else in a request."""
    return Response(msgspec.json.encode(content), media_type="application/json")
