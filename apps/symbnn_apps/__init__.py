"""The applications: `ner`, `regression` and `classification`, and `spark` to run them at scale."""

import os

from symbnn_apps._files.errors import InputError

# People give these tools private text, so two dependencies that would report on their use do not.
# Both read this as they are imported, and every worker, on Spark too, imports this package first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = ["InputError"]
