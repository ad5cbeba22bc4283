"""Imported first, so that a missing TensorFlow or another Keras back end gets one clear line."""

import importlib
import os
import sys

from symbnn_core import packages

packages.require("tfp_symbnn", *packages.TENSORFLOW)

# Keras itself fails to import under a back end that is not installed.
_name = None if "keras" in sys.modules else os.environ.get("KERAS_BACKEND")
if (_name := _name or importlib.import_module("keras").config.backend()) != "tensorflow":
    raise ImportError(
        f"tfp_symbnn cannot run on Keras's {_name!r} back end: set KERAS_BACKEND=tensorflow."
    )
