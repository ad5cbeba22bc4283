"""One table, as CSV, Parquet, pandas, Polars or Arrow, gives the network the same inputs."""

import datetime
import decimal
import io
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.cells import all_numbers
from symbnn_apps._tables.reading.frames import array_table, to_pandas
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema.columns import label_indices
from symbnn_apps._tables.schema.encoding import encode
from symbnn_apps._tables.schema.training_set import training_set
from symbnn_apps.classification import BayesianClassifier
from symbnn_apps.regression import BayesianRegressor

ROWS = 60
CODES = ["id", "rate", "holiday"]


def typed_table():
    rng = np.random.default_rng(0)
    gaps, few = np.arange(ROWS) % 11 == 5, rng.integers(3, size=ROWS)
    start = np.datetime64("2024-03-01T00:00:00", "us")
    moments = start + rng.integers(10**7, size=ROWS).astype("timedelta64[s]")
    cents = [decimal.Decimal(int(n)).scaleb(-3) for n in rng.integers(1000, 9999, ROWS)]
    columns = {
        "size": pa.array(np.where(np.arange(ROWS) == 1, np.nan, rng.normal(size=ROWS)), mask=gaps),
        "single": pa.array(rng.normal(51.5, 0.01, ROWS).astype(np.float32), mask=gaps),
        "count": pa.array(rng.integers(100, size=ROWS).astype(np.int8), mask=gaps),
        "id": pa.array(2**62 + few, mask=gaps),
        "rate": pa.array(np.float32([0.1, 1.234, 2])[few]),
        "shop": pa.array(np.array(["North", "Süd", "east"])[few], mask=gaps).dictionary_encode(),
        "word": pa.array(np.array(["a", "NA", "x7"])[few].tolist(), pa.large_string()),
        "open": pa.array(few > 0, mask=gaps),
        "price": pa.array(cents, pa.decimal128(9, 3), mask=gaps),
        "day": pa.array(moments.astype("datetime64[D]"), mask=gaps),
        "holiday": pa.array(start.astype("datetime64[D]") + few),
        "seen": pa.array(moments, pa.timestamp("us", "America/New_York"), mask=gaps),
        "at": pa.array([datetime.time(int(h), 30) for h in rng.integers(24, size=ROWS)]),
        "took": pa.array(moments - start, mask=gaps),
        "nothing": pa.nulls(ROWS),
        "y": pa.array(rng.normal(size=ROWS)),
    }
    return pa.table(columns)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder, arrow = tmp_path_factory.mktemp("typed"), typed_table()
    frame = arrow.to_pandas(integer_object_nulls=True)
    frame.to_csv(folder / "t.csv", index=False)
    pq.write_table(arrow, folder / "t.parquet", row_group_size=7)
    pl.from_arrow(arrow).write_parquet(folder / "polars")
    (folder / "parts").mkdir()
    for name in ("_SUCCESS", ".part-0.parquet.crc"):
        (folder / "parts" / name).touch()
    for part in range(13):  # The last is empty.
        pq.write_table(arrow.slice(5 * part, 5), folder / "parts" / f"part-{part}.snappy.parquet")
    frames = {
        "pandas": frame,
        "pandas on Arrow": arrow.to_pandas(types_mapper=pd.ArrowDtype),
        "Polars": pl.from_arrow(arrow),
        "lazy": pl.scan_parquet(folder / "t.parquet"),
        "Arrow": arrow,
        "batch": arrow.to_batches()[0],
        "reader": arrow.to_reader(7),
    }
    tables = {name: array_table("X", to_pandas(own)) for name, own in frames.items()}
    return tables | {n: read_table(folder / n) for n in ("t.csv", "t.parquet", "polars", "parts")}


def test_any_source_trains_and_any_other_predicts_alike(sources):
    def learn(table):
        return training_set(table, table, ["y"], categorical=CODES, missing="fill")

    expected = learn(sources["t.csv"])
    assert expected.schema.left_out == {"nothing": "empty"} and (expected.inputs.codes >= 0).all()
    kinds = "".join(column.kind[0] for column in expected.schema.columns)
    assert kinds == "nnncccccndcddn"
    for name, table in sources.items():
        own = learn(table)
        np.testing.assert_array_equal(own.y, expected.y)
        encoded = [
            own.inputs,
            encode(own.schema, sources["t.csv"], "fill", "refuse", lambda _: None)[0],
            encode(expected.schema, table, "fill", "refuse", lambda _: None)[0],
        ]
        for inputs in encoded:
            np.testing.assert_array_equal(np.hstack(inputs), np.hstack(expected.inputs), name)


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_a_float32_is_the_number_that_it_prints_as(values):
    values = np.float32(values)
    found = array_table("X", values[:, None]).load(0)
    np.testing.assert_allclose(found, values.astype(str).astype(float), rtol=1e-15, atol=1e-44)


def test_labels_that_a_release_learned_from_typed_columns_are_still_known():
    known = label_indices(["0.10000000149011612", "2024-03-01t00:00:00.000000000", "1.2340"])
    assert [known[label] for label in ("0.1", "2024-03-01", "1.234")] == [0, 1, 2]


def test_typed_durations_meet_text(write, reread, prepared):
    took = pd.DataFrame({"x": pd.to_timedelta([30, 90, 150], "min"), "y": [1, 2, 4]})
    typed = read_table(write(took.to_parquet(), "t.parquet"))
    schema = training_set(typed, typed, ["y"]).schema
    expected = encode(schema, typed, "refuse", "refuse", print)[0].dense
    text = read_table(write("x,y\n1800,1\n1:30:00,2\n0 days 02:30:00,3\n"))
    np.testing.assert_array_equal(
        encode(schema, text, "refuse", "refuse", print)[0].dense, expected
    )
    with pytest.raises(InputError, match="hours or minutes"):
        encode(schema, read_table(write("x,y\n1:30,1\n2:30,2\n")), "refuse", "refuse", print)
    clock = prepared("x,y\n00:30:00,1\n01:30:00,2\n02:30:00,4\n")
    found = encode(clock.schema, typed, "refuse", "refuse", print)[0]
    np.testing.assert_allclose(found.dense, clock.inputs.dense, atol=1e-6)


@pytest.mark.parametrize(
    "index",
    [pd.Index([7, 3, 9, 1]), pd.Index([7, 3, 9, 1], name="id"), pd.RangeIndex(4, name="id")],
)
def test_a_stored_index_is_no_input(index, write):
    frame = pd.DataFrame({"x": [1.5, 2, 3, 4], "y": [1, 2, 4, 3]}, index)
    saved = write(frame.to_parquet(), "t.parquet")
    tables = [read_table(saved), array_table("X", to_pandas(pq.read_table(saved)))]
    assert tables[0].column(index.name or "__index_level_0__").tolist() == index.tolist()
    if not index.name:
        tables.append(array_table("X", to_pandas(pl.read_parquet(saved))))
    for table in tables:
        assert [c.name for c in training_set(table, table, ["y"]).schema.columns] == ["x"]


@pytest.mark.parametrize(
    ("cells", "holds"),
    [([[1], [2, 3], None], "lists"), ([{"a": 1}] * 3, "records"), ([b"a", b"\xff", b"a"], "bytes")],
)
def test_nested_and_binary_columns_are_refused_only_if_used(cells, holds, tmp_path):
    arrow = pa.table({"odd": cells, "x": [1, 2, 3], "y": [1.0, 3, 2]})
    pq.write_table(arrow, tmp_path / "t.parquet")
    frames = [arrow, pl.from_arrow(arrow)]
    tables = [array_table("X", to_pandas(frame)) for frame in frames]
    for table in (read_table(tmp_path / "t.parquet"), *tables):
        with pytest.raises(InputError, match=f"column 'odd' holds .*{holds}.* --drop"):
            training_set(table, table, ["y"])
        assert training_set(table, table, ["y"], drop=["odd"]).schema.width == 1


def test_python_lists_in_a_pandas_column_are_read_as_their_text():
    table = array_table("X", pd.DataFrame({"tags": [["a"], ["a", "b"]]}))
    assert table.column("tags").tolist() == ["['a']", "['a', 'b']"]


def test_pandas_own_types_come_back_from_parquet(write):
    months, rates = pd.period_range("2020-01", periods=2, freq="M"), np.float32([0.1, 2])
    frame = pd.DataFrame({"month": months, "rate": pd.Categorical(rates)})
    for table in (read_table(write(frame.to_parquet(), "t.parquet")), array_table("X", frame)):
        assert table.column("month").tolist() == ["2020-01", "2020-02"]
        assert (table.column("rate").tolist(), table.categorical) == ([0.1, 2], ["rate"])


def test_the_decimal_option_is_for_text_and_not_for_a_decimal_type(tmp_path):
    arrow = pa.table({"typed": [decimal.Decimal("12.50")], "text": ["1.250"]})
    pq.write_table(arrow, tmp_path / "t.parquet.gz", compression="gzip")
    assert all_numbers(read_table(tmp_path / "t.parquet.gz", decimal=",")).tolist() == [
        [12.5, 1250]
    ]


def test_a_partitioned_folder_has_its_folders_as_columns(tmp_path):
    late = datetime.datetime(9999, 12, 31)
    parts = {
        "year=2023/shop=A%2FB": {"x": pa.array([1, 2], pa.int32()), "until": [late, late]},
        "year=2024/shop=__HIVE_DEFAULT_PARTITION__": {"x": [2**40]},
    }
    for name, columns in parts.items():
        (tmp_path / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / name / "part-0.parquet", flavor="spark")
    table = read_table(tmp_path)
    assert {name: table.column(name).tolist() for name in table.names} == {
        "x": [1, 2, 2**40],
        "until": [late, late, None],
        "year": [2023, 2023, 2024],
        "shop": ["A/B", "A/B", ""],
    }


def test_bad_parquet_names_its_cause(write, tmp_path, monkeypatch):
    def cause(path):
        with pytest.raises(InputError) as error:
            table = read_table(path)
            training_set(table, table, ["y"])
        return str(error.value)

    whole = pd.DataFrame({"x": [1, 2, None], "y": [1, 2, 3]}).to_parquet()
    assert "row 2, column 'x'" in cause(write(whole, "t.parquet"))
    assert "cut short" in cause(write(whole[:-20], "cut"))
    assert "damaged" in cause(write(whole[:6] + bytes(40) + whole[46:], "t.parquet"))
    assert "cannot be read as Parquet" in cause(write("x,y\n1,2\n", "t.parquet"))
    assert "no rows" in cause(write(pd.DataFrame({"y": []}).to_parquet(), "t.parquet"))
    long = pd.DataFrame({"x": ["a" * 1_000_001, "b"], "y": [1, 2]}).to_parquet()
    assert "'x' has a cell of over 1,000,000" in cause(write(long, "t.parquet"))
    (tmp_path / "parts").mkdir()
    assert "no Parquet file" in cause(tmp_path / "parts")
    write(whole, "parts/a.parquet")
    write(pd.DataFrame({"x": ["a"], "y": [1]}).to_parquet(), "parts/b.parquet")
    assert "differ in their columns" in cause(tmp_path / "parts")
    write("x,y\n1,2\n", "parts/b.parquet")
    assert "b.parquet: cannot be read as Parquet" in cause(tmp_path / "parts")
    (tmp_path / "parts" / "_delta_log").mkdir()
    assert "Delta" in cause(tmp_path / "parts")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in cause(write(whole, "t.parquet"))


@pytest.mark.usefixtures("linear_training")
@pytest.mark.parametrize("estimator", [BayesianRegressor, BayesianClassifier])
def test_estimators_take_each_library(estimator, houses):
    frame = houses(18, 0)
    X, y = frame[["area", "district", "sold"]], (frame.price // 80).astype(int).rename("y")
    expected = estimator().fit(X, y).predict_frame(X)
    arrow, values = pa.Table.from_pandas(X), y.tolist()
    for features, target in (
        (lambda: arrow, pa.chunked_array([values[:5], values[5:]])),
        (lambda: arrow.to_batches()[0], pa.array(values)),
        (lambda: arrow.to_reader(), pl.Series("y", values)),
        (lambda: pl.from_arrow(arrow).lazy(), pl.Series(values)),
    ):
        fitted = estimator().fit(features(), target)
        pd.testing.assert_frame_equal(fitted.predict_frame(features()), expected)
        assert fitted.score(features(), target) == fitted.score(X, y)


@pytest.mark.usefixtures("linear_training")
@pytest.mark.parametrize("application", ["regress", "classify"])
def test_commands_read_and_write_parquet(application, symbnn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("symbnn_apps._cli.table_predictions.BLOCK_ROWS", 8)
    arrow = typed_table().slice(0, 19)
    arrow = arrow.set_column(15, "y", pa.array(np.arange(19) % 3 * 2))
    arrow = arrow.append_column("tags", pa.array([["=1+1"]] * 19))
    arrow = arrow.append_column("key", pa.array([uuid.UUID(int=5).bytes] * 19, pa.binary(16)))
    pq.write_table(arrow, "t.parquet")
    copied = [name for name in arrow.column_names if name not in ("size", "y")]
    training = ["t.parquet", "--target", "y", "--drop", *copied, "--missing", "drop", "--out", "m"]
    assert symbnn(application, "train", *training).code == 0
    assert '"rows": 16' in symbnn(application, "evaluate", "m", "t.parquet", "--json").out

    assert symbnn(application, "predict", "m", "t.parquet", "--out", "out.parquet").code == 0
    found = pq.read_table("out.parquet")
    stored = pq.read_table("t.parquet", columns=copied)
    assert found.select(copied).schema.types == stored.schema.types
    assert found.select(copied).to_pylist() == stored.to_pylist()
    assert pq.ParquetFile("out.parquet").num_row_groups == 3
    first, *numbers, _ = found.column_names[len(copied) :]
    assert found[first].type == (pa.int64() if application == "classify" else pa.float64())
    assert found[first].null_count == found[numbers[0]].null_count == 3

    text = symbnn(application, "predict", "m", "t.parquet").out
    printed = pd.read_csv(io.StringIO(text), dtype=dict.fromkeys(copied, str))
    assert list(printed) == found.column_names
    np.testing.assert_allclose(printed[numbers], found.select(numbers).to_pandas(), rtol=1e-10)
    row, cells = arrow.to_pylist()[0], printed.iloc[0]
    assert (int(cells.id), decimal.Decimal(cells.price)) == (row["id"], row["price"])
    assert (cells.day, pd.Timestamp(cells.seen)) == (str(row["day"]), row["seen"])
    assert (cells.tags, cells.key) == ('["=1+1"]', uuid.UUID(int=5).hex)

    pq.write_table(arrow, "late.parquet", row_group_size=16)
    with open("late.parquet", "r+b") as file:
        file.seek(pq.read_metadata("late.parquet").row_group(1).column(3).data_page_offset)
        file.write(bytes(20))
    with monkeypatch.context() as patch:
        patch.setattr("symbnn_apps._tables.reading.parquet.BLOCK_ROWS", 8)
        damaged = symbnn(application, "predict", "m", "late.parquet")
    assert (damaged.code, damaged.out) == (1, "") and "damaged" in damaged.err

    (tmp_path / "t.csv").write_text("id,size\n007,0.5\n=1,0.1\n", encoding="utf-8")
    assert symbnn(application, "predict", "m", "t.csv", "--out", "text.parquet").code == 0
    assert pq.read_table("text.parquet")["id"].to_pylist() == ["007", "=1"]
    assert symbnn(application, "predict", "m", "t.csv", "--out", "text.parquet.gzip").code == 0
    assert pq.read_table("text.parquet.gzip") == pq.read_table("text.parquet")
    assert "plain CSV" in symbnn(application, "predict", "m", "t.csv", "--out", "t.xlsx").err
    (tmp_path / "old.csv").write_text("size,unfamiliar\n0.5,no\n", encoding="utf-8")
    again = symbnn(application, "predict", "m", "old.csv", "--keep", "unfamiliar")
    assert "'unfamiliar' is not copied" in again.err
    inside = symbnn(application, "predict", "m", ".", "--out", "more.parquet")
    assert inside.code == 1 and "part of the input" in inside.err
