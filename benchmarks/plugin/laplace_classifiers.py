"""`laplace`'s default on small classifiers, beside the network and the linearised posterior alone.

    python benchmarks/plugin/laplace_classifiers.py DATA

Each network is scored on held-out rows after brief training, and again once it has overfitted.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from tfp_symbnn import laplace, predict

SEEDS, EPOCHS, MOST_ROWS, WIDTHS = range(3), (15, 150), 600, (24, 24)


def tables(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield "Digits", *load_digits(return_X_y=True)
    yield "Breast cancer", *load_breast_cancer(return_X_y=True)
    for name in ("ionosphere", "german", "glass", "phoneme", "adult-train"):
        table = pd.read_csv(folder / "classes" / f"{name}.csv", header=None)
        y = pd.factorize(table.pop(table.columns[-1]))[0]
        yield name.split("-")[0].title(), pd.get_dummies(table).to_numpy(float), y
    wine = np.loadtxt(folder / "uci" / "wine.txt")
    yield "Wine quality", wine[:, :-1], pd.factorize(wine[:, -1])[0]


def trained(x: np.ndarray, y: np.ndarray, classes: int, seed: int) -> Iterator[keras.Model]:
    """scikit-learn trains networks this small in less time than `fit` takes to trace them."""
    fitted = MLPClassifier(WIDTHS, batch_size=64, learning_rate_init=0.003, random_state=seed)
    hidden = [keras.layers.Dense(width, "relu") for width in WIDTHS]
    last = keras.layers.Dense(classes if classes > 2 else 1)
    model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, last])
    for epoch in range(1, max(EPOCHS) + 1):
        fitted.partial_fit(x, y, classes=range(classes))
        if epoch in EPOCHS:
            pairs = zip(fitted.coefs_, fitted.intercepts_, strict=True)
            model.set_weights([weight for pair in pairs for weight in pair])
            yield model


def losses(x: np.ndarray, y: np.ndarray, seed: int) -> Iterator[list[float]]:
    """Yields the three held-out NLLs at each of `EPOCHS`."""
    train, held = np.array_split(
        np.random.default_rng(seed).permutation(len(x))[: 2 * MOST_ROWS], 2
    )
    x, classes = StandardScaler().fit(x[train]).transform(x).astype("float32"), int(y.max()) + 1
    binary, sparse = keras.losses.BinaryCrossentropy, keras.losses.SparseCategoricalCrossentropy
    loss = (sparse if classes > 2 else binary)(from_logits=True)
    options = {"likelihood": loss, "verbose": False}
    for model in trained(x[train], y[train], classes, seed):
        default = laplace(model, x[train], y[train], **options)
        alone = laplace(model, x[train], y[train], prior=default.prior_stddev, **options)
        scores = [-predict(p, x[held], y[held]).log_likelihood.mean() for p in (default, alone)]
        yield [float(loss(y[held, None], model(x[held]))), *scores]


def main(folder: Path) -> None:
    titles = [f"{e} epochs: network | Default | Alone" for e in EPOCHS]
    print(f"| Held-out NLL | {' | '.join(titles)} |\n|---|" + "--:|" * 3 * len(EPOCHS))
    ratios = []
    for name, x, y in tables(folder):
        means = np.mean([list(losses(x, y, seed)) for seed in SEEDS], axis=0)
        ratios.append(means / means[:, :1])
        print(f"| {name} | {' | '.join(f'{v:.3f}' for v in means.flat)} |", flush=True)
    cells = (f"{v:.2f}" for v in np.exp(np.log(ratios).mean(axis=0)).flat)
    print(f"| Geometric mean, ÷ the network's | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
