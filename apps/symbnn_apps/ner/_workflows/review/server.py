"""The review tool's web server, which answers only its own page on this machine."""

import contextlib
import mimetypes
import socket
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from symbnn_apps._files.errors import InputError, printable
from symbnn_apps.ner._workflows.review.decisions import Decisions, State
from symbnn_apps.ner._workflows.review.items import Item
from symbnn_apps.ner._workflows.review.views import row_view, sentence_view
from symbnn_apps.ner._workflows.review.worklist import Narrowing, Worklist, finished_keys, place_of

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8737
_PAGE = Path(__file__).parents[2] / "data" / "review"
_ROWS = 40
_MOST_FILES = 200
_MOST_NOTICES = 100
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
        self._labels = labels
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
        given = request.args
        defaults = Narrowing()._asdict().items()
        narrowing = Narrowing(*(given.get(name, value, type(value)) for name, value in defaults))
        key = given.get("key", "")
        with self.lock:
            self._decisions.refresh()
            states = self._decisions.states
        finished = finished_keys(states)
        items = self._worklist.narrowed(narrowing, states, key)
        place = place_of(items, key, given.get("step", type=int), finished)
        first = place - place % _ROWS
        own_labels = sorted({mark.label for state in states.values() for mark in state.marks})
        return {
            "sentence": self._sentence(items[place]) if items else None,
            "rows": [
                row_view(item, states.get(item.key), narrowing.guesses(item))
                for item in items[first : first + _ROWS]
            ],
            "first": first,
            "listed": len(items),
            "left": sum(item.key not in finished for item in items),
            "total": len(self._worklist.items),
            "finished": sum(key in self._worklist.items for key in finished),
            "labels": list(dict.fromkeys([*self._labels, *own_labels])),
        }

    def save(self, key: str) -> dict[str, Any]:
        """Stores a sentence's new state, unless the page has not seen its present one."""
        item = self._worklist.items.get(key) or abort(404, "that sentence is not in this review")
        body = request.get_json()
        if not isinstance(body, dict):
            abort(400, "expected an object")
        try:
            state = State.parse(body.get("spans"), item.text, body.get("finished") is True)
        except ValueError as error:
            abort(400, str(error))
        with self.lock:
            self._decisions.refresh()
            if body.get("version") != self._state(item).version:
                abort(409, "this sentence was changed elsewhere")
            self._decisions.save(item, state)
        return {"version": state.version}

    def _sentence(self, item: Item) -> dict[str, Any]:
        return sentence_view(item, self._state(item), self._decisions.names)

    def _state(self, item: Item) -> State:
        return self._decisions.states.get(item.key) or State.initial(item)


def build_app(review: Review) -> Flask:
    """Returns the application that serves the page and its requests."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may have been told otherwise.
    app = Flask(__name__, static_folder=_PAGE, static_url_path="")
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=1 << 20)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/api/about", view_func=review.about)
    app.add_url_rule("/api/view", view_func=review.view)
    app.add_url_rule("/api/sentences/<key>", view_func=review.save, methods=["PUT"])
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
    return {"error": printable(str(error))}, 500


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
