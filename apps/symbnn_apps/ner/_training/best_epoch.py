"""Scoring each epoch, and keeping the weights of the best."""

import itertools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._model.network.heads import head_in
from symbnn_apps.ner._model.network.layout import Head
from symbnn_apps.ner._training.discriminant import Discriminant
from symbnn_apps.ner._training.network.keras_network import export_weights


class KeepBest(keras.callbacks.Callback):
    """Logs the dev F1, keeps the best epoch's weights in `best`, and stops when it stays best.

    With no `patience`, the latest epoch counts as the best. Any `added` go into the heads.
    """

    def __init__(
        self, score: Callable[[list[Head]], float], patience: int | None, added: list[Discriminant]
    ) -> None:
        super().__init__()
        self._added = added
        self._score = score
        self._patience = patience
        self.best: dict[str, np.ndarray] = {}

    def on_epoch_end(self, epoch: int, logs: dict[str, Any]) -> None:
        heads = [*map(export_weights, self.model.members)]
        if self._added:
            heads = [*map(Discriminant.added_to, itertools.cycle(self._added), heads)]
        weights = {f"head{n}/{name}": w for n, head in enumerate(heads) for name, w in head.items()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(f"training diverged in epoch {epoch + 1}, and no model was written")
        f1 = logs["val_f1"] = self._score(heads)
        if f1 > self.best.get("f1", -1) or self._patience is None:
            self.best.update(weights, f1=np.array(f1), epoch=np.array(epoch + 1))
        elif epoch + 1 - self.best["epoch"] >= self._patience:
            self.model.stop_training = True

    def result(self) -> tuple[list[Head], int, float]:
        """Returns the best epoch's heads, number and F1."""
        heads = [head_in(self.best, f"head{n}/") for n in range(len(self.model.members))]
        return heads, int(self.best["epoch"]), float(self.best["f1"])
