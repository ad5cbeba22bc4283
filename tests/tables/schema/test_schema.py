import json

import numpy as np
import pytest
from table_fixtures import table_of

from symbnn_apps._files.errors import InputError
from symbnn_apps._tables.reading.reader import read_table
from symbnn_apps._tables.schema import columns
from symbnn_apps._tables.schema.encoding import align, encode
from symbnn_apps._tables.schema.schema import Schema


def test_another_column_does_not_turn_decimals_into_thousands(prepared):
    data = prepared('codes,a,y\n"1,4",0,1.100\n"2,5",1,2.101\n', drop=["codes"])
    assert data.y.ravel().tolist() == [1.1, 2.101]


def test_another_unit_is_not_read_as_the_first(prepared):
    with pytest.raises(InputError, match="line 5, column 'x': '400 g' is not a number in the unit"):
        prepared(table_of(["1 kg", "2 kg", "3 kg", "400 g"]))


def test_spellings_of_a_label_are_one_category_but_short_codes_keep_their_case(prepared):
    cells = ["Süd", "SU\u0308D", " süd. ", "Aa", "AA", "NA", "12", "12.0"]
    (column,) = prepared(table_of(2 * cells)).schema.columns
    expected = {"süd": 6, "Aa": 2, "AA": 2, "NA": 2, "12": 4}
    assert dict(zip(column.labels, column.counts, strict=True)) == expected


def test_useless_columns_are_left_out(prepared):
    schema = prepared(",a,b,c,d,e,y\n0,1,7,,u,5,1\n1,2,7,,u,6,2\n", drop=["E"]).schema
    assert [column.name for column in schema.columns] == ["a"]
    reasons = ["dropped", "row labels", "constant", "empty", "constant"]
    assert schema.left_out == dict(zip(["e", "unnamed 0", "b", "c", "d"], reasons, strict=True))


def test_identifiers_are_refused_unless_asked_for(prepared):
    text = table_of(f"customer {number}" for number in range(30))
    with pytest.raises(InputError, match=r"'x' has 30 different values.*--drop"):
        prepared(text)
    with pytest.raises(InputError, match="labels that hardly repeat"):
        prepared(text, categorical=["x"])
    twice = table_of(f"customer {number // 2}" for number in range(60))
    assert prepared(twice, categorical=["x"]).schema.width == 30


GAPS = "a,kind,y\n1,u,1\n,v,2\n3,,3\n5,u,\n8,v,5\n"


def test_missing_cells(prepared):
    with pytest.raises(InputError, match="line 5, column 'y': the empty cell"):
        prepared(GAPS)
    twice = GAPS + GAPS.partition("\n")[2]
    assert prepared(twice, missing="drop").y.ravel().tolist() == 2 * [1, 5]
    filled = prepared(twice, missing="fill")
    assert filled.y.ravel().tolist() == 2 * [1, 2, 3, 5]
    assert filled.inputs.dense[:, 1].tolist() == 2 * [0, 1, 0, 0]
    assert filled.inputs.dense[1, 0] == filled.inputs.dense[2, 0] == 0  # The median is 3.
    assert len(set(filled.inputs.codes.ravel())) == 3


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,y\n1,u\n2,v\n", {}, "line 2, column 'y': 'u' is not a number"),
        ("a,y\n1,3\n2,3\n", {}, "'y' is 3 in every row"),
        ("a,y\n1,3\n", {}, "at least 2"),
        ("a,y\n1,3\n1,4\n", {}, "no column that varies"),
        ("a,y\n1,3\ninf,4\n2,5\n", {}, "line 3, column 'a': 'inf'"),
        ("a,y\n1,3\n10³,4\n2,5\n", {}, "line 3, column 'a': '10³'"),
        ("a,y\n1%,3\n2%,4\n3%,5\n0.04,6\n", {}, "'0.04' lacks the %"),
        ("a,y\n1.5k,3\n2k,4\n3k,5\n950,6\n", {}, "'950' lacks the k"),
        ("a,y\n1 CR,3\n2 CR,4\n3 CR,5\n4,6\n", {}, "'4' lacks the CR"),
        ("a,y\n15-01-06,3\n16-02-07,4\n", {}, "--dates"),
        ("a;y\n1.1;1,100\n1.2;2,100\n", {}, "'1,100' has a decimal mark or"),
        ("a,y\n1,3\n2,4\n", {"drop": ["y"]}, "is a target"),
        ("area,y\n1,3\n2,4\n", {"drop": ["aera"]}, "no column 'aera'; it has 'area'"),
    ],
)
def test_refusals(prepared, text, options, cause):
    with pytest.raises(InputError, match=cause):
        prepared(text, **options)


def test_limits_on_categories_and_inputs(prepared):
    with pytest.raises(InputError, match="10,001 different values, and the limit is 10,000"):
        prepared(table_of(range(columns.MAX_CATEGORIES + 1)), categorical=["x"])
    text = "a,b,c,d,e,y\n" + "".join(f"{n},{n},{n},{n},{n},{n}\n" for n in [*range(1500)] * 2)
    with pytest.raises(InputError, match="5,005 inputs"):
        prepared(text, categorical=list("abcde"))


def test_an_outlier_does_not_flatten_its_column(prepared):
    dense = prepared(table_of([*range(99), 10**12], ",")).inputs.dense
    assert 0.7 < dense[:99].std() < 1.3
    assert dense[99, 0] < 100


@pytest.mark.parametrize(
    ("values", "least"), [(range(100), 0.5), ([1.5, 2, 2.5] * 9, 0.25), ([0.1, 0.7, 2.3], 0)]
)
def test_noise_cannot_collapse_onto_a_grid(prepared, values, least):
    text = "x,y\n" + "".join(f"{row},{value}\n" for row, value in enumerate(values))
    assert prepared(text).schema.targets[0].least_noise == pytest.approx(least, abs=1e-3)


def test_a_schema_survives_json(prepared, houses):
    table = houses(30, 0).rename(columns={"price": "y"})
    schema = prepared(table, drop=["id"]).schema
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_a_table_without_a_header_may_lack_its_target(prepared, write):
    data = prepared("y,a,b\n1,2,3\n4,6,5\n7,8,10\n")
    for text in ("0,2,3\n0,6,5\n0,8,10\n", "2,3\n6,5\n8,10\n"):
        table = align(data.schema, read_table(write(text)), print)
        inputs, _ = encode(data.schema, table, "refuse", "refuse", print)
        assert np.array_equal(inputs.dense, data.inputs.dense)
    with pytest.raises(InputError, match="4 columns and no header"):
        align(data.schema, read_table(write("1,2,3,4\n")), print)


def test_filled_cells_are_counted_and_a_column_of_them_is_refused(prepared, write):
    schema, notes = prepared("a,b,y\n1,2,3\n4,6,5\n").schema, []

    def fill(text):
        return encode(schema, read_table(write(text)), "fill", "refuse", notes.append)

    fill("a,b\n5,\n50 m2,\n7,3\n")
    fill("a,b\n5,\n")
    assert [note.partition("filled in: ")[2] for note in notes] == [
        "3 (1 in 'a', 2 in 'b')",
        "1 (1 in 'b')",
    ]
    for text in ("a,b\n50 m2,1\n190 m2,2\n", "a,b\n50 m2,1\n", "a,b\n,1\n,2\n"):
        with pytest.raises(InputError, match=r"line 2, column 'a'.* no usable cell"):
            fill(text)


def test_no_input_belongs_to_one_row_even_a_blank_or_after_a_split(prepared):
    data = prepared(table_of([*"uuuuvvvww", "", "x"]), missing="fill")
    kept, held = data.split(np.arange(8), np.arange(8, 11))
    assert np.bincount(data.inputs.codes[:, 0]).tolist() == [6, 3, 2]
    assert np.bincount(kept.inputs.codes[:, 0]).tolist() == [5, 3]
    assert held.inputs.codes[0, 0] == columns.UNKNOWN
