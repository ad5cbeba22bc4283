"""The files in an encoder's folder that are read."""

import os

from symbnn_apps._files.files import PathLike

WEIGHTS = "model.safetensors"
SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt"]


def encoder_files(folder: PathLike | None) -> list[str]:
    """Returns the paths that no output may take, if a folder is given."""
    return [os.path.join(folder, name) for name in (WEIGHTS, *SMALL_FILES)] if folder else []
