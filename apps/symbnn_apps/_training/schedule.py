"""How Adam is run for a set number of steps."""

import dataclasses
import math

import keras

_MOST_STEPS_PER_EXECUTION = 50


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How Adam is run.

    Attributes:
        steps: Steps in all, rounded up to fill the epochs evenly.
        batch_size: Rows in a step. `train` takes no more than there are.
        first_rate: Learning rate at the start.
        last_rate: Learning rate at the end.
        cosine: Whether the rate falls along a cosine rather than a line.
        beta_2: Adam's decay of squared gradients.
        clip_norm: Limit on the gradient's norm.
        warmup: Share of the steps over which the KL's weight rises to 1.
        xla: Whether to compile with XLA, which pays only for steps made of small operations.
    """

    steps: int
    batch_size: int
    first_rate: float
    last_rate: float
    cosine: bool = False
    beta_2: float = 0.999
    clip_norm: float | None = None
    warmup: float = 0.0
    xla: bool = False

    def optimizer(self) -> keras.Optimizer:
        """Returns a fresh optimiser."""
        schedules, first, last = keras.optimizers.schedules, self.first_rate, self.last_rate
        if self.cosine:
            rate = schedules.CosineDecay(first, self.steps, alpha=last / first)
        else:
            rate = schedules.PolynomialDecay(first, self.steps, last)
        return keras.optimizers.Adam(rate, beta_2=self.beta_2, global_clipnorm=self.clip_norm)

    def divided(self, most_epochs: int) -> tuple[int, int, int]:
        """Returns the epochs, the steps in each, and the steps that one execution takes."""
        epochs = min(most_epochs, math.ceil(self.steps / _MOST_STEPS_PER_EXECUTION))
        executions = math.ceil(self.steps / epochs / _MOST_STEPS_PER_EXECUTION / (1 + self.xla))
        steps_per_execution = math.ceil(self.steps / epochs / executions)
        return epochs, executions * steps_per_execution, steps_per_execution
