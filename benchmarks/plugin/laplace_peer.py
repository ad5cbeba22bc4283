"""`laplace` beside laplace-torch, on one small trained network.

    python benchmarks/plugin/laplace_peer.py OTHER/bin/python   # with laplace-torch, on torch<2.10

Theirs finds the prior by the evidence. Under it, both give the linearised variance at new rows.
"""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SIZES, NOISE, ROWS, DRAWS = [4, 20, 20, 2], 0.1, 400, 40_000
FORMS = {
    "full": ("all", "full"),
    "draws": ("all", "full"),
    "last_layer": ("last_layer", "full"),
}


def theirs(path: str) -> None:
    """Runs in the other environment, and prints each form's prior sd, variances and CPU time."""
    import torch
    from laplace import Laplace

    saved = {name: torch.tensor(array).double() for name, array in np.load(path).items()}
    layers = [torch.nn.Linear(*pair).double() for pair in itertools.pairwise(SIZES)]
    for depth, layer in enumerate(layers):
        layer.weight.data = saved[f"arr_{2 * depth}"].T.contiguous()
        layer.bias.data = saved[f"arr_{2 * depth + 1}"]
    model = torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Tanh(), layers[2])
    data = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(saved["x"], saved["y"]), ROWS)
    results = {}
    for form, (subset, structure) in FORMS.items():
        start = time.process_time()
        posterior = Laplace(model, "regression", subset, structure, sigma_noise=NOISE)
        posterior.fit(data)
        posterior.optimize_prior_precision(pred_type="glm", method="marglik", n_steps=200)
        seconds = time.process_time() - start
        variances = posterior(saved["new"], pred_type="glm")[1].diagonal(dim1=1, dim2=2)
        results[form] = [float(posterior.prior_precision) ** -0.5, variances.tolist(), seconds]
    print(json.dumps(results))


def main(python: str) -> None:
    import keras

    from tfp_symbnn import GaussianNLL, laplace, predict

    keras.utils.set_random_seed(0)
    x, new = np.random.normal(size=(ROWS, SIZES[0])), np.random.normal(0, 2, (50, SIZES[0]))
    y = np.random.normal(np.sin(x[:, :2]) * x[:, 2:], NOISE)
    hidden = [keras.layers.Dense(width, "tanh") for width in SIZES[1:-1]]
    model = keras.Sequential([keras.Input(SIZES[:1]), *hidden, keras.layers.Dense(SIZES[-1])])
    model.compile(keras.optimizers.Adam(0.01), "mse", steps_per_execution=100)
    model.fit(np.tile(x, (250, 1)), np.tile(y, (250, 1)), batch_size=100, verbose=0)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "run.npz"), *model.get_weights(), x=x, y=y, new=new)
        peer = json.loads(subprocess.check_output([python, __file__, "--theirs", path]))

    print("| Form | Prior sd | Variance, ours ÷ theirs | CPU s, ours | Theirs |")
    print("|---|--:|--:|--:|--:|")
    for form, (stddev, variances, their_seconds) in peer.items():
        start = time.process_time()
        posterior = laplace(
            model, x, y, likelihood=GaussianNLL(NOISE), prior=stddev, form=form, verbose=False
        )
        seconds = time.process_time() - start
        ratios = predict(posterior, new, num_samples=DRAWS).epistemic / variances
        cells = f"{stddev:.4f} | {ratios.min():.2f} to {ratios.max():.2f}"
        print(f"| {form} | {cells} | {seconds:.2f} | {their_seconds:.2f} |")


if __name__ == "__main__":
    theirs(sys.argv[2]) if sys.argv[1] == "--theirs" else main(sys.argv[1])
