"""Photos and answers from home, through a link that expires and can only upload."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from fastapi import Response

from footwatch.clinical.red_flags import NO_PICTURE, ONE_SITTING, QUESTIONS
from footwatch.fhir.extensions import RED_FLAG_EXTENSION
from footwatch.keys import key_reference
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch_care.patient_ids import path_id
from footwatch_care.store.entries import Typed, Version, entries_of
from footwatch_care.store.home_links import HomeLink, count_home_link_use, link_by_digest
from footwatch_care.web import wording
from footwatch_care.web.access import ANYONE
from footwatch_care.web.entries import SIDES, Choice, Choices, Draft, Kind, add_entry_routes
from footwatch_care.web.entries.form import EntryForm
from footwatch_care.web.entries.saving import Stale, save_version
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import read_form_keeping_fields
from footwatch_care.web.photos.home_link import token_digest
from footwatch_care.web.photos.upload import (
    check_photo,
    first_resources,
    picture_media,
    store_picture,
    upload_id,
)
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.sessions import User
from footwatch_care.web.urls import redirect

routes = Routes()


@dataclass
class Picture:
    """The photo that came with the answers, if one did, and what the patient is told of it."""

    url: str = ""
    # Set if it is an earlier one, chosen from the phone.
    taken: str = ""
    retake: bool = False
    advice: list[str] = field(default_factory=list)


def _resources(draft: Draft) -> Iterator[Json]:
    picture, side = draft.prepared, draft.values.get("side", "")
    sender = {"operator": {"reference": f"Patient/{path_id(key_reference(draft.patient))}"}}
    flags = [{"url": RED_FLAG_EXTENSION, "valueString": f} for f in draft.values.get("flags", ())]
    answers = sender | ({"extension": flags} if flags else {})
    if picture.url:
        taken = picture.taken or draft.moment()
        media = picture_media(draft, "photo", side, picture.url, taken)
        yield media | (sender if picture.taken else answers)
    # The answers are about today, however old the photo is.
    if flags and (picture.taken or not picture.url):
        yield picture_media(draft, "answers", side, NO_PICTURE, draft.moment()) | answers


def _kept_picture(_: PageRequest, draft: Draft) -> Picture:
    if not draft.earlier:
        raise InvalidRequest("Only the patient can send this, through their link.")
    media = first_resources(draft)[0]
    url, taken = media["content"]["url"], media["createdDateTime"]
    return Picture("" if url == NO_PICTURE else url, "" if taken == media["issued"] else taken)


FROM_HOME = Kind(
    name="from-home",
    title="Sent from home",
    fields=[
        Choice("side", "Foot", options={side: side.capitalize() for side in SIDES}),
        Choices("flags", "Reports", options={flag: flag for flag in QUESTIONS.values()}),
    ],
    resources=_resources,
    prepare=_kept_picture,
)
add_entry_routes(routes, FROM_HOME)


def _link(request: PageRequest) -> HomeLink:
    with request.app.database.read() as connection:
        link = link_by_digest(connection, token_digest(request.http.path_params["token"]))
    if link is None or not link.takes_answers(request.app.now()):
        raise _gone(request)
    return link


def _gone(request: PageRequest) -> HttpError:
    call = f"call {request.app.care.patient_phone or 'your foot clinic'}"
    advice = f"For a new one, or if worried, {call}."
    if request.http.method == "POST":
        advice = f"Nothing was sent. If you answered yes to any question, {call} now."
    return HttpError(410, f"This link no longer works. {advice}")


def _link_holder(request: PageRequest) -> User:
    """The patient whose link this is. The link's digest serves as their nonce."""
    link = _link(request)
    return User("patient at home", ["home"], link.patient, link.digest)


@routes.get("/home/{token}", ANYONE, authenticate=_link_holder)
def home_page(request: PageRequest) -> Response:
    link = _link(request)
    sent = next((v.typed for v in _lately(request, link) if v.entry == request.query("sent")), {})
    if not (sent or link.works(request.app.now())):
        raise _gone(request)
    return _page(request, link, sent, saved=True)


# A red flag must reach the team even if the photo that came with it does not.
@routes.post("/home/{token}", ANYONE, authenticate=_link_holder, read=read_form_keeping_fields)
def save_from_home(request: PageRequest) -> Response:
    link, side = _link(request), request.field("side")
    said = {flag: request.field(f"flag{n}") for n, flag in enumerate(QUESTIONS.values())}
    flags = [flag for flag, answer in said.items() if answer == "yes"]
    works = link.works(request.app.now())
    if not (works or flags):
        raise _gone(request)
    with request.app.database.write() as connection:
        count_home_link_use(connection, link.digest)
    content = request.file("photo") if works else b""
    picture = _picture(request, content) if works else Picture()
    answers = {"side": [side] if side in SIDES else [], "yes": flags}
    lately = [v for v in _lately(request, link) if answers == _answers(v.typed)]
    # The team has these answers already, and they must not page it again.
    told = [v for v in lately if v.typed.get("flags")]
    answers["no"] = [flag for flag, answer in said.items() if answer == "no"]
    typed = answers | {
        "flags": [] if told else flags,
        "photo": ["retake" if picture.retake else "sent"] if picture.url else [],
        "advice": picture.advice,
    }
    typed = {name: values for name, values in typed.items() if values}
    entry = upload_id(request, link.digest, content, side, *flags)
    if not (picture.url or typed.get("flags")):
        if told and not picture.advice:
            return redirect(f"{request.http.url.path}?sent={told[0].entry}")
        return _page(request, link, typed, saved=bool(told))
    try:
        _save(request, link.patient, entry, typed, picture)
    except (InvalidRequest, PeerUnavailable):
        failed = answers | {"advice": ["Please try again later."]}
        return _page(request, link, failed, saved=bool(told), status=503)
    return redirect(f"{request.http.url.path}?sent={entry}")


def _picture(request: PageRequest, content: bytes) -> Picture:
    if not content:
        return Picture(advice=[request.form.upload_error] if request.form.upload_error else [])
    try:
        check = check_photo(request, content)
        # What only costs the photo its size, such as having no marker card, is not their worry.
        advice = [] if check.judged else check.problems
        picture = Picture(store_picture(request, content), "", not check.judged, advice)
    except InvalidRequest as error:
        return Picture(advice=[str(error)])
    except PeerUnavailable:
        return Picture(advice=["The photo could not be stored. Please try again later."])
    if check.taken:
        picture.taken = check.taken.isoformat()
        if (day := check.taken.date()) < request.app.today():
            picture.advice.append(f"It was taken on {wording.day(str(day))}. Send a new one too.")
    return picture


def _save(request: PageRequest, patient: str, entry: str, typed: Typed, picture: Picture) -> None:
    now, today = request.app.now(), request.app.today()
    draft = Draft(entry, patient, "", today, now, today, {}, prepared=picture)
    form = EntryForm(FROM_HOME, draft)
    form.typed = typed
    form.parse()
    version = Version(
        entry=entry,
        number=0,
        patient=patient,
        kind=FROM_HOME.name,
        title="Photo from home" if picture.url else "Answers from home, with no photo",
        subject="",
        about="",
        action="entered",
        user=request.user.name,
        at=now,
        entered_at=now,
        typed=typed,
        lines=form.lines,
        resources=list(_resources(draft)),
    )
    # Its id comes from what was sent, so a stale one is this same form, which is saved already.
    with suppress(Stale):
        save_version(request.app, version, 0)


def _answers(typed: Typed) -> Typed:
    return {name: typed.get(name, []) for name in ("side", "yes")}


def _lately(request: PageRequest, link: HomeLink) -> list[Version]:
    """What the patient has sent in this sitting, as they sent it."""
    with request.app.database.read() as connection:
        entries = entries_of(connection, [link.patient])
    since = request.app.now() - ONE_SITTING.total_seconds()
    sent = (e.versions[0] for e in entries if e.kind == FROM_HOME.name and not e.withdrawn)
    return [version for version in sent if version.at > since]


def _page(
    request: PageRequest, link: HomeLink, sent: Typed, saved: bool, status: int = 200
) -> Response:
    """`saved` says whether the team has the answers in `sent`."""
    values = {"sent": sent, "saved": saved, "works": link.works(request.app.now())}
    return request.render("home.html", status, questions=QUESTIONS, **values)
