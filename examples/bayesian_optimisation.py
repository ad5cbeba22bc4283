"""Finds a function's maximum in few evaluations, by Thompson sampling.

Each round draws one function from the posterior, and evaluates the real one where that is highest.
"""

import keras
import numpy as np

from tfp_symbnn import draw, laplace

ROUNDS = 10


def expensive(x: np.ndarray) -> np.ndarray:
    """Stands for an experiment. On −2 to 2 it has three peaks, the highest near x = 0.47."""
    return np.sin(3 * x) * np.exp(-np.square(x) / 2)


keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input([1]), keras.layers.Dense(32, "tanh"), keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.01), "mse", steps_per_execution=200)

candidates = np.linspace([-2], [2], 400)
x = np.array([[-1.8], [-0.6], [1.9]])
y = expensive(x)
for number in range(ROUNDS):
    rows = np.random.randint(len(x), size=200 * 32)
    model.fit(x[rows], y[rows], verbose=0)
    function = draw(laplace(model, x, y, verbose=False), seed=number)
    chosen = candidates[[np.argmax(function(candidates))]]
    x, y = np.vstack([x, chosen]), np.vstack([y, expensive(chosen)])
    print(f"tried {chosen.item():5.2f}; the best so far is {y.max():.3f} at {x[y.argmax(), 0]:.2f}")
