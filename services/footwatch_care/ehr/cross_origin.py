"""CORS for CDS Hooks, which an EHR may call from its own page. No other route answers it."""

from collections.abc import Sequence

from pydantic import HttpUrl, ValidationError
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from footwatch_care.ehr.cds_hooks import router
from footwatch_care.settings import CdsCaller


class CrossOrigin(CORSMiddleware):
    """It allows no cookies, so a page gets only what its own JWT is good for."""

    def __init__(self, app: ASGIApp, callers: Sequence[CdsCaller]) -> None:
        pages = [page for ehr in callers for page in (ehr.issuer, *map(str, ehr.origins))]
        super().__init__(
            app,
            allow_origins=list(filter(None, map(_origin, pages))),
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_cds = f"{scope.get('path')}/".startswith(f"{router.prefix}/")
        await (super().__call__ if is_cds else self.app)(scope, receive, send)


def _origin(address: str) -> str | None:
    """As a browser writes it. An issuer need not be a URL."""
    try:
        url = HttpUrl(address)
    except ValidationError:
        return None
    usual = url.port == {"http": 80, "https": 443}[url.scheme]
    return f"{url.scheme}://{url.host}{'' if usual else f':{url.port}'}"
