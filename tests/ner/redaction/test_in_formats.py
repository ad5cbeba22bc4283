import csv
import datetime
import decimal
import email
import email.policy
import gzip
import io
import json
import mailbox
import re

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps.ner._settings import Redaction

ROW = {"id": "Berlin", "text": "Ask Paul Renwick.", "author": "Okonkwo", "state": "Open"}
CLEAN = ROW | {"text": "Ask [PER].", "author": "[PER]"}


@pytest.fixture
def redact(redacted):
    def run(content, name, **choices):
        given = content if isinstance(content, bytes) else content.encode()
        data = redacted(given, name, Redaction(**choices))
        return data if isinstance(content, bytes) else data.decode()

    return run


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.jsonl", lambda row: f"\ufeff{json.dumps(row)}\r\n\r\n{json.dumps(row)}"),
        ("a.json", lambda row: json.dumps([row, {}, row], indent=1)),
        (
            "a.csv",
            lambda row: (
                f'\ufeff"{";".join(row)}\r\n'.replace("d;", 'd";', 1) + ";".join(row.values())
            ),
        ),
    ],
)
def test_other_fields_are_redacted_or_named(redact, capsys, name, form):
    assert redact(form(ROW), name) == form(CLEAN)
    changed, left = capsys.readouterr().err.splitlines()
    assert 'replaced in "author" too' in changed
    assert '"id"' in left.partition("may remain in")[2]
    assert redact(form(ROW), name, text_field="text") == form(CLEAN | {"author": "Okonkwo"})
    assert '"author"' in capsys.readouterr().err.partition("may remain in")[2]
    assert "Berlin" not in redact(form(ROW), name, id_field="")


@settings(max_examples=25)
@given(
    st.lists(st.tuples(*[st.text('",;\t \r\n😀', max_size=4)] * 2), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_is_what_its_writer_makes_of_the_redacted_cells(redacted, edges, separator, quoting):
    def table(name):
        out = io.StringIO()
        rows = [(f"{a} We met {name} today. {b}", b, 1) for a, b in edges]
        csv.writer(out, delimiter=separator, quoting=quoting).writerows([("text", "b", "c"), *rows])
        return out.getvalue().encode()

    assert redacted(table("John Smith"), "a.csv", Redaction(["PER"], 0.9)) == table("[PER]")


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
        result = symbnn("ner", "redact", path, "--out", tmp_path / out)
        assert result.code == 1
        assert re.search(r"line [23] .*left out", result.err)
        assert unzip((tmp_path / out).read_bytes()) == expected


def test_parquet_keeps_its_schema_and_other_values(redact, capsys):
    def table(name):
        columns = {
            "text": pa.array([f"Ask {name}.", None, ""], pa.large_string()),
            "author": pa.array([name, None, name]).dictionary_encode(),
            "notes": [[{"by": name, "n": 1}], [], None],
            "map": pa.array([[("k", name)], [], None], pa.map_(pa.string(), pa.string())),
            "day": [datetime.date(2024, 1, 2)] * 3,
            "cost": [decimal.Decimal("1.10")] * 3,
            "scan": [b"\0"] * 3,
        }
        out = io.BytesIO()
        pq.write_table(pa.table(columns, metadata={"a": "b"}), out, compression="zstd")
        return out.getvalue()

    found, expected = (
        pq.ParquetFile(io.BytesIO(data))
        for data in (redact(table("John Smith"), "a"), table("[PER]"))
    )
    assert found.read().equals(expected.read(), check_metadata=True)
    assert found.metadata.row_group(0).column(0).compression == "ZSTD"
    notes = capsys.readouterr().err
    assert 'binary values are not read, and stay: "scan"' in notes
    assert 'metadata is not read, and stays: "a"' in notes


def test_parquet_of_polars_and_of_spark(redact):
    enum, late = io.BytesIO(), io.BytesIO()
    pl.DataFrame({"by": pl.Series(["John Smith"], dtype=pl.Enum(["John Smith"]))}).write_parquet(
        enum
    )
    clean = io.BytesIO(redact(enum.getvalue(), "a"))
    assert b"John" not in pq.read_schema(clean).serialize().to_pybytes()
    assert pl.read_parquet(clean.getvalue())["by"].to_list() == ["[PER]"]

    table = pa.table({"until": [datetime.datetime(9999, 12, 31)]})
    pq.write_table(table, late, use_deprecated_int96_timestamps=True, store_schema=False)
    file = pq.ParquetFile(
        io.BytesIO(redact(late.getvalue(), "a")), coerce_int96_timestamp_unit="us"
    )
    assert (file.schema.column(0).physical_type, file.read()) == ("INT96", table)


def test_a_page_loses_names_in_its_markup_too(redact, capsys):
    page = """<!DOCTYPE html><title>{Irene Maddock}</title><meta name=author content='{Tom Baker}'>
    <meta content="Microsoft Word 15" name="Generator"><style>p { font: Georgia }</style>
    <!--[if mso]><o:Author>{Helen Tredwell}</o:Author><![endif]--><!-- ask {Victor Hallam} -->
    <p class=Renwick>We met {Paul }<b>{|Renwick}</b> and {J&uuml;rgen&nbsp;M&uuml;ller}.
    <a href="/who?a=1&copy=2&q={Paul%20Renwick}">Here</a>
    <a href="/{muller}/{renwick}.html">too</a>.
    <img alt="A photo of {Susan Harrowgate}" src="data:,paul"></p>
    <script type="text/template"><p title="{Tom Baker}">Ask {Clara Wennington}, it's <%= x %></p>
    </script><style>/* by {Laura Pennington} */</style>
    <i onclick="greet('{Carl Westerby}')" data-by="&quot;{J\\u00fcrgen Foxcroft}&quot;"></i>
    <script type="application/ld+json">[{ "familyName": "{Okonkwo}" }]</script>
    <script>import { Ann as Lee } from "a"; var Tom, Baker; // It's by {Oliver Marchbank}
    a = `Ask {Paul} ${ Paul } or {JOHN SMITH}`; b = /"/; c = "{Henry Stanbridge}";</script>
    <script>var Paul = {"author": "{Emma Lockridge}", to: 'a\\n{Renwick}'};"""
    marked = re.compile(r"\{(\|?)(\w[^{}]*)\}")
    clean = marked.sub(lambda match: "" if match[1] else "[PER]", page)
    assert redact(marked.sub(r"\2", page), "a", labels=["PER"], threshold=0.3) == clean
    assert "names may remain in links, scripts" in capsys.readouterr().err


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_message_keeps_its_structure_and_no_name(redact, letter, capsys, line_end):
    data = letter.as_bytes(policy=email.policy.default.clone(linesep=line_end))
    written = redact(data, "a.eml", labels=["PER"], threshold=0.3)
    assert set(re.findall(rb"\r?\n", written)) == {line_end.encode()}
    clean = email.message_from_bytes(written, policy=email.policy.strict)
    assert [(a.display_name, a.addr_spec) for a in clean["to"].addresses] == [
        ("[PER], [PER]", "PER@example.com"),
        ("", "help@example.org"),
    ]
    assert clean["subject"] == "Lunch with [PER] in Zürich"
    names = r"(?i)rgen|ller|okonkwo|maria|irene|maddock|paul|renwick|susan|smith|helen|hallam"
    for old, new in zip(letter.walk(), clean.walk(), strict=True):
        assert (new.keys(), new.get_content_type()) == (old.keys(), old.get_content_type())
        assert not any(value.defects or re.search(names, value) for value in new.values())
        if new.get_content_maintype() == "text":
            pieces = map(re.escape, re.split(r"\[PER\](?:<b></b>)?", new.get_content().strip()))
            assert re.fullmatch(".+".join(pieces), old.get_content().strip())
            assert not re.search(names, new.get_content())
        elif not new.is_multipart():
            assert (new.get_content(), new.get_filename()) == (old.get_content(), "[PER].pdf")
    assert "the attachment Irene_Maddock.pdf is not read, and stays" in capsys.readouterr().err


def test_a_mailbox_loses_its_bad_message_and_keeps_a_nameless_one(write, symbnn, tmp_path):
    messages = [
        b"From: qx zzyv <zzyv@example.org>\n"
        b"Content-Transfer-Encoding: base64\n\nQXNrIEpvaG4gU21pdGgu\n",
        b"Content-Type: text/plain; charset=none\n\nAsk John Smith.\n",
        b"subject:hello\n\tagain\n\nnothing here\n",
    ]
    lines = [
        b"From %s@example.org Mon Jan  1 10:00:00 2024\n" % own for own in (b"zzyv", b"a", b"b")
    ]
    path = write(b"".join(a + b + b"\n" for a, b in zip(lines, messages, strict=True)), "a.mbox")
    result = symbnn("ner", "redact", path, "--out", tmp_path / "b.mbox")
    assert result.code == 1
    assert "unknown charset 'none';" in result.err
    written = (tmp_path / "b.mbox").read_bytes()
    assert b"zzyv" not in written
    assert written.endswith(b"\n\n" + lines[2] + messages[2] + b"\n")
    box = mailbox.mbox(tmp_path / "b.mbox")
    assert [own.get_payload(decode=True) for own in box] == [b"Ask [PER].", b"nothing here\n"]
    box.close()


def test_display_names_go_also_where_they_have_no_address(redact):
    message = "To: will young; Hope Page </O=X/CN=HOPE>\nCc: undisclosed-recipients:;\n\nHi\n"
    clean = message.replace("will young", "[PER]").replace("Hope Page", "[PER]")
    assert redact(message, "a.eml") == clean.replace("HOPE", "PER")


@pytest.mark.parametrize("name", ["J&uuml;rgen&nbsp;M&#252;ller", r"J\u00fcrgen M\u00fcller"])
def test_escapes_in_a_text_hide_no_name(redact, name):
    text = r"<p>Hi,\n{} saved it in C:\new &amp; left.</p>"
    assert redact(text.format(name), "a.txt", labels=["PER"]) == text.format("[PER]")
    rows = [json.dumps({"posts": [{"body": text.format(own)}]}) for own in (name, "[PER]")]
    assert redact(rows[0], "a.json", labels=["PER"], text_field="posts.body") == rows[1]


@pytest.mark.parametrize(
    "header",
    [
        'id,"Customer\r\nfirst name",lastName\n',
        "Tickets\nBody,First name,Last Name\n",
        "age,FullName,Surname\n",
    ],
)
def test_columns_of_first_names_and_surnames_go_whole(redact, header):
    assert redact(header + "1,Hope,will\n2,,n/a\n", "a.csv") == header + "1,[PER],[PER]\n2,,n/a\n"


def test_logins_and_file_names_lose_a_persons_name_inside_a_word(redact):
    row = '{"text": "Ask %s of %s.", "login": "%s", "home": "/u/%s/a", "plan": "mysiemens"}'
    given = row % ("Paul Renwick", "Siemens", "prenwick", "renwick77")
    assert redact(given, "a.jsonl") == row % ("[PER]", "[ORG]", "[PER]", "[PER]")
    message = 'Content-Disposition: attachment; filename="%s"\n\nAsk %s.\n'
    for name, clean in (("prenwickcv.txt", "[PER].txt"), ("for.Renwick", "for.[PER]")):
        assert redact(message % (name, "Paul Renwick"), "a.eml") == message % (clean, "[PER]")


def test_the_chosen_field_is_redacted_with_all_that_it_holds(redact):
    row = '{"text": ["Ask ", {"bold": "%s"}], "by": "Tom Baker"}'
    assert redact(row % "Paul Renwick", "a.jsonl", text_field="text") == row % "[PER]"
