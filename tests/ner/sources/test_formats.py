import bz2
import gzip

import pytest


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        ("New York's\nmayor\n\nleft\n.\n", "a.conll", []),
        ("New York's\nmayor\n\nleft\n.\n", "a.txt", ["--input-format", "conll"]),
        ("New York's O\nmayor O\n\nleft O\n. O\n", "eng.testb", []),
        ("New York's,B-LOC\nmayor,O\n\nleft,O\n.,O\n", "a.csv", []),
        ("New York's LOC\nmayor O\n\nleft O\n. O\n", "a.txt", []),
    ],
)
def test_tokenised_input_keeps_its_tokens(write, symbnn, content, name, options):
    path = write(content.replace("New ", "New/"), name)
    out = symbnn("ner", "tag", path, "--format", "conll", *options).out
    tokens = [line.partition("\t")[0] for line in out.splitlines()]
    assert tokens == ["New/York's", "mayor", "", "left", ".", ""]


@pytest.mark.parametrize("command", ["tag", "select", "redact"])
@pytest.mark.parametrize(
    ("content", "name", "advice"),
    [
        (b"%PDF-1.4\nAnn", "a", "pdftotext"),
        (b"PK\3\4\0word/document.xml", "a", "is a Word file; save it as"),
        (b"\xd0\xcf\x11\xe0\0", "a.DOC", "is a Word file; save it as"),
        (b"PK\3\4\0", "a.xlsx", "save the sheet as CSV"),
        (bz2.compress(b"Ann"), "a.jsonl.bz2", "unpack it"),
        ('{"text": "Ann"}'.encode("utf-16-le"), "a.jsonl", "--encoding"),
    ],
)
def test_other_files_get_advice(write, refusal, saved, command, content, name, advice):
    assert advice in refusal(command, write(content, name), "--model", saved)


@pytest.mark.parametrize(
    "text", ["PAR1 is a gene, said Ann Lee.", "From: Bo\nTo: Cy\nMessage-ID: <1>\n\nAsk Ann Lee."]
)
def test_plain_text_that_resembles_a_format_stays_plain(write, records, text):
    last = records("tag", write(gzip.compress(text.encode()), "a.txt.gz"))[-1]
    assert (last["start"], last["text"]) == (text.index("Ann"), "Ann Lee")
