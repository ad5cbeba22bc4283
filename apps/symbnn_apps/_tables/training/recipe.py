"""The default recipe: which networks make up the ensemble, and how long and fast they train.

A change that moves the scores must raise `RECIPE_VERSION`, or benchmarks will reuse stale runs.
"""

import dataclasses
import math

import numpy as np

from symbnn_apps._training.schedule import Schedule

# Below so many rows: rows in a step, first learning rate, width, and steps in a round.
_SIZES: list[tuple[float, int, float, int, int]] = [
    (32, 32, 0.02, 50, 3_000),
    (512, 128, 0.02, 50, 3_000),
    (2_048, 256, 0.02, 50, 2_000),
    (32_768, 256, 0.02, 50, 4_000),
    (50_000, 256, 0.01, 50, 8_000),
    (math.inf, 512, 0.005, 100, 10_000),
]
_FEWEST_STEPS_TO_COMPILE = 1_000
# The KL weights of the smooth and the sharp member.
_PILOT_KL, _WHOLE_KL, _LIGHT_KL = (1.0, 0.3), (1.0, 1.0), (0.3, 0.1)
_PRECISE = 0.2  # A greater sharpness marks a precise table.
_MOST_SHARPNESS = 0.85  # The smooth member does better in gaps, where no held-out row lies.


@dataclasses.dataclass(frozen=True)
class Member:
    """One kind of network in the ensemble.

    Attributes:
        name: What TensorBoard calls it.
        frequencies: Learned frequencies for each numeric input. Wide tables get fewer.
        scheme: Which weights are fixed at ±c.
    """

    name: str
    frequencies: int
    scheme: str


@dataclasses.dataclass(frozen=True)
class EnsembleRecipe:
    """Everything that shapes a training run.

    With a KL weight of 1 a member maximises its ELBO, which is safe on noisy tables and underfits
    precise ones. So the first round, the pilot, tries a smooth member at 1 against a sharp one with
    a light KL. The sharp one's share of their best mixture, the *sharpness*, tells which kind of
    table it is.

    Attributes:
        width: Units in each of the two hidden layers.
        schedule: How Adam is run in one round.
        members: The smooth and the sharp network, which a round trains side by side.
        rounds: How often they are trained, each time from a new start.
    """

    width: int
    schedule: Schedule
    members: tuple[Member, Member] = (Member("smooth", 0, "heavy"), Member("sharp", 4, "none"))
    rounds: int = 3

    def kl_weights(self, turn: int, sharpness: float | None) -> tuple[float, float]:
        """Returns the two members' KL weights. With no sharpness, the later rounds try both."""
        if turn == 0:
            return _PILOT_KL
        is_precise = turn == 1 if sharpness is None else sharpness > _PRECISE
        return _LIGHT_KL if is_precise else _WHOLE_KL

    def shares(self, sharpness: float | None) -> np.ndarray:
        """Returns the share of the mixture for each member of each round in turn."""
        sharps = np.full(self.rounds, 0.5)
        if sharpness is not None:  # Sharp members err apart, so several earn more than one alone.
            sharps[0] = min(sharpness, _MOST_SHARPNESS)
            sharps[1:] = (1 + sharps[0]) / 2
        return np.column_stack([1 - sharps, sharps]).ravel() / self.rounds


def default_recipe(rows: int, steps: int | None = None) -> EnsembleRecipe:
    """Returns the recipe for a table of that many rows. `steps` counts those of one round."""
    batch_size, rate, width, usual_steps = next(size[1:] for size in _SIZES if rows < size[0])
    steps = steps or usual_steps
    schedule = Schedule(
        steps,
        batch_size=batch_size,
        first_rate=rate,
        last_rate=rate / 200,
        cosine=True,
        beta_2=0.99,
        clip_norm=5.0,
        warmup=0.7,
        xla=steps >= _FEWEST_STEPS_TO_COMPILE,
    )
    return EnsembleRecipe(width, schedule)
