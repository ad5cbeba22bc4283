import functools
import gc
import http.server
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["spark_fixtures", "table_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],  # It times the machine.
)
settings.load_profile("seeded")

# Each worker has one core, so thread pools would only spin.
for name in ("OMP_NUM", "OPENBLAS_NUM", "TF_NUM_INTEROP", "TF_NUM_INTRAOP"):
    os.environ.setdefault(f"{name}_THREADS", "1")

# Importing and tracing make millions of objects, which the default of 700 scans again and again.
gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    """Starts the longest test early and ends on short ones, so that the workers finish together."""
    turns = {"test_tutorial.py": -1, "tables": 1, "core": 1, "data_scripts": 1}
    top = Path(__file__).parent
    items.sort(key=lambda item: turns.get(item.path.relative_to(top).parts[0], 0))


def pytest_collection_finish():
    gc.freeze()  # Else every full collection walks through all of TensorFlow's modules.


@pytest.fixture(scope="session", autouse=True)
def cache_of_the_tests(tmp_path_factory):
    """Keeps converted encoders and their states out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SYMBNN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def inputs():
    """The folder of small awkward files."""
    return Path(__file__).parent / "inputs"


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora and tables."""
    if not os.environ.get("SYMBNN_DATA"):
        pytest.skip("SYMBNN_DATA is not set")
    return Path(os.environ["SYMBNN_DATA"])


@pytest.fixture
def symbnn(capsys):
    """Runs the command in this process and gives its `code`, `out` and `err`."""
    from symbnn_apps._cli import main

    def run(*args):
        capsys.readouterr()
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def server(tmp_path):
    """A loopback web server: files put in its `folder` are served under its `url`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            pass

    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.05,), daemon=True).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{httpd.server_port}")
        httpd.shutdown()


@pytest.fixture(scope="session")
def two_workers():
    """Runs Python with the given arguments as two workers, in a network namespace of their own."""

    def run(*args):
        launcher = Path(__file__).parents[1] / "benchmarks" / "cluster.py"
        command = [sys.executable, launcher, sys.executable, *map(str, args)]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == 77:
            pytest.skip("no network namespace can be made here")
        assert result.returncode == 0, result.stderr[-4000:]
        return result

    return run
