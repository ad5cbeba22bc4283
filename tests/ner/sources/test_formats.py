import bz2
import gzip
import json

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


PAGE = "<!DOCTYPE html> opens a page. Never leave <style> open, said Ann Lee."


@pytest.mark.parametrize("name", ["a.txt", "a.MD"])
@pytest.mark.parametrize(
    ("text", "format"),
    [(PAGE, "html"), ('{"text": "x"} is what Ann Lee sent.', "json"), ("id,text\nAnn Lee", "csv")],
)
def test_a_known_suffix_decides_and_other_content_is_noted(write, symbnn, name, text, format):
    result = symbnn("ner", "tag", write(text, name), "--format", "records")
    assert (result.code, json.loads(result.out)["text"]) == (0, text)
    assert f"as plain text, as its name says; if it is {format}" in result.err


@pytest.mark.parametrize(
    ("text", "suffix", "format"),
    [
        ("<html><p>Ann Lee left.", ".html", "html"),
        ('{"text": "Ann Lee left."}', ".jsonl", "json"),
        ("id,text\n1,Ann Lee left.", ".csv", "csv"),
        ("From: a@b\nMessage-ID: <1>\n\nAnn Lee left.", ".eml", "email"),
        ("Ann B-PER\nLee I-PER\nleft O\n. O\n", ".conll", "conll"),
    ],
)
def test_a_note_says_when_the_content_decided(write, symbnn, text, suffix, format):
    named, unnamed = (symbnn("ner", "tag", write(text, "a" + own)) for own in (suffix, ".1"))
    assert (named.err, named.out.replace(suffix, ".1")) == ("", unnamed.out)
    assert "Ann Lee" in named.out
    assert f"is read as {format}, by its content" in unnamed.err


def test_marked_files_are_read_by_their_marks_in_a_folder_of_another_encoding(write, records):
    texts = {"txt": "Zoë left.", "jsonl": '{"text": "Zoë left."}', "csv": "text\nZoë left."}
    for suffix, text in (texts | {"html": "<p>Zoë left."}).items():
        for codec in ("utf-8-sig", "utf-16", "cp1252"):
            folder = write(text.encode(codec), f"{codec}.{suffix}").parent
    found = records("tag", folder, "--encoding", "cp1252", "--format", "records")
    assert [record["text"] for record in found] == ["Zoë left."] * 12
