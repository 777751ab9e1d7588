"""The bearer tokens that the /api routes ask for."""

from fastapi import HTTPException, Request

from footwatch.runtime.auth import holder
from footwatch_care.app_state import App


async def require_api_token(request: Request, app: App) -> None:
    _require_token(request, "API", app.api_token)


async def require_action_token(request: Request, app: App) -> None:
    _require_token(request, "action", app.action_token)


def _require_token(request: Request, name: str, token: str) -> None:
    if not holder(request.headers.get("authorization"), {name: token}):
        raise HTTPException(401, f"send the {name} token", {"WWW-Authenticate": "Bearer"})
