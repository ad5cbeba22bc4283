"""`model.fit` as the applications run it: with a progress bar, logs and a checkpoint."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import tensorflow as tf
from tqdm import tqdm

from symbnn_apps._files.errors import note
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.progress import progress_bar
from symbnn_apps._training.checkpoint import Checkpoint
from symbnn_apps._training.devices import is_chief
from tfp_symbnn import PosteriorLogger

_LOGGED = ("train", "validation", "posterior")


class Monitor(NamedTuple):
    """What a run shows and keeps: a bar with this label, TensorBoard logs and a checkpoint."""

    progress: str | None = None
    logdir: PathLike | None = None
    checkpoint: Checkpoint | None = None
    shows_f1: bool = True


def fit(
    model: keras.Model,
    batches_from: Callable[[int], tf.data.Dataset],
    monitor: Monitor,
    *,
    epochs: int,
    steps_per_epoch: int,
    validation_data: tf.data.Dataset | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> dict[str, list[float]]:
    """Runs `model.fit`, from the checkpoint if it is to be resumed, and returns the history.

    Args:
        model: A built and compiled model.
        batches_from: Gives the training batches from an epoch on.
        monitor: Progress bar, logs and checkpoint.
        epochs: Epochs in all, counting those before a resume.
        steps_per_epoch: As in `model.fit`.
        validation_data: As in `model.fit`.
        callbacks: These run first, so what they add to the logs reaches TensorBoard and the bar.
    """
    label, logdir, checkpoint, shows_f1 = monitor
    first_epoch = checkpoint.restore(model) if checkpoint else 0
    chief, callbacks = is_chief(model.distribute_strategy), list(callbacks)
    if logdir is not None and chief:
        callbacks += _loggers(Path(logdir), is_resumed=first_epoch > 0)
    if checkpoint:
        callbacks.append(checkpoint)
    steps = {"total": epochs * steps_per_epoch, "initial": first_epoch * steps_per_epoch}
    wanted = bool(label) and chief
    with progress_bar(label or "", None, wanted=wanted, unit="step", mininterval=1, **steps) as bar:
        history = model.fit(
            batches_from(first_epoch),
            epochs=epochs,
            initial_epoch=first_epoch,
            steps_per_epoch=steps_per_epoch,
            validation_data=validation_data,
            callbacks=callbacks if bar.disable else [*callbacks, _Advance(bar, shows_f1)],
            shuffle=False,
            verbose=0,
        )
    return dict(history.history)


def _loggers(logdir: Path, *, is_resumed: bool) -> list[keras.callbacks.Callback]:
    # A resumed run carries on its own curves, and other folders here are other runs.
    if not is_resumed and any(any((logdir / name).glob("*tfevents*")) for name in _LOGGED):
        note(
            f"{logdir} already holds a run, and TensorBoard will mix its curves with this "
            "one's; give each run a folder of its own, such as logs/first and logs/second"
        )
    logdir.mkdir(parents=True, exist_ok=True)
    return [_Curves(str(logdir), write_graph=False), PosteriorLogger(logdir)]


class _Curves(keras.callbacks.TensorBoard):
    """Leaves out a loss that has a KL in it, since it climbs as the KL's weight rises."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        shown = {name: x for name, x in logs.items() if name != "loss" or "elbo" not in logs}
        super().on_epoch_end(epoch, shown)


class _Advance(keras.callbacks.Callback):
    """Moves one bar through the whole run. Keras's own bars write to standard output."""

    def __init__(self, bar: tqdm, shows_f1: bool) -> None:
        super().__init__()
        self._bar = bar
        self._shown = ("elbo", "f1") if shows_f1 else "elbo"

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._before = epoch * self.params["steps"]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update(self._before + min(batch + 1, self.params["steps"]) - self._bar.n)

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        shown = {name: float(x) for name, x in logs.items() if name.endswith(self._shown)}
        self._bar.set_postfix(shown, refresh=False)
        self.on_train_batch_end(self.params["steps"] - 1)
