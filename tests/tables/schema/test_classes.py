import numpy as np
import pytest

from symbnn_apps._files.errors import InputError


def table(cells):
    return "x;y\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values", "indices"),
    [
        ([">50K", "<=50K", ">50K.", ">50K"], ["<=50K", ">50K"], [1, 0, 1, 1]),
        (["Yes", "no", "YES", "Yes", "?"], ["Yes", "no"], [0, 1, 0, 0]),
        (["10", "2", "2.0", "NA"], [2, 10], [1, 0, 0]),
        (["TRUE", "FALSE", "NA"], [False, True], [1, 0]),
        (["NA", "EU", "007"], ["007", "EU", "NA"], [2, 1, 0]),
    ],
)
def test_spellings_of_classes(prepared, cells, values, indices):
    data = prepared(table(cells), classes=True, missing="drop")
    assert data.schema.classes.values == values and data.y.ravel().tolist() == indices


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["a", "a"], "only one class, 'a'"),
        (["a", "b", ""], "line 4, column 'y': the empty cell is not a class"),
        (np.arange(300) % 30 / 7, "30 different values.*symbnn regress"),
        (range(100), "100 different values"),
    ],
)
def test_refusals(prepared, cells, cause):
    with pytest.raises(InputError, match=cause):
        prepared(table(cells), classes=True)
