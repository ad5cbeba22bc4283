"""What masks do to the true posterior: NUTS chains from different starts, beside mean-field.

    python benchmarks/plugin/masks.py data/uci

It prints its tables and draws the figure in docs/library-benchmarks.md. Finished runs are kept in
results/masks.json under their settings, so the command can be stopped and started again.

Two candidates tell apart the neurons of any width, by fixing one weight of each at a value that no
other has in that place. The criterion, set before any run: a candidate ships if, on 8-50-1,
(a) its chains reach R̂ < 1.05 in the weights' magnitudes where the others' do not, or (b) its
mean-field fit has a better held-out log-likelihood than both no mask and heavy, by two standard
errors over five splits; and if its chains predict no worse than those without a mask, within 0.05.
"""

# ruff: noqa: E402
import argparse
import dataclasses
import json
import time
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import special, stats

from symbnn_apps._training.devices import start_tensorflow

start_tensorflow()

import tfp_symbnn as sb
from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.schedule import Schedule
from symbnn_apps._training.steps import train
from symbnn_apps.regression._experiments.paper import IndependentDraws
from symbnn_apps.regression._experiments.toy import toy_data
from symbnn_apps.regression._experiments.uci import load_table
from tfp_symbnn._posteriors.mcmc.diagnostics import r_hat_and_ess
from tfp_symbnn._symmetry.builder import MLP

HERE = Path(__file__).parent
RESULTS = HERE / "results" / "masks.json"
NUTS = {"chains": 4, "warmup": 250, "num_samples": 400, "max_tree_depth": 8}
STEPS, TRAINING_DRAWS, DRAWS = 10_000, 4, 1_000
LABELS = {
    "none": "No mask",
    "heavy": "Heavy",
    "light": "Light",
    "heavy_random": "Random places",
    "heavy_held": "Heavy, c = 1",
    "distinct_in": "Distinct, incoming",
    "distinct_out": "Distinct, outgoing",
}
CANDIDATES = ("distinct_in", "distinct_out")


@dataclasses.dataclass(frozen=True)
class Problem:
    """A tanh network with the prior N(0, 1), and the noise's standard deviation."""

    table: str
    sizes: tuple[int, ...]
    rows: int
    noise: float

    def data(self, folder: Path, seed: int) -> tuple[np.ndarray, ...]:
        """Returns the training inputs and targets, and the unseen ones. The toy has only inputs."""
        if self.table == "toy":
            return *toy_data(0), np.linspace(-2.5, 2.5, 101)[:, None], None
        values = np.random.default_rng(seed).permutation(load_table(folder, self.table))
        values = (values - values[: self.rows].mean(0)) / values[: self.rows].std(0)
        seen, unseen = values[: self.rows], values[self.rows :][:200]
        return seen[:, :-1], seen[:, -1:], unseen[:, :-1], unseen[:, -1:]


TOY = Problem("toy", (1, 8, 8, 1), 30, 0.2)
YACHT = Problem("yacht", (6, 6, 1), 100, 0.1)
WIDE = Problem("energy", (8, 50, 1), 100, 0.1)
MASKS = ("none", "heavy", "light", "heavy_random", "heavy_held")
SCHEMES = {TOY: MASKS, YACHT: MASKS, WIDE: ("none", "heavy", *CANDIDATES)}
REPEATED = ("none", "heavy", "heavy_held")  # These have a second seed on the toy problem.


def network(problem: Problem, scheme: str, seed: int) -> MLP:
    """Returns `mlp` with its defaults, ±c with a learned c, or a candidate built likewise."""
    options = {"num_data": problem.rows, "activation": "tanh", "seed": seed}
    if scheme == "heavy_held":  # Added on seeing that a learned c can fall to 0.
        return sb.mlp(problem.sizes, scheme="heavy", scale=1.0, learn_scale=False, **options)
    if scheme not in CANDIDATES:
        return sb.mlp(problem.sizes, scheme=scheme, **options)
    inputs, width, _ = problem.sizes
    neuron, first, last = np.arange(width), {}, {}
    if scheme == "distinct_in":
        mask = np.arange(inputs)[:, None] == neuron % inputs
        first = {"fixed_mask": mask, "fixed_value": mask * (1 + neuron // inputs)}
    else:
        last = {"fixed_mask": np.ones((width, 1)), "fixed_value": 2 * (1 + neuron[:, None]) / width}
    layers = [
        sb.BayesianDense(width, **options, **first),
        sb.BayesianDense(1, num_data=problem.rows, seed=seed + 1000, **last),
    ]
    return MLP(layers, inputs, width**-0.5)


def outputs(weights: list[tuple[np.ndarray, np.ndarray]], x: np.ndarray) -> np.ndarray:
    """Runs each draw of the kernels and biases, and returns (..., draws, rows)."""
    for depth, (kernel, bias) in enumerate(weights):
        x = (np.tanh(x) if depth else x) @ kernel + bias[..., None, :]
    return x[..., 0]


def log_likelihood(draws: np.ndarray, y: np.ndarray | None, noise: float) -> float | None:
    if y is None:
        return None
    each = stats.norm.logpdf(y[:, 0], draws, noise)
    return float(np.mean(special.logsumexp(each, axis=0) - np.log(len(draws))))


def measure(problem: Problem, scheme: str, seed: int, with_chains: bool, folder: Path) -> dict:
    """Fits mean-field, which sets c, and then samples the posterior that it approximates."""
    x, y, unseen_x, unseen_y = (
        None if array is None else array.astype("float32") for array in problem.data(folder, seed)
    )
    model, loss = network(problem, scheme, seed), sb.GaussianNLL(problem.noise)
    schedule = Schedule(STEPS, problem.rows, 1e-2, 1e-3, xla=True)
    kind = (problem, "mlp" if scheme in ("heavy", "light", "heavy_random") else scheme)
    trained = IndependentDraws(model, TRAINING_DRAWS)
    train(trained, loss, (x, y), schedule, seed=seed, monitor=Monitor(), kind=kind)
    rng, gaussians = np.random.default_rng(seed), [layer.posterior() for layer in model.layers]
    weights = [
        [rng.normal(mean, stddev, (DRAWS, *mean.shape)) for mean, stddev in (q[:2], q[2:])]
        for q in gaussians
    ]
    approximate = outputs(weights, unseen_x)
    found = {
        "c": next((float(w.numpy()) for w in model.weights if w.name == "scale"), None),
        "mean_field_log_likelihood": log_likelihood(approximate, unseen_y, problem.noise),
    }
    if not with_chains:
        return found

    started = time.process_time()
    chains = sb.mcmc(model, x, y, likelihood=loss, seed=seed, verbose=False, **NUTS)
    seconds, weights = time.process_time() - started, chains.weight_samples()
    flat = np.concatenate([w.reshape(*w.shape[:2], -1) for pair in weights for w in pair], -1)
    functions = outputs(weights, unseen_x)
    for name, draws in {"weights": flat, "magnitudes": np.abs(flat), "outputs": functions}.items():
        r_hats, sizes = r_hat_and_ess(draws)
        found[f"r_hat_{name}"] = [float(np.nanmedian(r_hats)), float(np.nanmax(r_hats))]
        found[f"ess_{name}"] = [float(np.nanmedian(sizes)), float(np.nanmin(sizes))]
    exact = functions.reshape(-1, len(unseen_x))
    gaps = np.hypot(approximate.mean(0) - exact.mean(0), approximate.std(0) - exact.std(0))
    return found | {
        "seconds": seconds,
        "divergences": chains.diagnostics.divergences,
        "cut_short": chains.diagnostics.cut_short,
        "distance": float(np.sqrt(np.mean(gaps**2))),
        "spread_ratio": float(np.mean(approximate.std(0)) / np.mean(exact.std(0))),
        "log_likelihood": log_likelihood(exact, unseen_y, problem.noise),
    }


def kept(problem: Problem, scheme: str, seed: int, with_chains: bool, folder: Path) -> dict:
    """Returns the saved run with these settings, and first makes it if there is none."""
    settings = dataclasses.asdict(problem) | {"sizes": list(problem.sizes), "scheme": scheme}
    settings |= {"seed": seed, "steps": STEPS, "draws": [TRAINING_DRAWS, DRAWS]}
    settings |= {"nuts": NUTS if with_chains else None}
    runs = json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else []
    for run in runs:
        if run["settings"] == settings:
            return run
    runs.append({"settings": settings} | measure(problem, scheme, seed, with_chains, folder))
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text("[\n" + ",\n".join(map(json.dumps, runs)) + "\n]\n", encoding="utf-8")
    return runs[-1]


def print_table(problem: Problem, runs: list[dict]) -> None:
    """Prints a Markdown row for each run. R̂ is the median and then the worst."""

    def number(value: float | None) -> str:
        return "" if value is None else f"{value:.2f}"

    print(f"\n{problem}")
    for run in runs:
        cells = [LABELS[run["settings"]["scheme"]], str(run["settings"]["seed"])]
        cells.append(number(run["c"] and abs(run["c"])))
        for space in ("weights", "magnitudes", "outputs"):
            cells.append(" / ".join(map(number, run[f"r_hat_{space}"])))
        cells += [f"{run['ess_outputs'][0] / run['seconds']:.1f}", str(run["divergences"])]
        cells += [number(run["distance"]), number(run["spread_ratio"])]
        if run["log_likelihood"] is not None:
            cells += [number(run["log_likelihood"]), number(run["mean_field_log_likelihood"])]
        print("|", " | ".join(cells), "|")


def draw_figure(runs: dict[Problem, list[dict]]) -> None:
    """Draws a row for each problem and a column for each measure, with a dot for each run."""
    measures = {
        "Worst R̂, weights": lambda run: run["r_hat_weights"][1],
        "Worst R̂, up to signs": lambda run: run["r_hat_magnitudes"][1],
        "Worst R̂, outputs": lambda run: run["r_hat_outputs"][1],
        "Effective samples\na CPU second": lambda run: run["ess_outputs"][0] / run["seconds"],
        "Mean-field's distance\nfrom the chains": lambda run: run["distance"],
    }
    figure = Figure(figsize=(11, 5.8), layout="constrained")
    rows = figure.subplots(len(runs), len(measures), sharex="col", sharey="row")
    for row, (problem, own) in zip(rows, runs.items(), strict=True):
        labels = [LABELS[run["settings"]["scheme"]] for run in own]
        colours = ["k" if run["settings"]["scheme"] == "none" else "C0" for run in own]
        for axes, (title, read) in zip(row, measures.items(), strict=True):
            axes.scatter([read(run) for run in own], labels, c=colours, alpha=0.8, clip_on=False)
            axes.grid(axis="y", color="0.9")
            axes.set(axisbelow=True, title=title if problem is TOY else "")
            if "R̂" in title:
                axes.axvspan(0.95, 1.05, color="C2", alpha=0.25, linewidth=0)
                axes.set_xlim(0.95, 3.1)
        row[0].set_ylim(len(set(labels)) - 0.5, -0.5)
        row[0].set_ylabel(f"{problem.table}, {'-'.join(map(str, problem.sizes))}", weight="bold")
    for axes in rows[-1, 3:]:
        axes.set_xlim(left=0)
    figure.savefig(HERE.parents[1] / "docs" / "images" / "masks.png", dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds yacht.txt and energy.txt")
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore", UserWarning)  # Symmetry and convergence are what is measured.
    runs = {
        problem: [
            kept(problem, scheme, seed, True, folder)
            for scheme in schemes
            for seed in range(2 if problem is TOY and scheme in REPEATED else 1)
        ]
        for problem, schemes in SCHEMES.items()
    }
    for problem, own in runs.items():
        print_table(problem, own)
    draw_figure(runs)

    print("\nMean-field on 8-50-1, five splits: log-likelihood, and its gain on no mask")
    for scheme in SCHEMES[WIDE]:
        scores, gains = [], []
        for seed in range(5):
            pair = (kept(WIDE, name, seed, seed == 0, folder) for name in (scheme, "none"))
            score, baseline = (run["mean_field_log_likelihood"] for run in pair)
            scores.append(score)
            gains.append(score - baseline)
        gain = f"{np.mean(gains):.2f} ± {stats.sem(gains):.2f}"
        print(f"| {LABELS[scheme]} | {np.mean(scores):.2f} | {gain} |")


if __name__ == "__main__":
    main()
