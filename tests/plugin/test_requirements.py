import importlib
import os
import subprocess
import sys

import keras
import pytest

from tfp_symbnn import _requirements


def test_another_back_end_gets_one_line_even_if_it_is_not_installed():
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    command = [sys.executable, "-c", "import tfp_symbnn"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stderr.endswith("on Keras's 'jax' back end: set KERAS_BACKEND=tensorflow.\n")


def test_the_back_end_that_keras_has_chosen_counts(monkeypatch):
    monkeypatch.setattr(keras.config, "backend", lambda: "torch")
    with pytest.raises(ImportError, match="'torch' back end"):
        importlib.reload(_requirements)
