import csv
import functools
import gzip
import io
import json
import sys
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps._files.csv_rows import split_rows
from symbnn_apps._files.json_values import json_values
from symbnn_apps._files.source import Source
from symbnn_apps.ner._sources.documents import read_documents
from symbnn_apps.ner._sources.reading import Reading

TEXTS = {"a": "Irene Maddock flew to Zürich.", "b": ' 😀 "No", said;\nPaul Renwick.', "c": ""}
ROWS = [{"id": id, "text": text} for id, text in TEXTS.items()]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def table(rows, header=("id", "text"), **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows([header, *rows])
    return out.getvalue()


def parquet(rows):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), out)
    return out.getvalue()


def read(content, name, encoding="utf-8", **fields):
    """Returns each record's id and text, and the faults."""
    data, faults = content if isinstance(content, bytes) else content.encode(), []
    reading = Reading("auto", None, encoding, **fields)
    documents = read_documents(Source(data, name, encoding), reading, faults.append)
    return [(d.keys["id"], d.text) for d in documents], [str(fault) for fault in faults]


def test_the_reported_records(inputs, records):
    found = records("tag", inputs / "id_and_text_records.jsonl")
    assert [(e["id"], e["start"], e["end"], e["text"], e["label"]) for e in found] == [
        ("Berlin-001", 0, 13, "Irene Maddock", "PER"),
        ("Berlin-001", 22, 28, "Zürich", "LOC"),
        ("Berlin-001", 32, 38, "Monday", "DATE"),
        ("Berlin-002", 17, 29, "Paul Renwick", "PER"),
        ("Berlin-002", 49, 54, "Spain", "LOC"),
    ]
    assert list(found[0])[-2:] == ["epistemic", "id"]


FILES = {
    "a.JSONL": "\ufeff" + LINES.replace("}\n", "}\r\n\r\n"),
    "lines": LINES.replace('"text"', '"Text"'),
    "a.json": json.dumps(ROWS),
    "indented.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "a.jsonl.GZ": gzip.compress(LINES[:30].encode()) + gzip.compress(LINES[30:].encode()),
    "a.CSV": "\ufeff" + table(TEXTS.items(), (" ID", "Text "), delimiter=";"),
    "titled.csv": "sep=|\nOur text\n\n" + table(TEXTS.items(), delimiter="|") + "|\n",
    "quoted.csv": "\ufeff" + table(TEXTS.items(), quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "report.csv": "Tickets, by Ann, 2024\nOpen,3\n" + table(TEXTS.items()),
    "wrapped.csv": '5" disks\n'
    + table([(*r, 1) for r in TEXTS.items()], ("id", "text", "Due\non")),
    "export.dat": table(TEXTS.items(), delimiter="\t"),
    "part-0": parquet(ROWS),
    "bytes.parquet.gz": gzip.compress(parquet([r | {"text": r["text"].encode()} for r in ROWS])),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_records(name):
    assert read(FILES[name], name) == ([*TEXTS.items()], [])


def test_other_fields_and_encodings():
    nested = [{"key": 7, "data": {"Body": "x"}}]
    for content in (json.dumps(nested), parquet(nested)):
        assert read(content, "a", text_field="data.body", id_field="key") == ([(7, "x")], [])
    assert read(table(TEXTS.items()).encode("utf-16"), "a.csv", "utf-16")[0] == [*TEXTS.items()]
    assert read('text\nYes, Ann\n"No, Bo"\n', "a.csv")[0] == [(1, "Yes, Ann"), (2, "No, Bo")]
    long = "word " * 300_000
    for name, content in (("a.csv", f"text\n{long}"), ("a.json", json.dumps([{"text": long}]))):
        assert read(content, name, json_as_text=True) == ([(1, long)], [])


def test_quotation_marks_in_tsv_that_quotes_nothing():
    texts = ['"Go" said Ann', '"Wait', 'for me"', "Bo"]
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert read(content, "a.tsv") == ([(str(n), text) for n, text in enumerate(texts)], [])


def test_ids_that_are_missing_or_repeated(capsys):
    ids = [{}, {"id": 1}, {"id": None}, {"id": 0}, {"id": 1}]
    found, _ = read("\n".join(json.dumps(own | {"text": "x"}) for own in ids), "a.jsonl")
    assert [id for id, _ in found] == ["line 1", 1, "line 3", 0, 1]
    assert "ids repeat, first at line 5" in capsys.readouterr().err


@pytest.mark.parametrize(
    "bad",
    [b'{"text": "cut', b'{"text":', b"[1]", b"7 Main St", b'{"text": null}', b'{"text": "\xe9"}'],
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bad_line_is_named_and_the_rest_are_read(bad, place):
    lines = [b'{"id": 1, "text": "a"}', b'{"id": 2, "text": "b"}']
    lines.insert(place, bad)
    found, (fault,) = read(b"\n".join(lines), "a.jsonl", json_as_text=True)
    assert found == [(1, "a"), (2, "b")]
    assert fault.startswith(f"a.jsonl: line {place + 1}")


@pytest.mark.parametrize("bad", [b"x,Ann, Bo", b"x", b'x,"Ann', b'x,"Ann" Bo', b"x,\xe9"])
def test_a_bad_row_is_named_and_the_rest_are_read(bad):
    found, (fault,) = read(b'id,text\n1,"a\nb"\n' + bad + b'\n2,c\n3,"d"\n', "a.csv")
    assert found == [("1", "a\nb"), ("2", "c"), ("3", "d")]
    assert fault.startswith("a.csv: line 4 ")


def test_damage_loses_only_what_it_hits():
    indented = json.dumps(ROWS, indent=1).replace('"b",', '"b"')
    found, (fault,) = read(indented, "a.json")
    assert ([id for id, _ in found], fault[:14]) == (["a", "c"], "a.json: line 8")
    assert "ends inside an array" in read(json.dumps(ROWS)[:-1], "a.json")[1][0]
    found, (fault,) = read(gzip.compress(LINES.encode() * 9)[:-8], "a.jsonl.gz")
    assert (found[:3], fault) == (
        [*TEXTS.items()],
        "a.jsonl.gz: the gzip file is cut short or damaged",
    )
    assert "cannot be read as Parquet" in read(parquet(ROWS)[:-9], "a.parquet")[1][0]


@settings(max_examples=60)
@given(
    st.lists(
        st.dictionaries(st.text('a"'), st.text('a"\\\n😀]},', max_size=400) | st.floats(0, 9))
    ),
    st.sampled_from([None, 1]),
    st.booleans(),
    st.integers(1, 300),
)
def test_json_is_read_alike_however_it_is_cut(rows, indent, is_array, size):
    text = "\r\n".join(json.dumps(row, indent=indent) for row in ([rows] if is_array else rows))
    values = list(json_values(text[at : at + size] for at in range(0, len(text), size)))
    assert [own.value for own in values[:-1]] == rows
    assert "".join(own.gap + own.written + own.fault for own in values) == text


@pytest.mark.parametrize(
    ("first", "each"),
    [(b"[", b'{"text": "%s"},'), (b"", b'{"text": "%s"}\n'), (b"id,text\n", b",%s\n")],
)
def test_memory_does_not_hold_the_file(first, each):
    def peak(count):
        pieces = iter([first or b"\n", *[each % (b"word " * 4_000)] * count])
        tracemalloc.start()
        documents = read_documents(Source(pieces, "a"), Reading("auto", None, "utf-8"), bool)
        assert sum(1 for _ in documents) == count
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(500) < 1.1 * peak(260)


def test_records_share_no_context_and_a_bad_one_fails_the_command(write, symbnn, tagger):
    texts = ["Maria Baker spoke.", None, "Baker left."]
    result = symbnn("ner", "tag", write(parquet([{"text": text} for text in texts]), "a.parquet"))
    assert result.code == 1
    assert 'row 2: has no string under "text"' in result.err
    found = [json.loads(line) for line in result.out.splitlines()]
    assert [e["id"] for e in found] == [1, 3]
    assert found[1]["confidence"] == pytest.approx(tagger.tag(texts[2])[0].confidence, abs=1e-5)


def test_only_bad_records_replace_no_output(write, refusal):
    out = write("old", "out")
    assert "line 1" in refusal("tag", write('{"text": 5}', "a.jsonl"), "--out", out, "--force")
    assert out.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "key,body\n1,Irene Maddock left.\n"), ("a.json", '{"body": "Irene Maddock left."}')],
)
def test_a_file_with_no_text_field_is_plain_text_with_a_note(write, symbnn, refusal, name, content):
    path = write(content, name)
    guessed, forced = (
        symbnn("ner", "tag", path),
        symbnn("ner", "tag", path, "--input-format", "text"),
    )
    assert (guessed.code, guessed.out, forced.err) == (0, forced.out, "")
    assert f'"start": {content.index("Irene")},' in guessed.out
    assert '"body"' in guessed.err
    assert '"body"' in refusal("tag", path, "--text-field", "note")
    assert "--id-field" in refusal("tag", path, "--text-field", "body", "--id-field", "number")


def test_standard_input(monkeypatch, records):
    for data, format in ((b"text\nIrene Maddock left.", "csv"), (parquet(ROWS), "auto")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8"))
        assert records("tag", "--input-format", format)[0]["text"] == "Irene Maddock"


def test_parquet_without_pyarrow(write, refusal, monkeypatch):
    path = write(parquet(ROWS), "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal("tag", path)


def test_dots_reach_into_lists(write, symbnn):
    export = json.dumps({"id": 9, "result": {"tickets": [*ROWS, {"id": "d"}]}})
    found, (fault,) = read(export, "a.json", text_field="result.tickets.text")
    assert 'line 1, item 4: has no string under "result.tickets.text"' in fault
    assert [text for _, text in found] == [*TEXTS.values()]
    assert '"result.tickets.text"' in symbnn("ner", "tag", write(export, "a.json")).err
    threads = [{"id": 1, "posts": ROWS}, {"id": 2, "posts": []}]
    for content in (json.dumps(threads), parquet(threads)):
        assert read(content, "a", text_field="posts.text") == ([*TEXTS.items()], [])


def test_html_in_texts_is_noted_once(capsys):
    read(table([(1, "AT&amp;T"), (2, "M&uuml;ller"), (3, "<p>Hi</p>")]), "a.csv")
    (said,) = capsys.readouterr().err.splitlines()
    assert "texts hold HTML, first at line 3" in said


def test_a_parquet_date_that_python_cannot_hold_is_reported():
    out = io.BytesIO()
    pq.write_table(pa.table({"text": ["Ann"], "id": pa.array([5_000_000], pa.date32())}), out)
    _, (fault,) = read(out.getvalue(), "a.parquet")
    assert "cannot be read as Parquet" in fault


def test_a_backslash_before_a_quotation_mark_is_named_as_the_cause(write, refusal):
    path = write('id,text\n1,"Ask \\"Paul Renwick\\", then"\n', "a.csv")
    assert 'line 2 has \\" in a cell' in refusal("tag", path)


@pytest.mark.parametrize("options", [["tag"], ["redact", "-", "--model", "fast", "--always"]])
def test_a_file_that_is_one_endless_line_is_refused(write, symbnn, options):
    path = write(gzip.compress(b"a" * 1_000_000) * 1_500, "a.csv.gz")
    result = symbnn("ner", *options, path)
    assert (result.code, result.out) == (1, "")
    assert "over the limit of 50,000,000" in result.err.splitlines()[-1]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.csv"])
def test_a_record_over_the_limit_is_refused(name, monkeypatch):
    for module in ("_files.json_values", "ner._sources.records"):
        monkeypatch.setattr(f"symbnn_apps.{module}.MAX_RECORD_CHARACTERS", 1_000)
    limited = functools.partial(split_rows, limit=1_000)
    monkeypatch.setattr("symbnn_apps.ner._sources.csv_header.split_rows", limited)
    rows = [{"id": "a", "text": "word\n" * 201}, {"id": "b", "text": "x"}]
    content = {
        "a.jsonl": "\n".join(map(json.dumps, rows)),
        "a.json": json.dumps(rows, indent=1),
        "a.parquet": parquet(rows),
        "a.csv": table(row.values() for row in rows),
    }
    found, faults = read(content[name], name)
    assert found == [("b", "x")] * (name != "a.csv")  # There, its end cannot be found.
    assert "is over the limit of" in faults[0]
