import os
import subprocess
import sys
from importlib import metadata

import pytest


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_version(symbnn):
    assert symbnn("--version").out == f"symbnn {metadata.version('tfp-symbnn')}\n"


@pytest.mark.parametrize(
    "arguments", [[], ["ner"], ["ner", "tag", "--seed", "-1"], ["ner", "tag", "--encoding", "hex"]]
)
def test_a_wrong_argument_gets_one_line(symbnn, arguments):
    result = symbnn(*arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)


def test_help_imports_nothing_heavy():
    result = python(
        "import sys; from symbnn_apps._cli import build_parser; build_parser().format_help();"
        "print(*{'numpy', 'pandas', 'regex', 'sklearn', 'tensorflow', 'tqdm'} & set(sys.modules))"
    )
    assert (result.returncode, result.stdout.strip()) == (0, "")


def test_importing_the_library_changes_no_environment_variable():
    # TensorFlow sets a few of its own, so it is imported first.
    result = python(
        "import os, keras, tensorflow; before = dict(os.environ); import tfp_symbnn;"
        "tfp_symbnn.BayesianDense(1, num_data=1)(tensorflow.ones([1, 1]));"
        "print(set(os.environ.items()) ^ set(before.items()))",
        env={"PATH": os.defpath, "HOME": os.path.expanduser("~")},
    )
    assert result.stdout.strip() == "set()", result.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_on_standard_output_gets_one_line(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            [sys.executable, "-m", "symbnn_apps", "ner", "tag"],
            input=b"They flew to Paris.",
            stdout=full,
            stderr=subprocess.PIPE,
        )
    assert (result.returncode, result.stderr) == (1, b"symbnn: error: No space left on device\n")


def test_multi_worker_needs_a_cluster(monkeypatch):
    from symbnn_apps import InputError
    from symbnn_apps._training.devices import start_tensorflow

    monkeypatch.setenv("TF_CONFIG", "{}")
    with pytest.raises(InputError, match="TF_CONFIG"):
        start_tensorflow("multi-worker")


def test_ctrl_c_in_a_finaliser_still_stops_the_command(symbnn, write, monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def require(*_):
        Interrupted()

    monkeypatch.setattr("symbnn_core.packages.require", require)
    result = symbnn("ner", "tag", write("Maria left.", "a.txt"))
    assert (result.code, result.out, result.err) == (130, "", "symbnn: interrupted\n")
