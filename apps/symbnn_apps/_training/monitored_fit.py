"""`model.fit` as both applications run it: with a progress bar, logs and a checkpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
from tqdm import tqdm

from symbnn_apps._files.errors import note
from symbnn_apps._files.files import PathLike
from symbnn_apps._training.checkpoint import Checkpoint
from symbnn_apps._training.devices import is_chief
from tfp_symbnn import PosteriorLogger

_LOGGED = ("train", "validation", "posterior")


class _ProgressBar(keras.callbacks.Callback):
    """One bar for the whole run, on standard error; Keras's own writes to standard output."""

    def __init__(self, label: str, first_epoch: int) -> None:
        super().__init__()
        self._label = label
        self._epoch = first_epoch

    def on_train_begin(self, logs: dict[str, Any] | None = None) -> None:
        self._steps = self.params["steps"] or 1
        self._bar = tqdm(
            desc=self._label,
            total=self.params["epochs"] * self._steps,
            initial=self._epoch * self._steps,
            unit="step",
            mininterval=1.0,
        )

    def on_train_batch_end(self, batch: int, logs: dict[str, Any] | None = None) -> None:
        self._advance_to(self._epoch * self._steps + min(batch + 1, self._steps))

    def on_epoch_end(self, epoch: int, logs: dict[str, Any] | None = None) -> None:
        shown = {k: float(v) for k, v in (logs or {}).items() if k.endswith(("elbo", "f1"))}
        self._bar.set_postfix(shown, refresh=False)
        self._epoch = epoch + 1
        self._advance_to(self._epoch * self._steps)

    def _advance_to(self, step: int) -> None:
        self._bar.update(step - self._bar.n)

    def close(self) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()


def _holds_run(logdir: Path) -> bool:
    """Tells whether the folders that `fit` writes to hold events. Others are other runs."""
    return any(any((logdir / name).glob("*tfevents*")) for name in _LOGGED)


def fit(
    model: keras.Model,
    data: Any,
    *,
    epochs: int,
    steps_per_epoch: int | None = None,
    validation_data: Any = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    progress: str | None = None,
    logdir: PathLike | None = None,
    checkpoint: Checkpoint | None = None,
) -> dict[str, list[float]]:
    """Runs `model.fit` on a `tf.data` set and returns the history.

    Args:
        model: A built and compiled model.
        data: The training batches.
        epochs: Epochs in all, counting those before a resume.
        steps_per_epoch: As in `model.fit`.
        validation_data: As in `model.fit`.
        callbacks: These run first, so what they add to the logs reaches TensorBoard and the bar.
        progress: Label of the progress bar, or None for no bar.
        logdir: Folder for TensorBoard logs.
        checkpoint: Where to keep, and perhaps resume, the run.
    """
    first_epoch = checkpoint.restore(model) if checkpoint else 0
    chief = is_chief(model.distribute_strategy)
    bar = _ProgressBar(progress or "", first_epoch)
    callbacks = list(callbacks)
    if logdir is not None and chief:
        if not first_epoch and _holds_run(Path(logdir)):  # A resumed run carries on its own curves.
            note(
                f"{logdir} already holds a run, and TensorBoard will mix its curves with this "
                "one's; give each run a folder of its own, such as logs/first and logs/second"
            )
        Path(logdir).mkdir(parents=True, exist_ok=True)
        callbacks.append(keras.callbacks.TensorBoard(str(logdir), write_graph=False))
        callbacks.append(PosteriorLogger(logdir))
    if checkpoint:
        callbacks.append(checkpoint)
    if progress and chief:
        callbacks.append(bar)
    try:
        history = model.fit(
            data,
            epochs=epochs,
            initial_epoch=first_epoch,
            steps_per_epoch=steps_per_epoch,
            validation_data=validation_data,
            callbacks=callbacks,
            shuffle=False,
            verbose=0,
        )
    finally:
        bar.close()
    return dict(history.history)
