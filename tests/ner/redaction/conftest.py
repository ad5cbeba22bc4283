import io

import pytest

from symbnn_apps._files.source import Source
from symbnn_apps.ner._workflows.redaction.redactor import Redactor


@pytest.fixture(scope="session")
def redacted(tagger):
    """Redacts a file's bytes under some `Redaction`. A bad record is an `InputError`."""

    def refuse(error):
        raise error

    def run(data, name, settings):
        out = io.BytesIO()
        Redactor(tagger._runner, settings).write(Source(iter([data]), name), out, refuse)
        return out.getvalue()

    return run
