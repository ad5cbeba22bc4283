"""Bayesian convolutions on scikit-learn's digits, beside the point-weight network.

The networks learn the digits 0 to 6. The digits 7 to 9 are held out, to see whether uncertainty
tells them from the known ones.
"""

import collections
import warnings

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from symbnn_core.uncertainty import calibration_error
from tfp_symbnn import KLWarmup, MonteCarlo, SymmetryWarning, make_bayesian, predict

KNOWN = 7
SEEDS = 3
STEPS = 1500


def point_network() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input([8, 8, 1]),
            keras.layers.Conv2D(16, 3, activation="relu"),
            keras.layers.Conv2D(16, 3, activation="relu"),
            keras.layers.MaxPooling2D(),
            keras.layers.Flatten(),
            keras.layers.Dense(KNOWN, "softmax"),
        ]
    )


def train(model: keras.Model, x: np.ndarray, y: np.ndarray, *callbacks: KLWarmup) -> keras.Model:
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, STEPS))
    model.compile(optimizer, "sparse_categorical_crossentropy", steps_per_execution=50)
    data = tf.data.Dataset.from_tensor_slices((x, y)).repeat().shuffle(len(x)).batch(64)
    model.fit(data, steps_per_epoch=STEPS, callbacks=list(callbacks), shuffle=False, verbose=0)
    return model


def score(model: keras.Model, x: np.ndarray, y: np.ndarray, unknown: np.ndarray) -> list[float]:
    p = predict(model, np.concatenate([x, unknown]), num_samples=100)
    is_unknown = np.arange(len(p.mean)) >= len(x)
    known = p.mean[~is_unknown]
    right, confidence = known.argmax(axis=1) == y, known.max(axis=1)
    ece = calibration_error(confidence, right)
    parts = p.aleatoric + p.epistemic, p.epistemic
    aurocs = [roc_auc_score(is_unknown, part.sum(axis=1)) for part in parts]
    return [right.mean(), log_loss(y, known), ece, *aurocs, p.mean[is_unknown].max(axis=1).mean()]


def main() -> None:
    warnings.simplefilter("ignore", SymmetryWarning)
    warnings.filterwarnings("ignore", ".* has no Bayesian layer")
    digits = load_digits()
    images, is_known = (digits.images[..., None] / 16).astype("float32"), digits.target < KNOWN
    results = collections.defaultdict(list)
    for seed in range(SEEDS):
        keras.utils.set_random_seed(seed)
        x, x_test, y, y_test = train_test_split(
            images[is_known], digits.target[is_known], test_size=0.3, random_state=seed
        )
        point = train(point_network(), x, y)
        models = {"Point weights": point}
        for name, source, options in [
            ("Bayesian, no masks", point_network(), {"scheme": "none"}),
            (
                "Bayesian, heavy masks, pruned",
                point_network(),
                {"scheme": "heavy", "fixed": "zero"},
            ),
            ("`make_bayesian` of the trained network, heavy masks", point, {"scheme": "heavy"}),
        ]:
            bayesian = MonteCarlo(make_bayesian(source, num_data=len(x), **options), 1)
            models[name] = train(bayesian, x, y, KLWarmup(STEPS // 2))
        for name, model in models.items():
            results[name].append(score(model, x_test, y_test, images[~is_known]))

    print(
        "| Network | Accuracy | NLL | ECE | AUROC, total | AUROC, epistemic | Confidence on 7–9 |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, runs in results.items():
        cells = map("{:.3f} ± {:.3f}".format, np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
