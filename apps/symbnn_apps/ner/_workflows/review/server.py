"""The review tool's web server, which answers only its own page on this machine."""

import contextlib
import mimetypes
import socket
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from symbnn_apps._files.errors import InputError, printable
from symbnn_apps.ner._workflows.review.decisions import Decisions, State
from symbnn_apps.ner._workflows.review.items import Item, joined, moved
from symbnn_apps.ner._workflows.review.views import row_view, sentence_view, state_view
from symbnn_apps.ner._workflows.review.worklist import Narrowing, Worklist, finished_keys, place_of

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8737
_PAGE = Path(__file__).parents[2] / "data" / "review"
_ROWS = 40
_MOST_FILES = 5_000
_MOST_NOTICES = 100
_ABSENT = "that sentence has been joined to another, or is not in this review"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Review:
    """The requests that the page makes. They run one at a time.

    Args:
        items: The sentences.
        decisions: Where decisions are kept.
        labels: The model's types.
        notices: Lines for the top of the page.
    """

    def __init__(
        self,
        items: Sequence[Item],
        decisions: Decisions,
        labels: Sequence[str],
        notices: Sequence[str],
    ) -> None:
        self._worklist = Worklist(items)
        self._decisions = decisions
        self._labels = dict.fromkeys(labels)
        self._notices = [printable(notice) for notice in notices[:_MOST_NOTICES]]
        if len(notices) > _MOST_NOTICES:
            self._notices.append(f"And {len(notices) - _MOST_NOTICES:,} more: see the terminal.")
        self.lock = threading.Lock()

    def about(self) -> dict[str, Any]:
        """Returns what stays the same throughout."""
        files = self._worklist.files[:_MOST_FILES]
        out = printable(self._decisions.name)
        return {"out": out, "files": files, "notices": self._notices, "page": _ROWS}

    def view(self) -> dict[str, Any]:
        """Returns the sentence that is `step` from `key` in the narrowed list, and its page."""
        key, by = request.args.get("key", ""), _narrowing()
        with self._turn() as decisions:
            states, listed = decisions.states, self._worklist.items
            items, finished = self._worklist.narrowed(by, states, key), finished_keys(states)
            place = place_of(items, key, request.args.get("step", type=int), finished)
            first, item = place - place % _ROWS, items[place] if items else None
            self._labels |= {mark.label: None for state in states.values() for mark in state.marks}
            return {
                "sentence": item and sentence_view(item, decisions.state(item), decisions.names),
                "rows": [row_view(i, states.get(i.key), by) for i in items[first : first + _ROWS]],
                "first": first,
                "listed": len(items),
                "left": sum(item.key not in finished for item in items),
                "total": len(listed),
                "finished": len(finished & listed.keys()),
                "labels": [*self._labels],
            }

    def save(self, key: str) -> tuple[dict[str, Any], int]:
        """Stores a sentence's new state, or forgets it, unless the page has missed a change."""
        body = request.get_json()
        if not isinstance(body, dict):
            abort(400, "expected an object")
        with self._turn() as decisions:
            # Only undoing and redoing a join, which say whether to forget, reach past the list.
            items = self._worklist.known if "forget" in body else self._worklist.items
            item = items.get(key) or abort(404, _ABSENT)
            try:
                state = State.parse(body.get("spans"), item.text, body.get("finished") is True)
            except ValueError as error:
                abort(400, str(error))
            if body.get("version") != decisions.state(item).version:
                held = state_view(decisions.state(item))
                return {"error": "this sentence was changed elsewhere", "held": held}, 409
            decisions.save(item, None if body.get("forget") else state)
            return state_view(decisions.state(item)), 200

    def join(self, key: str) -> dict[str, Any]:
        """Makes one sentence of two, and returns what the page must save to undo that."""
        with self._turn() as decisions:
            listed = self._worklist.narrowed(_narrowing(), decisions.states, key)
            item = next((item for item in listed if item.key == key), None) or abort(404, _ABSENT)
            pair = self._worklist.pair(item, -1 if request.args.get("step") == "-1" else 1)
            whole = (len(pair) == 2 and joined(*pair)) or abort(400, "the text goes no further")
            early, late = map(decisions.state, pair)
            marks = *early.marks, *(moved(m, pair[1].offset - whole.offset) for m in late.marks)
            if is_new := whole.key not in decisions.states:
                decisions.save(whole, State(marks, early.finished and late.finished))
            self._worklist.regroup(decisions.texts)
            parts = []
            for part in (part for part in pair if part.key not in self._worklist.items):
                former = state_view(decisions.state(part))
                decisions.save(part, None)
                parts.append(former | {"key": part.key, "version": decisions.state(part).version})
            undo = state_view(decisions.state(whole)) | {"key": whole.key, "forget": is_new}
            return {"whole": undo, "parts": parts}

    @contextlib.contextmanager
    def _turn(self) -> Iterator[Decisions]:
        with self.lock:
            self._decisions.refresh()
            self._worklist.regroup(self._decisions.texts)
            yield self._decisions


def _narrowing() -> Narrowing:
    defaults = Narrowing()._asdict().items()
    return Narrowing(*(request.args.get(name, value, type(value)) for name, value in defaults))


def build_app(review: Review) -> Flask:
    """Returns the application that serves the page and its requests."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may have been told otherwise.
    app = Flask(__name__, static_folder=_PAGE, static_url_path="")
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=1 << 20)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/api/about", view_func=review.about)
    app.add_url_rule("/api/view", view_func=review.view)
    app.add_url_rule("/api/sentences/<key>", view_func=review.save, methods=["PUT"])
    app.add_url_rule("/api/sentences/<key>/join", view_func=review.join, methods=["POST"])
    app.before_request(_refuse_other_origins)
    app.after_request(_add_headers)
    for kind in (HTTPException, InputError, OSError):
        app.register_error_handler(kind, _error)
    return app


def _refuse_other_origins() -> None:
    own = request.host_url.rstrip("/")  # An untrusted host is refused here.
    is_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_foreign = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if request.headers.get("Origin", own) != own or (is_foreign and not is_link):
        abort(403, "requests from other sites are refused")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _error(error: Exception) -> tuple[dict[str, Any], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description}, error.code or 500
    return {"error": printable(getattr(error, "strerror", None) or str(error))}, 500


class _QuietHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *args: object) -> None:
        pass


def listen(port: int | None) -> socket.socket:
    """Takes a port on loopback: the given one, or else the usual one if it is free."""
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError:
        raise InputError(f"port {port} is taken or not allowed; choose another --port") from None


def server_on(listener: socket.socket, review: Review) -> BaseWSGIServer:
    """Returns a server that has yet to start. It has threads, as browsers leave sockets idle."""
    host, port = listener.getsockname()
    app = build_app(review)
    return make_server(host, port, app, True, request_handler=_QuietHandler, fd=listener.fileno())
