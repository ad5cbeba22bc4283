import tempfile
from pathlib import Path

import pytest

from symbnn_apps._cli import main
from symbnn_apps.ner import Redactor


@pytest.fixture(scope="session")
def redact():
    """Gives a file's text or bytes after `ner redact --model fast`, which must succeed."""

    def run(content, name="a.txt", *options):
        with tempfile.TemporaryDirectory() as folder:
            given, out = Path(folder, name), Path(folder, f"clean-{name}")
            given.write_bytes(content if isinstance(content, bytes) else content.encode())
            command = ["ner", "redact", given, "--out", out, "--model", "fast", *options]
            assert main([*map(str, command)]) == 0
            return out.read_bytes() if isinstance(content, bytes) else out.read_bytes().decode()

    return run


@pytest.fixture(scope="session")
def redactor():
    return Redactor("fast")
