"""The page on which people grade pairs, served on loopback."""

import os
import secrets
import socket
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from threading import Event, Lock, Thread
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from werkzeug.serving import WSGIRequestHandler, make_server

from rankwise.commands.judge.result import Judging
from rankwise.commands.judge.session import Session, meanings
from rankwise.errors import InputError
from rankwise.experiment.quality.chunk_size import doubt_about_chunk_size
from rankwise.reports.html import data_uri, template
from rankwise.reports.labels import shortened
from rankwise.wording import as_option

# So long, a pair that one tab shows is offered to no other.
_LEASE_SECONDS = 300
_LONGEST_TEXT = 50_000
_LONGEST_NAME = 80


@dataclass
class _Tab:
    showing: int | None = None
    since: float = 0.0
    graded: list[tuple[int, str]] = field(default_factory=list)
    """Its pairs so far, each with the name that it was graded under."""


class Desk:
    """Hands pairs out to tabs, and takes their grades. One thread at a time may call it."""

    def __init__(self, session: Session, conclude: Callable[[], Judging]) -> None:
        self.session = session
        self._conclude = conclude
        self._tabs: defaultdict[str, _Tab] = defaultdict(_Tab)
        self._shown: dict[str, int] = {}
        """The pairs that were handed out, by their keys."""

    def state(self, tab_id: str) -> dict[str, Any]:
        """Returns what the tab is to show: a pair or the verdict, and nothing else about the candidates."""
        session = self.session
        tab = self._tabs[tab_id]
        progress = {"judged": session.n_judged, "most": session.budget, "can_undo": bool(tab.graded)}
        if session.is_over:
            return {**progress, "can_undo": False, "verdict": self._conclude().summary}
        if tab.showing is None or session.is_answered[tab.showing]:
            now = time.monotonic()
            taken = {each.showing for each in self._tabs.values() if now - each.since < _LEASE_SECONDS}
            # Where all that are left are taken, their tabs may be closed.
            tab.showing = next(
                (at for at in session.unanswered() if at not in taken), next(session.unanswered())
            )
        tab.since = time.monotonic()
        return {**progress, **self._card(tab.showing)}

    def _card(self, at: int) -> dict[str, Any]:
        pairs = self.session.pairs
        pair = pairs.pair(at)
        self._shown[key := pairs.key(at)] = at
        pictures = (pairs.picture(at, of_query=side) for side in (True, False))
        return {
            "pair": key,
            "texts": [shortened(each, _LONGEST_TEXT) for each in (pair.query, pair.text)],
            "pictures": [None if each is None else data_uri(each) for each in pictures],
        }

    def grade(self, tab_id: str, key: str, grade: int | None, name: str) -> None:
        # After a restart, a tab may still show one of the next pairs.
        upcoming = (at for at in islice(self.session.unanswered(), 100) if self.session.pairs.key(at) == key)
        if (at := self._shown[key] if key in self._shown else next(upcoming, None)) is not None:
            self.session.record(at, grade, name)
            if (at, name) not in (graded := self._tabs[tab_id].graded)[-1:]:
                graded.append((at, name))

    def undo(self, tab_id: str) -> None:
        tab = self._tabs[tab_id]
        if tab.graded:
            self.session.retract(*tab.graded[-1])
            tab.showing = tab.graded.pop()[0]


def build_app(desk: Desk, on_verdict: Callable[[], object]) -> Flask:
    app = Flask(__name__, static_folder=None)
    # A site whose name was pointed at this machine still sends its own name.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=10_000)
    nonce = secrets.token_urlsafe()
    lock = Lock()
    top_grade = desk.session.file.top_grade

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = (
            f"default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; "
            "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
        )
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/")
    def page() -> str:
        return template("judge.html", __package__).render(nonce=nonce, meanings=meanings(top_grade))

    @app.post("/<any(next, grade, undo):action>")
    def act(action: str) -> Response:
        # Browsers name the origin of every POST, and send JSON to another site only if that site agrees.
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403)
        sent = request.get_json()
        grade = sent.get("grade") if isinstance(sent, dict) else abort(400)
        if grade is not None and (type(grade) is not int or not 0 <= grade <= top_grade):
            abort(400)
        tab_id = str(sent.get("tab"))
        name = " ".join(str(sent.get("name") or "").split())[:_LONGEST_NAME] or "a person, on the page"
        with lock:
            try:
                if action == "grade":
                    desk.grade(tab_id, str(sent.get("pair")), grade, name)
                elif action == "undo":
                    desk.undo(tab_id)
                state = desk.state(tab_id)
            except InputError as error:
                state = {"error": str(error)}
        response = jsonify(state)
        if "verdict" in state:
            response.call_on_close(on_verdict)
        return response

    return app


class _Quiet(WSGIRequestHandler):
    def log(self, *_: object) -> None:
        """Keeps requests out of the terminal."""


def ask_on_page(port: int, session: Session, conclude: Callable[[], Judging]) -> None:
    """Serves the page until the verdict, the budget or Ctrl-C."""
    session.pairs.best_chunks  # noqa: B018  The first pair should not wait for this search.
    is_over = Event()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Cannot serve the page on port {port}: {os.strerror(error.errno or 0)}. Give another "
            f"{as_option('port')}."
        ) from None
    with listener:
        app = build_app(Desk(session, conclude), is_over.set)
        server = make_server(
            "127.0.0.1", port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )
        Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        if doubt := doubt_about_chunk_size(session.experiment):  # Before anyone grades for an hour.
            print(doubt, file=sys.stderr)
        print(
            f"Grade the results at {address}\nEach grade is saved at once. Ctrl-C stops, and the same "
            "command goes on.",
            file=sys.stderr,
            flush=True,
        )
        try:
            with suppress(KeyboardInterrupt):
                is_over.wait()
        finally:
            server.shutdown()
