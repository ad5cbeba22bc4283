"""Saying which package is missing, and how to get it."""

import importlib.util

TENSORFLOW = ("tensorflow", "keras", "tensorflow_probability", "tf_keras")
ENCODER = ("huggingface_hub", "ml_dtypes", "onnxruntime", "safetensors", "tokenizers")

_BY_NAME = ("flask", "matplotlib", "pyarrow", "seqeval")  # These bring no TensorFlow with them.
_EXTRAS = {"pyspark": "spark"}


class MissingPackage(ModuleNotFoundError):
    """A package is not installed. The message is one line that says how to get it."""


def missing(purpose: str, module: str) -> MissingPackage:
    """Returns the error for a module that `purpose` cannot import."""
    name = module.partition(".")[0]
    if name in _BY_NAME:
        remedy = f"run: pip install {name}"
    elif name in ENCODER:
        remedy = f"choose --model fast, or run: pip install {' '.join(ENCODER)}"
    else:
        project = f'".[{_EXTRAS[name]}]"' if name in _EXTRAS else "."
        remedy = f"in the project's folder, run: pip install {project}"
    return MissingPackage(f"{purpose} needs {name}, which is not installed; {remedy}", name=name)


def require(purpose: str, *modules: str) -> None:
    """Refuses at once if one of the modules is not installed. It imports none of them."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise missing(purpose, module)
