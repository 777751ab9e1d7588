"""Links within the web app, and redirects to them."""

from urllib.parse import quote, urlencode

from fastapi import Response
from fastapi.responses import RedirectResponse

from footwatch.keys import split_key
from footwatch_care.patient_ids import path_id


def patient_url(patient: str, path: str = "", **query: str) -> str:
    source, reference = split_key(patient)
    given = urlencode({"source": source} | {name: value for name, value in query.items() if value})
    return f"/patients/{quote(path_id(reference), safe='')}{path}?{given}"


def entry_url(patient: str, kind: str, subject: str = "", **query: str) -> str:
    """The form for a kind of entry. `entry=ID` corrects one, and a field's name fills it in."""
    return patient_url(patient, f"/entries/{kind}", subject=subject, **query)


def local_path(url: str) -> str:
    """The URL if it is a path on this site, or else "/", so that no form leads to another site."""
    is_local = url.startswith("/") and url[1:2] not in ("/", "\\") and url.isprintable()
    return url if is_local else "/"


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)
