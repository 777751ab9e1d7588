"""Puts the web app's routes together."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.staticfiles import StaticFiles

from footwatch.runtime.service import Context
from footwatch_care.alerts.manager import AlertManager
from footwatch_care.api.tokens import Verifier
from footwatch_care.settings import CareSettings
from footwatch_care.web.entries import add_examination
from footwatch_care.web.home import add_home
from footwatch_care.web.lists import add_lists
from footwatch_care.web.pages import Pages
from footwatch_care.web.patient import add_patient
from footwatch_care.web.photos import add_photos
from footwatch_care.web.sign_in import add_sign_in


def web_router(
    context: Context, manager: AlertManager, care: CareSettings, verifier: Verifier
) -> APIRouter:
    pages = Pages(context, manager, care)
    add_sign_in(pages, verifier)
    add_lists(pages)
    add_patient(pages)
    add_examination(pages)
    add_photos(pages)
    add_home(pages)
    pages.router.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return pages.router
