"""Puts the web app's routes together."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from footwatch_care.web import wounds
from footwatch_care.web.state import WebState
from footwatch_care.web.views import (
    alerts,
    audit,
    clinic,
    evidence,
    examination,
    home,
    home_link,
    patient,
    photo_review,
    photos,
    plans,
    quotes,
    ready_lists,
    referral,
    sign_in,
    thermograms,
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
    photos.routes,
    photo_review.routes,
    thermograms.routes,
    home_link.routes,
    home.routes,
)


def web_router(state: WebState) -> APIRouter:
    router = APIRouter()
    for routes in _VIEWS:
        routes.add_to(router, state)
    router.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return router
