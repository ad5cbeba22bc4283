"""The applications: `ner`, `regression` and `classification`, and `spark` to run them at scale."""

from symbnn_apps._files.errors import InputError

__all__ = ["InputError"]
