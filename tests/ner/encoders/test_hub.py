"""The real client, against a hub of our own on this machine."""

import http.server
import json
import os
import socket
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import huggingface_hub
import pytest

from symbnn_apps import InputError
from symbnn_apps.ner._encoders.transformer.hub import download

NAME, REVISION = "some/encoder", "0" * 40


@pytest.fixture
def point_at(tmp_path, monkeypatch):
    def point_at(port):
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setattr(huggingface_hub, "model_info", huggingface_hub.HfApi().model_info)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)

    def sleep(seconds, real=time.sleep):  # Spark's threads, left by other tests, may sleep.
        assert threading.current_thread() is not threading.main_thread(), "it waits to try again"
        real(seconds)

    monkeypatch.setattr("time.sleep", sleep)
    return point_at


@pytest.fixture
def hub(point_at):
    own = SimpleNamespace(status=200, headers={}, asked=[])

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            own.asked.append(self.path)
            body = json.dumps({"id": NAME}).encode()
            self.send_response(own.status)
            for header in {"Content-Length": len(body), **own.headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port)
        yield own
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "headers", "cause"),
    [
        (429, {}, "too many requests from here .HTTP 429"),
        (503, {}, "out of service .HTTP 503"),
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "the login"),
        (401, {"X-Error-Code": "RepoNotFound"}, "needs a login .HTTP 401"),
        (403, {"X-Error-Code": "GatedRepo"}, "its owner restricts it"),
        (403, {}, "a proxy refused it .HTTP 403"),
        (404, {"X-Error-Code": "RevisionNotFound"}, f"no revision {REVISION}"),
        (404, {"X-Error-Code": "RepoNotFound"}, "neither a folder nor a public model"),
    ],
)
def test_each_refusal_names_its_cause_and_the_ways_round_it(hub, status, headers, cause):
    hub.status, hub.headers = status, headers
    with pytest.raises(InputError, match=f"{cause}.*--encoder, or choose --model fast"):
        download(NAME, REVISION)
    assert len(hub.asked) == 1


def test_a_hub_that_cannot_be_reached_is_not_tried_again(point_at):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(deaf.getsockname()[1])
        with pytest.raises(InputError, match=r"cannot be reached.*go online once"):
            download(NAME, REVISION)


def test_an_encoder_that_is_here_needs_no_hub(hub, tmp_path):
    folder = tmp_path / "models--some--encoder" / "snapshots" / REVISION
    folder.mkdir(parents=True)
    (folder / "model.safetensors").touch()
    assert (download(NAME, REVISION), hub.asked) == (folder, [])
    (folder.parents[1] / "refs").mkdir()
    (folder.parents[1] / "refs" / "main").write_text(REVISION, "utf-8")
    hub.status = 503
    assert download(NAME, None) == folder


def test_a_download_is_announced_and_its_large_file_comes_alone(hub, tmp_path, monkeypatch, capsys):
    def weights(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *args, **options: tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", weights)
    with pytest.raises(KeyboardInterrupt):
        download(NAME, None)
    assert f"downloading the encoder {NAME}" in capsys.readouterr().err


@pytest.mark.parametrize(("chosen", "expected"), [(None, "1"), ("true", "true")])
def test_telemetry_is_off_before_a_worker_imports_either_library(chosen, expected):
    names = ["ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"]
    variables = {name: value for name, value in os.environ.items() if name not in names}
    code = f"""if True:
        import os, sys

        class Watch:
            def find_spec(self, name, *_):
                if name in ("onnxruntime", "huggingface_hub"):
                    print(*map(os.environ.get, {names}), flush=True)
                    os._exit(0)

        sys.meta_path.insert(0, Watch())
        import symbnn_apps.ner._encoders.transformer.runtime
    """
    variables |= dict.fromkeys(names, chosen) if chosen else {}
    printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert printed.split() == [expected] * 2
