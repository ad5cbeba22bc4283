import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from symbnn_apps.ner._model.network.grid import ByteGrid, FineGrid, on_grid
from symbnn_apps.ner._onnx.graph import Graph, open_session, rounded_rows

GRIDS = [FineGrid(), ByteGrid(25, 128)]


def run(write, rows):
    graph = Graph()
    return graph.compiled(write(graph.input("x")))(x=rows)[0]


@pytest.fixture
def factors():
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32) for shape in ((99, 300), (300, 17), 17)]


@pytest.mark.parametrize("grid", GRIDS)
def test_a_product_is_close_and_does_not_depend_on_the_other_rows(grid, factors):
    rows, kernel, bias = factors

    def product(x):
        return grid.product(grid.rounded(x), on_grid(kernel), bias)

    together = run(product, rows)
    error = np.abs(together - rows @ kernel - bias).max()
    assert error < (0.01 if grid == FineGrid() else 0.03) * np.abs(together).max()
    for part in (slice(1), slice(7, 8), slice(3, 40)):
        np.testing.assert_array_equal(run(product, rows[part]), together[part])


def test_a_close_product_leaves_only_the_rounding_of_the_rows(factors):
    (rows, kernel, bias), grid = factors, GRIDS[1]
    product = run(lambda x: grid.close_product(grid.rounded(x), kernel, bias), rows)
    np.testing.assert_allclose(product, np.rint(rows * 25) / 25 @ kernel + bias, atol=0.02)


@pytest.mark.parametrize("grid", GRIDS)
def test_squares_are_multiplied_on_their_own_grid(grid, factors):
    rows, kernel, _ = factors

    def product(x):
        coarse, squares = grid.squares(grid.rounded(x))
        return coarse.product(squares, on_grid(np.abs(kernel)))

    np.testing.assert_allclose(run(product, rows), rows**2 @ np.abs(kernel), rtol=0.02)


def test_no_pair_of_products_overflows_sixteen_bits(factors):
    """Processors without VNNI add them in pairs, and saturate."""
    assert 2 * 255 * int(np.abs(rounded_rows(factors[1])[0]).max()) < 2**15


def test_onnx_itself_reads_a_graph_as_it_was_meant(factors):
    graph, rows = Graph(), factors[0]
    x = graph.input("x")
    y = (x.columns(2, 200).op("LeakyRelu", alpha=0.25) * 3.0).beside(x.op("Clip", None, 0.5))
    written = graph.model(y[graph.constant([5, -1])], properties={"é": "a" * 300})
    model = onnx.load_from_string(written)
    assert [(pair.key, pair.value) for pair in model.metadata_props] == [("é", "a" * 300)]
    expected = np.hstack([3 * np.maximum(rows, rows / 4)[:, 2:200], np.minimum(rows, 0.5)])
    for runner in (ReferenceEvaluator(model), open_session(written)):
        np.testing.assert_allclose(runner.run(None, {"x": rows})[0], expected[[5, -1]])
