"""Trained networks, each with rows like its training rows and rows beyond them.

Every case comes in two parts: "dev", which the defaults were chosen on, and "test". Trained weights
are kept in a folder, so that each network is trained once.
"""

import dataclasses
import functools
import os
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from scipy import ndimage, special
from sklearn.datasets import load_digits

from tfp_symbnn import GaussianNLL, MonteCarlo, mlp

CACHE = Path(os.environ.get("SYMBNN_NETWORKS", Path(tempfile.gettempdir(), "symbnn-networks")))
ACTIVATIONS, NOISE, WINDOW = ("tanh", "relu", "gelu"), 0.1, 24
TABLES, ANGLES = ("yacht", "concrete", "energy", "power"), (15, 30, 45, 60, 90)
CURVES = {
    "dev": {
        "sin 2x": lambda x: np.sin(2 * x),
        "x²/2": lambda x: x**2 / 2,
        "exp(x/2)": lambda x: np.exp(x / 2),
        "line": lambda x: 0.7 * x,
        "|x|": np.abs,
        "x sin 3x": lambda x: x * np.sin(3 * x) / 2,
        "x³/6": lambda x: x**3 / 6,
        "step": lambda x: np.tanh(3 * x),
    },
    "test": {
        "cos 3x": lambda x: np.cos(3 * x),
        "sin x + x/2": lambda x: np.sin(x) + x / 2,
        "softplus 2x": lambda x: np.logaddexp(0, 2 * x) / 2,
        "bump": lambda x: 2 * np.exp(-(x**2)),
        "cosh(x/1.5)": lambda x: np.cosh(x / 1.5),
        "x − x³/5": lambda x: x - x**3 / 5,
        "chirp": lambda x: np.sin((x + 2) ** 2 / 3),
        "J₀(2x + 1)": lambda x: 2 * special.j0(2 * x + 1),
    },
}

Rows = tuple[np.ndarray, np.ndarray]


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A network, its loss, and how Adam trains it."""

    network: Callable[..., keras.Model]
    arguments: tuple[Any, ...]
    steps: int
    batch_size: int
    rate: float
    decays: bool = False

    def compiled(self, **options: Any) -> keras.Model:
        model, loss = self.network(*self.arguments)
        schedule = keras.optimizers.schedules.CosineDecay(self.rate, self.steps)
        model.compile(
            keras.optimizers.Adam(schedule if self.decays else self.rate), loss, **options
        )
        return model


@dataclasses.dataclass
class Case:
    """Training rows, and named sets of other rows."""

    name: str
    recipe: Recipe
    train: Rows
    others: dict[str, Rows]

    def trained(self, member: int = 0) -> keras.Model:
        key = f"{self.name} {self.recipe.network.__name__} {self.recipe.arguments} {member}"
        keras.utils.set_random_seed(seed := zlib.crc32(key.encode()) >> 1)
        model, path = self.recipe.compiled(), CACHE / f"{seed}.npz"
        if not path.exists():
            shape = self.recipe.steps, self.recipe.batch_size
            rows = np.random.randint(len(self.train[0]), size=shape)
            weights = _trainer(self.recipe)(model.get_weights(), *(a[rows] for a in self.train))
            CACHE.mkdir(parents=True, exist_ok=True)
            np.savez(path, *weights)
        model.set_weights(list(np.load(path).values()))
        return model


@functools.cache
def _trainer(recipe: Recipe) -> Callable[..., list[np.ndarray]]:
    """Takes the steps of `fit` as one program, which all the networks of a recipe share."""
    model = recipe.compiled()
    model.optimizer.build(model.trainable_variables)
    state = [variable.numpy() for variable in model.optimizer.variables]

    @tf.function(jit_compile=recipe.network in (plain_curve, bayesian_curve, table_network))
    def loop(x: tf.Tensor, y: tf.Tensor) -> None:
        for step in tf.range(recipe.steps):
            model.train_step((x[step], y[step]))

    def train(weights: list[np.ndarray], x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        model.set_weights(weights)
        model.optimizer.set_weights(state)
        model.train_step((tf.constant(x[0]), tf.constant(y[0])))  # Builds the metrics.
        loop(x, y)
        return model.get_weights()

    return train


def plain_curve(activation: str) -> tuple[keras.Model, Any]:
    hidden = [layers.Dense(20, activation) for _ in range(2)]
    return keras.Sequential([keras.Input([1]), *hidden, layers.Dense(1)]), "mse"


def bayesian_curve(activation: str) -> tuple[keras.Model, Any]:
    network = mlp([1, 20, 20, 1], num_data=500, activation=activation)
    return MonteCarlo(network, 4), GaussianNLL(NOISE)


def curves(part: str) -> Iterator[Case]:
    """The README's problem: 500 rows with |x| < 2, and 40 epochs."""
    spans = {"train": (0, 2), "inside": (0, 2), "near": (2, 3), "far": (3, 6)}
    for network in (bayesian_curve, plain_curve):
        for activation in ACTIVATIONS:
            for name, curve in CURVES[part].items():
                rng, sets = np.random.default_rng(zlib.crc32(name.encode())), {}
                for span, ends in spans.items():
                    x = rng.uniform(*ends, (500, 1)) * rng.choice([-1, 1], (500, 1))
                    sets[span] = np.float32(x), np.float32(rng.normal(curve(x), NOISE))
                recipe = Recipe(network, (activation,), 640, 32, 0.01)
                yield Case(name, recipe, sets.pop("train"), sets)


def table_network(inputs: int, decay: float) -> tuple[keras.Model, Any]:
    dense = functools.partial(layers.Dense, kernel_regularizer=keras.regularizers.L2(decay))
    stack = [keras.Input([inputs]), dense(50, "gelu"), dense(50, "gelu"), dense(1)]
    return keras.Sequential(stack), "mse"


def _without_middle(values: np.ndarray, column: int) -> Rows:
    order, rows = np.argsort(values[:, column], kind="stable"), len(values)
    low, gap, high = np.split(values[order], [rows // 3, 2 * rows // 3])
    return np.vstack([low, high]), gap


def gaps(part: str, folder: Path, table: str, decay: float) -> Iterator[Case]:
    """For each input, the middle third of the rows along it is the gap (Foong et al., 2019).

    A dev case leaves that gap out altogether, and cuts its own along the next input.
    """
    values = np.loadtxt(folder / "uci" / f"{table}.txt").astype("float32")
    inputs = values.shape[1] - 1
    for column in range(inputs):
        seen, gap = _without_middle(values, column)
        if part == "dev":
            seen, gap = _without_middle(seen, (column + 1) % inputs)
        seen = np.random.default_rng(column).permutation(seen)
        train, held = np.split(seen, [round(0.85 * len(seen))])
        mean, stddev = train.mean(axis=0), np.where(np.ptp(train, axis=0), train.std(axis=0), 1)
        train, held, gap = (tuple(np.hsplit((v - mean) / stddev, [-1])) for v in (train, held, gap))
        recipe = Recipe(table_network, (inputs, decay), 4000, 64, 0.01, decays=True)
        yield Case(f"{table} {part} {column}", recipe, train, {"held": held, "gap": gap})


def digit_network(kind: str, decay: float) -> tuple[keras.Model, Any]:
    options = {"kernel_regularizer": keras.regularizers.L2(decay)}
    if kind == "convolutional":
        stack = [layers.Conv2D(16, 3, activation="relu", **options) for _ in range(2)]
        stack += [layers.MaxPooling2D(), layers.Flatten()]
    else:
        stack = [layers.Flatten(), *(layers.Dense(100, "relu", **options) for _ in range(2))]
    model = keras.Sequential([keras.Input([8, 8, 1]), *stack, layers.Dense(10, **options)])
    return model, keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def digits(part: str, kind: str, decay: float) -> Case:
    """scikit-learn's digits, split 55/15/30. Both parts have the same networks."""
    x, y = load_digits(return_X_y=True)
    x = np.float32(x.reshape(-1, 8, 8, 1) / 16)
    train, dev, test = np.split(np.random.default_rng(0).permutation(len(x)), [988, 1258])
    own = dev if part == "dev" else test
    turned = [ndimage.rotate(x[own], a, (1, 2), reshape=False, order=1) for a in ANGLES]
    others = {
        "plain": (x[own], y[own]),
        "rotated": (np.vstack(turned), np.tile(y[own], len(ANGLES))),
    }
    recipe = Recipe(digit_network, (kind, decay), 1500, 32, 0.005, decays=True)
    return Case("digits", recipe, (x[train], y[train]), others | {"held": (x[dev], y[dev])})


def forecaster() -> tuple[keras.Model, Any]:
    return keras.Sequential([keras.Input([WINDOW, 1]), layers.LSTM(64), layers.Dense(1)]), "mse"


def series(part: str, rows: int) -> Case:
    """The next value of two noisy waves, before and after their level rises by 3."""
    rng = np.random.default_rng(part == "test")
    time, periods = np.arange(rows + 600 + WINDOW), (20, 7) if part == "dev" else (24, 9.5)
    values = np.sin(2 * np.pi * time[:, None] / periods) @ [1, 0.3] + rng.normal(
        0, NOISE, len(time)
    )
    windows = np.float32(np.lib.stride_tricks.sliding_window_view(values, WINDOW + 1))
    train, before, after = np.split(windows, [rows, rows + 300])
    train, before, after = ((w[:, :-1, None], w[:, -1:]) for w in (train, before, after + 3))
    recipe = Recipe(forecaster, (), max(480, rows * 8 // 32), 32, 0.005)
    return Case(f"series {part} {rows}", recipe, train, {"before": before, "after": after})


def token_network() -> tuple[keras.Model, Any]:
    stack = [layers.Embedding(120, 16), layers.GlobalAveragePooling1D(), layers.Dense(32, "tanh")]
    return keras.Sequential([keras.Input([6], dtype="int32"), *stack, layers.Dense(1)]), "mse"


def tokens(part: str) -> Case:
    """The sum of six tokens' worths. After the shift, two of them are new to the network."""
    rng = np.random.default_rng(part == "test")
    worths, x = rng.normal(0, 0.4, 120), rng.integers(100, size=(1600, 6), dtype="int32")
    x[1300:, :2] = rng.integers(100, 120, (300, 2))
    y = np.float32(rng.normal(worths[x].sum(axis=1, keepdims=True), NOISE))
    train, before, after = zip(*(np.split(own, [1000, 1300]) for own in (x, y)), strict=True)
    recipe = Recipe(token_network, (), 1000, 32, 0.005)
    return Case(f"tokens {part}", recipe, train, {"before": before, "after": after})
