"""Fixtures for the tests of tables and of the models that read them."""

import numpy as np
import pandas as pd
import pytest

from symbnn_apps._tables.reading.cells import Cells
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.training_set import training_set


def table_of(cells, separator=";"):
    """Returns the text of a table with the cells in its column `x`, and row numbers in `y`."""
    rows = (f"{cell}{separator}{number}\n" for number, cell in enumerate(cells))
    return f"x{separator}y\n" + "".join(rows)


def _houses(rows, seed):
    """A price with noise of sd 5 and a heat loss with noise of sd 0.1, both nonlinear."""
    rng = np.random.default_rng(seed)
    area, district = rng.uniform(30, 200, rows).round(1), rng.integers(3, size=rows)
    days = rng.integers(700, size=rows)
    price = area + 40 * np.sin(area / 20) + 30 * district + days / 20 + 5 * rng.normal(size=rows)
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(rows)],
            "area": area,
            "district": np.array(["North", "South", "Süd"])[district],
            "sold": (pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
            "storeys": 2,
            "noise": rng.normal(size=rows).round(4),
            "price": price.round(2),
            "loss": (np.abs(area - 100) / 30 + 0.1 * rng.normal(size=rows)).round(3),
        }
    )


@pytest.fixture(scope="session")
def houses():
    """Makes a table of a number of rows from a seed."""
    return _houses


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or a data frame to a file, and gives its path."""

    def write(content, name="table.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def prepared(write):
    """Reads text as `regress train` does, with the target `y`."""

    def prepared(text, reading=None, **options):
        table = read_table(write(text), **reading or {})
        return training_set(table, table, ["y"], **options)

    return prepared


@pytest.fixture
def reread(prepared, write):
    """Learns a column from some cells, and gives the values that it reads from others."""

    def reread(training, cells, **reading):
        (column,) = prepared(table_of(training)).schema.columns
        return column.read(Cells(read_table(write(table_of(cells)), **reading), "x")).tolist()

    return reread


def linear_network(kernel, prior, outputs):
    """Returns a network that has only a linear path: this kernel, with its bias as the last row."""
    from symbnn_apps._tables.training.network import TrainedNetwork
    from tfp_symbnn import BayesianDense

    kernel = kernel.astype(np.float32)
    layer = BayesianDense(
        kernel.shape[1],
        num_data=1,
        prior=prior,
        kernel_initializer=lambda *_, **__: kernel[:-1],
        bias_initializer=lambda *_, **__: kernel[-1],
    )
    layer.build((None, len(kernel) - 1))
    shapes = {"first": (len(kernel), 1), "second": (2, 1), "output": (2, outputs)}
    weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    gate = np.ones(len(kernel) - 1, np.float32)
    return TrainedNetwork(layer, {"linear": (layer, gate)}, weights | {"linear": kernel}, {})


def _least_squares(data, y, loss, outputs, **run):
    from symbnn_apps._tables.training.fit_posterior import TrainedEnsemble

    schema, (dense, codes), locations = data.schema, data.inputs, data.schema.locations
    marks = (codes[..., None] == np.arange(schema.width - schema.dense_width)).any(axis=1)
    x = np.hstack([dense, marks, np.ones((len(y), 1))])
    wanted = 8 * (y == np.arange(locations)) if schema.classes else y[:, :locations]
    linear = np.linalg.solve(x.T @ x + 1e-3 * np.eye(x.shape[1]), x.T @ wanted)
    contrasts = np.zeros((dense.shape[1] + 1, 0), np.float32)
    return TrainedEnsemble([linear_network(linear, 0.01, outputs)], np.ones(1), contrasts), {}


@pytest.fixture
def linear_training(monkeypatch):
    """Fits the linear path alone, by least squares, for tests of what surrounds the network.

    Compiling a real run takes many seconds for each new shape of table.
    """
    module = "symbnn_apps._tables.training.train_ensemble"
    monkeypatch.setattr(f"{module}.train_ensemble", _least_squares)


@pytest.fixture
def refused(symbnn):
    """Runs `symbnn regress`, checks that it fails in one line, and gives that line."""

    def refused(*args):
        result = symbnn("regress", *args)
        assert (result.code != 0, result.out, result.err.count("\n")) == (True, "", 1)
        return result.err

    return refused
