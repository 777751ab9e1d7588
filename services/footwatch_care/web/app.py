"""Puts the web app's routes together."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from footwatch_care.web import photos, wounds
from footwatch_care.web.state import WebState
from footwatch_care.web.views import (
    alerts,
    audit,
    clinic,
    evidence,
    examination,
    patient,
    plans,
    quotes,
    ready_lists,
    referral,
    sign_in,
    worklist,
)

_VIEWS = (
    sign_in.routes,
    worklist.routes,
    ready_lists.routes,
    clinic.routes,
    audit.routes,
    patient.routes,
    referral.routes,
    alerts.routes,
    evidence.routes,
    quotes.routes,
    plans.routes,
    examination.routes,
    wounds.routes,
    *photos.ROUTES,
)


def web_router(state: WebState) -> APIRouter:
    router = APIRouter()
    for routes in _VIEWS:
        routes.add_to(router, state)
    router.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return router
