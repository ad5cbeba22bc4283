"""Keeping a run's state on disk, so that it can resume on the same data and settings."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import keras
import numpy as np

from symbnn_apps._files.archive import load_archive, save_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._training.devices import is_chief

_CHECKPOINT_VERSION = 1
_SECONDS_BETWEEN_CHECKPOINTS = 2.0


def fingerprint(settings: Any, *arrays: np.ndarray) -> str:
    """Returns a hash of a run's settings (anything JSON can hold) and training arrays."""
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class Checkpoint(keras.callbacks.Callback):
    """Keeps weights, optimiser state and the epoch in `OUT.checkpoint`, written atomically.

    Keras's `BackupAndRestore` writes in place, on every worker, and resumes on any data.

    Args:
        out: Path of the model that the run will write.
        run: The run's `fingerprint`. Another run's checkpoint is refused.
        resume: Whether to continue from an existing checkpoint.
        state: Further arrays to keep, such as the best weights so far. Other callbacks update this
            dictionary, and a resume refills it before their `on_train_begin`.
    """

    def __init__(
        self, out: PathLike, run: str, *, resume: bool, state: dict[str, np.ndarray] | None = None
    ) -> None:
        super().__init__()
        self._path = Path(f"{out}.checkpoint")
        self._run = run
        self._resume = resume
        self.state = {} if state is None else state
        self._saved_at = -float("inf")

    def restore(self, model: keras.Model) -> int:
        """Loads the checkpoint when resuming, and returns the number of epochs already run."""
        if not self._resume:
            return 0
        if not self._path.exists():
            raise InputError(f"nothing to resume: there is no {self._path}")
        _, metadata, arrays = load_archive(self._path, "checkpoint", _CHECKPOINT_VERSION)
        if metadata["run"] != self._run:
            raise InputError(
                f"{self._path} comes from other data or settings; "
                "repeat the first command, or leave out --resume to start again"
            )
        with model.distribute_strategy.scope():
            model.optimizer.build(model.trainable_variables)
        for name, variable in _variables(model).items():
            variable.assign(arrays.pop(name))
        self.state.update(arrays)
        return int(metadata["epochs"])

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        if not is_chief(self.model.distribute_strategy) or self.model.stop_training:
            return
        if time.monotonic() - self._saved_at < _SECONDS_BETWEEN_CHECKPOINTS:
            return
        arrays = {name: variable.numpy() for name, variable in _variables(self.model).items()}
        metadata = {"run": self._run, "epochs": epoch + 1}
        save_archive(
            self._path,
            "checkpoint",
            _CHECKPOINT_VERSION,
            metadata,
            arrays | self.state,
            compress=False,
        )
        self._saved_at = time.monotonic()

    def discard(self) -> None:
        """Removes the checkpoint. Call it on the chief, once the model is safely written."""
        self._path.unlink(missing_ok=True)


def _variables(model: keras.Model) -> dict[str, keras.Variable]:
    variables = [*model.variables, *model.optimizer.variables]
    return {f"variable/{index}": variable for index, variable in enumerate(variables)}
