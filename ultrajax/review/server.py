"""Serves the page to one person on this computer, and to no one else."""

import contextlib
import functools
import logging
import secrets
import threading
from collections.abc import Iterator
from typing import Any

import flask
import waitress
from waitress import wasyncore

from ultrajax.jobs.paths import Location, as_path
from ultrajax.review.routes import routes
from ultrajax.review.study import Study

_HOST = "127.0.0.1"
_THREADS = 8  # A save must not wait behind pictures and sound.
_MOST_REQUEST_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Patients' pictures stay out of the browser's files.
}


@contextlib.contextmanager
def reviewing(folder: Location, *, tier: str = "", port: int = 0) -> Iterator[str]:
    """Serves the page for checking and correcting contours, as `ultrajax review` does, within a `with` block.

    Args:
        folder: What `trace` wrote.
        tier: The TextGrid tier to show. By default it is the only one, or that of phones.
        port: The port on 127.0.0.1. By default it is any that is free.

    Returns:
        A context that gives the page's address. That holds a random token, without which nothing is served.

    Raises:
        InputError: If the folder has no tables of `trace`, or its corrections are at fault.

    Example:
        >>> import ultrajax
        >>> ultrajax.write_practice_study("to_check", speakers=1, utterances=1)
        >>> _ = ultrajax.trace_files("to_check", "checked", end=0.2)
        >>> with ultrajax.reviewing("checked") as address:
        ...     print(address)
        http://127.0.0.1:.../
    """
    token = secrets.token_urlsafe(24)
    app = flask.Flask(__name__, static_folder=None)
    study = app.extensions["study"] = Study(as_path(folder), tier)
    app.register_blueprint(routes, url_prefix=f"/{token}")
    app.after_request(_with_headers)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It would warn of each wait for a thread.

    sockets: dict[int, Any] = {}
    server: Any = waitress.create_server(
        app, sockets, host=_HOST, port=port, threads=_THREADS, max_request_body_size=_MOST_REQUEST_BYTES
    )
    host = f"{_HOST}:{server.effective_port}"
    app.before_request(functools.partial(_refuse_strangers, host, token))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    opening = threading.Thread(target=study.open_first)
    opening.start()
    try:
        yield f"http://{host}/{token}/"
    finally:
        server.task_dispatcher.shutdown()  # It lets a save that has begun finish.
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))
        thread.join()
        opening.join()


def _refuse_strangers(host: str, token: str) -> tuple[str, int] | None:
    """The token is in the path, since a cookie would also go to every other server on this computer."""
    request = flask.request
    has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
    is_our_host = request.headers.get("Host") == host  # Another site's name can be made to lead here.
    is_our_origin = request.headers.get("Origin") in (None, f"http://{host}")
    is_our_page = request.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
    # A link to the page may be followed from a notebook.
    is_a_visit = request.path == f"/{token}/" and request.headers.get("Sec-Fetch-Dest") == "document"
    if has_token and is_our_host and is_our_origin and (is_our_page or is_a_visit):
        return None
    return "", 403


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
