import codecs
import io
import json
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps import InputError
from symbnn_apps.ner._settings import Redaction
from symbnn_apps.ner._workflows.redaction import redactor as redactor_module
from symbnn_apps.ner._workflows.redaction.exact_bytes import EncodedText
from symbnn_apps.ner._workflows.redaction.json_strings import strings_in

TEXT = "Café news.\r\n\r\nPresident Maria González said so.\r \t\nHe thanked John Smith.\x0c"
CLEAN = TEXT.replace("Maria González", "[PER]").replace("John Smith", "[PER]")
PEOPLE = ("--labels", "PER", "--threshold", 0.3)


@pytest.mark.parametrize(
    ("mark", "written", "named"),
    [
        (b"", "utf-8", "utf-8"),
        (codecs.BOM_UTF8, "utf-8", "utf-8"),
        (b"", "utf-8", "utf-8-sig"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "utf-16"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "utf-16"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "utf-16-le"),
        (codecs.BOM_UTF32_BE, "utf-32-be", "utf-32"),
        (b"", "cp1252", "cp1252"),
        (b"", "gb18030", "gb18030"),
    ],
)
def test_every_other_byte_is_kept(redacted, mark, written, named):
    choices = Redaction(["PER"], 0.3, encoding=named)
    assert redacted(mark + TEXT.encode(written), "a", choices) == mark + CLEAN.encode(written)


def test_a_character_with_two_spellings_keeps_its_own():
    data = b"\xfa\x5c Ada \xed\x40"
    assert data.decode("cp932").encode("cp932") != data
    assert EncodedText(data, "a", "cp932").edited([(2, 5, "X")]) == b"\xfa\x5c X \xed\x40"
    with pytest.raises(InputError, match="byte for byte"):
        EncodedText("山田太郎です".encode("iso2022_jp"), "a", "iso2022_jp").edited([(2, 4, "X")])


@settings(max_examples=60)
@given(st.lists(st.text('ab"\\:é\n😀'), max_size=3), st.booleans())
def test_offsets_lead_back_through_json_escapes(values, escaped):
    source = json.dumps({'k":': [f"{value}|" for value in values]}, ensure_ascii=escaped)
    key, *strings = strings_in(source)
    assert (key.text, key.is_key) == ('k":', True)
    assert [string.text for string in strings] == [f"{value}|" for value in values]
    for string in strings:
        for place, character in enumerate(string.text):
            ((start, end),) = string.mapped(source).stretches(place, place + 1)
            assert json.loads(f'"{source[start:end]}"') == character


def test_json_strings_are_read_through_their_escapes(write, symbnn, refusal):
    def lines(text, author):
        return f'{json.dumps({"id": 7, "text": text})}\r\n\n{{}}\n{{"John":  "{author}"}}'

    path = write(lines(TEXT, "Maria Smith"), "a.dat")
    assert symbnn("ner", "redact", path, *PEOPLE).out == lines(CLEAN, "[PER]")
    broken = write('[{"a": "John Smith"},\n{"b', "a.json")
    assert "line 2 is not valid JSON" in refusal("redact", broken)


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from(["John Smith", "Paris"]) | st.text("aZ.@'-,é😀\r\n\t\u200b李"), max_size=12
    )
)
def test_the_output_is_the_input_with_pieces_replaced(redacted, pieces):
    text = "x" + " ".join(pieces)
    out = redacted(text.encode(), "a", Redaction()).decode()
    assert re.fullmatch("[^\r\n]+".join(map(re.escape, re.split(r"\[[A-Z]+\]", out))), text)


def test_standard_input_and_all_types(monkeypatch, symbnn):
    data = io.BytesIO(b"John Smith flew to Berlin.")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data, "utf-8"))
    assert symbnn("ner", "redact").out == "[PER] flew to [LOC]."


def test_a_folder_is_mirrored_and_a_bad_file_is_left_out(write, symbnn, refusal, tmp_path):
    write(TEXT, "in/a.txt"), write("He thanked John Smith.", "in/z/b.txt")
    write(b"John Smith said so. \xff", "in/bad.txt"), write("%PDF-1.4 John Smith", "in/c.pdf")
    command = ("redact", tmp_path / "in", "--out", tmp_path / "out", "--pseudonyms", *PEOPLE)
    result = symbnn("ner", *command)
    assert result.code == 1
    assert "bad.txt: byte 20" in result.err
    assert "c.pdf: is a PDF" in result.err
    written = {p.name: p.read_bytes() for p in (tmp_path / "out").rglob("*") if p.is_file()}
    assert sorted(written) == ["a.txt", "b.txt"]
    assert (tmp_path / "out/z/b.txt").read_bytes() == b"He thanked [PER_2]."
    assert "use --force" in refusal(*command)


def test_no_original_is_lost(write, refusal, tmp_path, monkeypatch):
    a, b = write(TEXT, "x/a.txt"), write(TEXT, "y/a.txt")
    assert "lose" in refusal("redact", a, "--out", a, "--force")
    assert "lose" in refusal("redact", a, "--out", a.parent, "--force")
    assert "lose" in refusal("redact", a, b, "--out", tmp_path / "out")
    assert "outside" in refusal("redact", a.parent, "--out", a.parent / "clean")
    assert "names a folder" in refusal("redact", a.parent, "--out", b, "--force")
    monkeypatch.setattr(redactor_module, "MAX_REDACTED_BYTES", 10)
    assert "over the limit" in refusal("redact", a, "--out", b, "--force")
    assert a.read_bytes() == b.read_bytes() == TEXT.encode()
