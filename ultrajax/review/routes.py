"""The page's requests. A recording is asked for by its number in the listing, and never by a path."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

import flask
import msgspec
import numpy as np

from ultrajax.corrections.traced_folder import MissingRecording
from ultrajax.errors import InputError, describe
from ultrajax.io.contours import MOST_POINTS, TONGUE_PARTS
from ultrajax.io.recording import MAX_SIDE
from ultrajax.review.calibrating import Setting
from ultrajax.review.guides import highest_reach
from ultrajax.review.study import Conflict, Study
from ultrajax.scan.ruler import find_ruler

_MOST_ROWS = 20_000
_MOST_PICTURES = 64
_MOST_SECONDS = 120
_WAVEFORM_BINS = 2000

Pixel = Annotated[float, msgspec.Meta(ge=-MAX_SIDE, le=MAX_SIDE)]
Entry = Annotated[
    list[tuple[Pixel | None, Pixel | None]],
    msgspec.Meta(min_length=len(TONGUE_PARTS), max_length=len(TONGUE_PARTS)),
]

mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and modules would then not run.
routes = flask.Blueprint("review", __name__, static_folder="page")


class _Edit(msgspec.Struct):
    before: Entry | None
    after: Entry | None


class _Reviewed(msgspec.Struct, rename="camel"):
    is_reviewed: bool


class _Clicks(msgspec.Struct, rename="camel"):
    version: str
    setting: Setting
    clicks: Annotated[list[tuple[Pixel, Pixel]], msgspec.Meta(max_length=MOST_POINTS)]
    is_for_session: bool
    mm: float | None = None


class _Folder(msgspec.Struct):
    path: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]


@routes.get("/")
def _page() -> flask.Response:
    return routes.send_static_file("index.html")


@routes.get("/recordings")
def _listing() -> flask.Response:
    return _json({"recordings": _study().listing(), "first": _study().first(), "parts": TONGUE_PARTS})


@routes.post("/recordings/folder")
def _find_again() -> flask.Response:
    folder = Path(_body(_Folder).path.strip().strip("\"'")).expanduser()
    if not _study().folder.find_again(folder):
        raise InputError(f"{folder} holds none of the missing recordings as they were traced.")
    return _json({})


@routes.get("/recordings/<int:number>")
def _description(number: int) -> flask.Response:
    return _json(_study().open(_name(number)).description())


@routes.get("/recordings/<int:number>/picture/<int:row>")
def _picture(number: int, row: int) -> flask.Response:
    picture = _study().open(_name(number)).picture(_checked_row(number, row))
    return flask.Response(picture, mimetype="application/octet-stream")


@routes.get(f"/recordings/<int:number>/pictures/<int:start>/<int(max={_MOST_PICTURES}):count>")
def _pictures(number: int, start: int, count: int) -> flask.Response:
    pictures = _study().open(_name(number)).pictures(_checked_row(number, start), count)
    return flask.Response(pictures, mimetype="application/octet-stream")


@routes.get(f"/recordings/<int:number>/contours/<int:start>/<int(min=1,max={_MOST_ROWS}):count>")
def _contours(number: int, start: int, count: int) -> flask.Response:
    return _json(_study().stretch(_name(number), _checked_row(number, start), start + count))


@routes.get("/recordings/<int:number>/<any(sound,waveform):form>/<int:start>/<int(min=1):count>")
def _sound(number: int, form: str, start: int, count: int) -> flask.Response:
    opened = _study().open(_name(number))
    if opened.sound is None:
        flask.abort(404)
    begin, end = opened.times[[_checked_row(number, start), _checked_row(number, start + count - 1) + 1]]
    if end - begin > _MOST_SECONDS:
        flask.abort(404)
    if form == "sound":
        return flask.Response(opened.sound.wav(begin, end), mimetype="audio/wav")
    return _json(opened.sound.envelope(begin, end, _WAVEFORM_BINS))


@routes.post("/recordings/<int:number>/corrections/<int:frame>")
def _correct(number: int, frame: int) -> flask.Response:
    edit = _body(_Edit)
    before, after = (None if entry is None else np.array(entry, float) for entry in (edit.before, edit.after))
    _study().correct(_name(number), frame, before, after)
    return _json({})


@routes.post("/recordings/<int:number>/reviewed")
def _mark_reviewed(number: int) -> flask.Response:
    _study().mark_reviewed(_name(number), _body(_Reviewed).is_reviewed)
    return _json({})


@routes.get("/recordings/<int:number>/calibration")
def _calibration(number: int) -> flask.Response:
    return _json(_study().calibration(_name(number)))


@routes.post("/recordings/<int:number>/calibration")
def _calibrate(number: int) -> flask.Response:
    body = _body(_Clicks)
    clicks = np.array(body.clicks)
    _study().calibrate(_name(number), body.version, body.setting, clicks, body.mm, body.is_for_session)
    return _json({})


@routes.get("/recordings/<int:number>/ruler")
def _ruler(number: int) -> flask.Response:
    opened = _study().open(_name(number))
    return _json(find_ruler(opened.recording, opened.scan))


@routes.get("/recordings/<int:number>/reach")
def _reach(number: int) -> flask.Response:
    name = _name(number)
    return _json(highest_reach(_study().contours(name), _study().open(name).scan.sector))


@routes.errorhandler(InputError)
@routes.errorhandler(OSError)
def _fault(error: InputError | OSError) -> tuple[flask.Response, int]:
    if isinstance(error, OSError):
        return _json({"fault": describe(error)}), 500
    status = {Conflict: 409, MissingRecording: 410}.get(type(error), 422)
    return _json({"fault": describe(error)}), status


def _study() -> Study:
    return flask.current_app.extensions["study"]


def _name(number: int) -> str:
    if number >= len(_study().names):
        flask.abort(404)
    return _study().names[number]


def _checked_row(number: int, row: int) -> int:
    if row >= len(_study().open(_name(number)).uncorrected.contours.frames):
        flask.abort(404)
    return row


def _body[Body](kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(flask.request.get_data(), type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"The request is at fault: {error}.") from None


def _json(value: Any) -> flask.Response:
    """NaN becomes null."""
    text = msgspec.json.encode(value, enc_hook=lambda array: array.tolist())
    return flask.Response(text, mimetype="application/json")
