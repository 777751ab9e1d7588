"""What the routes of one care service share. There may be several services in one process."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.routing import APIRoute

from footwatch.runtime.service import Context
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.api.tokens import TokenVerifier
from footwatch_care.settings import CareSettings


class AppState:
    def __init__(
        self, context: Context, manager: AlertManager, care: CareSettings, verifier: TokenVerifier
    ) -> None:
        self.settings, self.peers = context.settings, context.peers
        self.context = context
        self.timezone = context.site.timezone
        self.manager, self.database = manager, manager.database
        self.care, self.verifier = care, verifier
        self.api_token = context.settings.secret("api_token")
        self.action_token = context.settings.secret("action_token")

    def now(self) -> float:
        return self.manager.clock()

    def today(self) -> date:
        """The date at the site."""
        return datetime.fromtimestamp(self.now(), self.timezone).date()


async def _app_state(request: Request) -> AppState:
    state: AppState = request.state.care
    return state


# A FastAPI route takes a parameter of this type to get the state of the service that it serves.
App = Annotated[AppState, Depends(_app_state)]


def bind(state: AppState, *routers: APIRouter) -> APIRouter:
    """Copies the routes into a new router, in which `App` gives this state."""

    async def provide(request: Request) -> None:
        request.state.care = state

    bound = APIRouter(dependencies=[Depends(provide)])
    for route in (route for router in routers for route in router.routes):
        assert isinstance(route, APIRoute)
        bound.add_api_route(
            route.path,
            route.endpoint,
            methods=route.methods,
            dependencies=route.dependencies,
            response_model=None,
        )
    return bound
