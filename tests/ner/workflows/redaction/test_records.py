import csv
import datetime
import decimal
import gzip
import io
import json
import re

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ROW = {"id": "a1", "text": "Ask Paul Renwick.", "author": "Okonkwo", "state": "Open"}
CLEAN = ROW | {"text": "Ask [PER].", "author": "[PER]"}


def parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.jsonl", lambda row: f"\ufeff{json.dumps(row)}\r\n\r\n{json.dumps(row)}"),
        ("a.json", lambda row: json.dumps([row, {}, row], indent=1)),
        ("a.csv", lambda row: f"\ufeff{';'.join(row)}\r\n{';'.join(row.values())}"),
    ],
)
def test_every_field_is_redacted_unless_an_option_says(redact, capsys, name, form):
    assert redact(form(ROW), name) == form(CLEAN)
    kept = form(CLEAN | {"author": "Okonkwo"})
    assert redact(form(ROW), name, "--text-field", "Text") == kept
    assert 'leaves all but "Text" as it is' in capsys.readouterr().err
    assert redact(form(ROW), name, "--id-field", "author") == kept


def test_a_field_that_is_not_there_is_refused(write, refusal):
    line = refusal(
        "redact", write(json.dumps(ROW), "a.json"), "--text-field", "x", "--model", "fast"
    )
    assert 'has no field "x"; --text-field takes one of "id", "text"' in line


@settings(max_examples=25)
@given(
    st.lists(st.tuples(*[st.text('",;\t \r\n😀', max_size=4)] * 2), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_is_what_its_writer_makes_of_the_redacted_cells(redact, edges, separator, quoting):
    def table(name):
        out = io.StringIO()
        rows = [(f"{a} We met {name} today. {b}", b, 1) for a, b in edges]
        csv.writer(out, delimiter=separator, quoting=quoting).writerows([("text", "b", "c"), *rows])
        return out.getvalue()

    options = ("--labels", "PER", "--threshold", 0.9)
    assert redact(table("John Smith"), "a.csv", *options) == table("[PER]")


@settings(max_examples=40)
@given(st.lists(st.text('",\\:é\n😀', max_size=4), min_size=2, max_size=2), st.booleans())
def test_json_is_what_its_writer_makes_of_the_redacted_strings(redact, edges, is_ascii):
    def record(address):
        return json.dumps({'k":': [f" {address} ".join(edges)]}, ensure_ascii=is_ascii)

    assert redact(record("sø@post.example"), "a.json", "--labels", "EMAIL") == record("[EMAIL]")


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.jsonl.gz", ['{"text": "Ask %s."}', '{"text": "Ann Lee', '{"text": null}']),
        ("a.csv.gz", ["id,text\n1,Ask %s.", "2,Ann, Lee", "3,"]),
    ],
)
def test_a_bad_record_is_left_out_of_a_gzip_file(write, symbnn, tmp_path, name, lines):
    path = write(gzip.compress(("\n".join(lines) % "Paul Renwick").encode()), name)
    expected = ("\n".join(lines[::2]) % "[PER]").encode()
    for out, unzip in ((f"clean-{name}", gzip.decompress), (name[:-3], bytes)):
        result = symbnn("ner", "redact", path, "--out", tmp_path / out, "--model", "fast")
        assert result.code == 1
        assert len(re.findall(r"line [23] .*left out", result.err)) == 1
        assert unzip((tmp_path / out).read_bytes()) == expected


def test_a_broken_array_is_refused(write, refusal):
    broken = write('[{"a": "John Smith"},\n{"b', "a.json")
    assert "line 2 is not valid JSON" in refusal("redact", broken, "--model", "fast")


FORMS = {
    "a.csv": lambda rows: "".join(",".join(row) + "\n" for row in rows),
    "a.tsv": lambda rows: "A title\n\n" + "".join("\t".join(row) + "\r\n" for row in rows),
    "a.md": lambda rows: "See:\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows) + "Done.",
    "a.html": lambda rows: "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows),
    "a.json": lambda rows: json.dumps([dict(zip(rows[0], r, strict=True)) for r in rows[1:]]),
    "split.json": lambda rows: json.dumps({"columns": rows[0], "data": rows[1:]}),
    "pairs.json": lambda rows: json.dumps([{"name": rows[0][0], "value": r[0]} for r in rows[1:]]),
    "a.eml": lambda rows: "Content-Type: application/vnd.ms-excel\n\n" + FORMS["a.csv"](rows),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("key", ["name", "fname", "name.first", "First Name*", "NEXT_OF_KIN"])
def test_a_column_is_judged_whole_in_any_format(redact, name, key):
    def table(*names):
        rows = [(own, "31", "Open") for own in (*names, "n/a")]
        return FORMS[name]([(key, "2023", "status"), *rows])

    assert redact(table("Blessing", "Long", "will"), name) == table(*["[PER]"] * 3)


@pytest.mark.parametrize(
    "marked",
    [
        "name,price\nDesk lamp,12\nPaper clips,3\nOffice chair,80\nBlue pen,1\n",
        "x7,n\n{PER John Smith},1\n{PER Mary Jones},2\n{PER Paul Renwick},3\n{PER Short},4\n",
        "{PER Paul Renwick},1\n{PER Mary Jones},2\n",
        "Date,{PER Paul Renwick},Total\n3 May,4,5\n",
        "Name,{PER Long}\nPhone,{PHONE 5550143}\nStatus,Open\n",
        "customer_id,revenue,zip,phone\n{ID 17},48213977,{ADDRESS 2663},{PHONE 2025550143.0}\n",
        "first_name,surname,dept\n{PER Nan},{PER Null},x\nTotal,,y\n",
        'diagnosis,drug,balance\nCrohn\'s,Allegra,"12.345.678,90"\n'
        "Parkinson's,Lipitor,1 234 567\n",
        "id,product,phone\n1,Lipitor,iPhone 12\n",
    ],
)
def test_cells_and_headings_decide_together(redact, marked):
    given, clean = (re.sub(r"\{(\w+) (.*?)\}", own, marked) for own in (r"\2", r"[\1]"))
    assert redact(given, "a.csv") == clean


@pytest.mark.parametrize("note", ['"one\ntwo"', '"a ""b"", c"', '"a, b" ', '"', '"5 inch'])
def test_quotation_marks_do_not_end_a_pasted_table(redact, note):
    table = f"See:\nid,surname,note\n1,%s,{note}\n2,%s,{note}\n3,%s,x\n"
    assert redact(table % ("Long", "will", "rich"), "a.txt") == table % (("[PER]",) * 3)


def test_a_dump_of_sql_has_columns(redact):
    dump = (
        "INSERT INTO c (id, `last_name`, zip) VALUES (1, '%s', '%s'),\n(2, '%s', NULL);\n"
        "COPY public.c (id, surname) FROM stdin;\n3\t%s\n\\.\n"
    )
    clean = dump % ("[PER]", "[ADDRESS]", "[PER]", "[PER]")
    assert redact(dump % ("Long", "90210", "O''Day", "Short"), "a.sql") == clean


def test_keys_that_are_names_stay_apart(redact):
    clean = json.loads(redact('{"John Smith": 1, "Mary Jones": 2, "total": 3}', "a.json"))
    assert clean == {"[PER]": 1, "[PER]-2": 2, "total": 3}


def test_the_chosen_field_is_redacted_with_all_that_it_holds(redact):
    row = '{"text": ["Ask ", {"bold": "%s"}], "by": "Tom Baker"}'
    assert redact(row % "Paul Renwick", "a.jsonl", "--text-field", "text") == row % "[PER]"


def test_parquet_keeps_its_schema_and_other_values(redact, capsys):
    def table(name, number, day, scan, metadata=None):
        columns = {
            "text": pa.array([f"Ask {name}.", None, ""], pa.large_string()),
            "author": pa.array([name, None, name]).dictionary_encode(),
            "notes": [[{"by": name, "n": 1}], [], None],
            "map": pa.array([[(name, name)], [], None], pa.map_(pa.string(), pa.string())),
            "phone": pa.array([number] * 3, pa.int64()),
            "day": pa.array([day] * 3, pa.date32()),
            "seen": [datetime.datetime(2024, 1, 2, hour) for hour in range(3)],
            "cost": [decimal.Decimal("1.10")] * 3,
            "scan": [scan, name.encode(), None],
        }
        return parquet(pa.table(columns, metadata=metadata), compression="zstd")

    given = table("John Smith", 2025550143, datetime.date(2024, 1, 2), b"\0J", {"by": "John Smith"})
    found, expected = (
        pq.ParquetFile(io.BytesIO(data))
        for data in (redact(given, "a"), table("[PER]", None, None, None))
    )
    assert found.read().equals(expected.read(), check_metadata=True)
    assert found.metadata.row_group(0).column(0).compression == "ZSTD"
    assert "binary values that are no text are left out" in capsys.readouterr().err


def test_parquet_of_polars_and_of_pandas(redact):
    enum, frame = io.BytesIO(), pd.DataFrame({"by": ["John Smith"]}, pd.Index([7], name="row"))
    series = pl.Series(["John Smith"], dtype=pl.Enum(["John Smith", "Mary Jones"]))
    pl.DataFrame({"by": series}).write_parquet(enum, compression="uncompressed")
    clean = redact(enum.getvalue(), "a")
    assert not re.search(b"John|Mary", clean + pq.read_schema(io.BytesIO(clean)).serialize())
    assert pl.read_parquet(clean)["by"].to_list() == ["[PER]"]
    frame.attrs["owner"] = "John Smith"
    clean = pd.read_parquet(io.BytesIO(redact(frame.to_parquet(), "a")))
    assert (clean.to_dict(), clean.index.name, clean.attrs) == ({"by": {7: "[PER]"}}, "row", {})


def test_int96_keeps_nanoseconds_and_far_years(redact):
    columns = {
        "at": pa.array([1_700_000_000_123_456_789], pa.timestamp("ns")),
        "until": pa.array([datetime.datetime(9999, 12, 31, 23, 59)]),
    }
    given = parquet(pa.table(columns), use_deprecated_int96_timestamps=True, store_schema=False)
    clean = redact(given, "a.parquet")
    for unit, name in (("ns", "at"), ("us", "until")):
        file = pq.ParquetFile(io.BytesIO(clean), coerce_int96_timestamp_unit=unit)
        assert {leaf.physical_type for leaf in file.schema} == {"INT96"}
        assert file.read()[name].combine_chunks() == columns[name]


def test_a_value_that_may_not_be_null_becomes_zero(redact):
    phone, scan = pa.field("phone", pa.int64(), False), pa.field("scan", pa.binary(4), False)
    calls = pa.map_(pa.int64(), pa.string())
    schema = pa.schema([phone, scan, ("inner", pa.struct([phone])), ("calls", calls)])

    def table(number, data):
        return pa.table([[number], [data], [{"phone": number}], [[(number, "a")]]], schema=schema)

    clean = redact(parquet(table(2025550143, b"\xffabc")), "a")
    assert pq.read_table(io.BytesIO(clean)).equals(table(0, bytes(4)))
