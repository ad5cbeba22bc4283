"""The README's picture: its first example, run as it stands there, with and without `laplace`.

python benchmarks/plugin/picture.py
"""

import contextlib
import re
import tempfile
from pathlib import Path

import keras
import numpy as np
from matplotlib.figure import Figure

from tfp_symbnn import predict

ROOT = Path(__file__).parents[2]
GRID = np.linspace(-4, 4, 321)[:, None]


def main() -> None:
    readme, names = (ROOT / "README.md").read_text(encoding="utf-8"), {}
    keras.utils.set_random_seed(0)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec(re.findall(r"^```python\n(.*?)^```", readme, re.M | re.S)[0], names)

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    titles = {"model": "The Bayesian layers alone", "posterior": "posterior = laplace(model, x, y)"}
    for axes, (name, title) in zip(figure.subplots(1, 2, sharey=True), titles.items(), strict=True):
        p = predict(names[name], GRID)
        band = p.lower[:, 0], p.upper[:, 0]
        axes.fill_between(GRID[:, 0], *band, alpha=0.25, linewidth=0, label="95% interval")
        axes.plot(names["x"], names["y"], ".", color="0.4", markersize=2, label="training rows")
        axes.plot(GRID, p.mean, label="mean")
        axes.plot(GRID, np.sin(2 * GRID), "k--", linewidth=1, label="truth")
        axes.set(title=title, xlim=(-4, 4), ylim=(-4, 4), xlabel="x")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(ROOT / "docs" / "images" / "posteriors.png", dpi=110)


if __name__ == "__main__":
    main()
