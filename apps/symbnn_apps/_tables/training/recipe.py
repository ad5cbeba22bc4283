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
_PILOT_KL_WEIGHT = 0.2
_LEAST_KL_WEIGHT = 0.07
_PILOT_SHARE = 0.5  # Against 1 for a round that saw every row.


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
    a light KL. The sharp one's share of their best mixture, the *sharpness*, tells how light the
    table lets the other rounds' KL be.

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

    def kl_weights(self, sharpness: float | None) -> tuple[float, float]:
        """Returns the two members' KL weights. The pilot has no sharpness yet."""
        if sharpness is None:
            return 1.0, _PILOT_KL_WEIGHT
        sharp = _LEAST_KL_WEIGHT ** (sharpness**0.75)
        return sharp**0.6, sharp

    def shares(self, sharpness: float) -> np.ndarray:
        """Returns the share of the mixture for each member of each round in turn."""
        pilot = _PILOT_SHARE * np.array([1 - sharpness, sharpness])
        later = np.array([1 - sharpness, 1 + sharpness]) / 2
        shares = np.concatenate([pilot, *[later] * (self.rounds - 1)])
        return shares / shares.sum()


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
