import codecs
import io
import re
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from symbnn_apps.ner._workflows.redaction.run import Run

TEXT = "Café news.\r\n\r\nPresident Maria González said so.\r \t\nHe thanked John Smith.\x0c"
CLEAN = TEXT.replace("Maria González", "[PER]").replace("John Smith", "[PER]")
PEOPLE = ("--labels", "PER", "--threshold", 0.3)
FAST = ("--model", "fast")


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


@pytest.mark.parametrize(
    ("mark", "written", "named"),
    [
        (b"", "utf-8", "utf-8"),
        (codecs.BOM_UTF8, "utf-8", "cp1252"),
        (b"", "utf-8", "utf-8-sig"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "utf-16"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "utf-8"),
        (codecs.BOM_UTF32_BE, "utf-32-be", "utf-32"),
        (b"", "cp1252", "cp1252"),
        (b"", "gb18030", "gb18030"),
        (b"", "iso2022_jp_2", "iso2022_jp_2"),
    ],
)
def test_every_other_byte_is_kept(redact, mark, written, named):
    clean = redact(mark + TEXT.encode(written), "a", *PEOPLE, "--encoding", named)
    assert clean == mark + CLEAN.encode(written)


def test_standard_input(monkeypatch, symbnn):
    data = io.BytesIO(b"John Smith flew to Berlin.")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data, "utf-8"))
    assert symbnn("ner", "redact", *FAST).out == "[PER] flew to [LOC]."


def test_a_folder_is_mirrored_and_a_bad_file_is_left_out(write, symbnn, refusal, tmp_path):
    write(TEXT, "in/a.txt"), write("He thanked John Smith, as [PER_1] did.", "in/z/b.txt")
    write(b"John Smith said so. \xff", "in/bad.txt"), write("%PDF-1.4 John Smith", "in/c.pdf")
    command = ("redact", tmp_path / "in", "--out", tmp_path / "out", "--pseudonyms", *PEOPLE, *FAST)
    result = symbnn("ner", *command)
    assert result.code == 1
    assert "bad.txt: byte 20" in result.err
    assert "c.pdf: is a PDF" in result.err
    written = files_in(tmp_path / "out")
    assert sorted(written) == ["a.txt", "z/b.txt"]
    assert written["z/b.txt"] == "He thanked [PER_3], as [PER_1] did."
    assert "use --force" in refusal(*command)


def test_paths_lose_their_names_and_stay_apart(write, symbnn, tmp_path):
    write("It is from John Smith and Paul Renwick.", "in/PER.txt")
    write("a", "in/renwick.txt"), write("b", "in/John Smith.txt")
    write("c", "in/jsmith/notes.txt"), write("d", "in/Mary Jones/notes.txt")
    assert symbnn("ner", "redact", tmp_path / "in", "--out", tmp_path / "out", *FAST).code == 0
    assert files_in(tmp_path / "out") == {
        "PER.txt": "It is from [PER] and [PER].",
        "PER-2.txt": "b",
        "PER-3.txt": "a",
        "PER/notes.txt": "d",
        "PER-2/notes.txt": "c",
    }


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("Okonkwo, Maria", "PER"),
        ("李明", "PER"),
        ("Иван Петров", "PER"),
        ("jdelacroix", "PER"),
    ],
)
def test_a_folder_may_be_all_that_names_someone(write, symbnn, tmp_path, name, clean):
    write("From: Mail Delivery Subsystem <a@b.example>\n\nNo mail.", f"in/mail/{name}/a.eml")
    assert symbnn("ner", "redact", tmp_path / "in", "--out", tmp_path / "out", *FAST).code == 0
    (path,) = files_in(tmp_path / "out")
    assert re.sub("LOC|ORG", "PER", path) == f"mail/{clean}/a.eml"


def test_a_partitioned_table_is_still_one(symbnn, tmp_path):
    table = pa.table({"name": ["Long", "Will Storm"], "year": [2023, 2024], "n": [1, 2]})
    pq.write_to_dataset(table, tmp_path / "in", ["name", "year"], basename_template="p{i}.parquet")
    assert symbnn("ner", "redact", tmp_path / "in", "--out", tmp_path / "out", *FAST).code == 0
    clean = {"n": [1, 2], "name": ["PER", "PER-2"], "year": [2023, 2024]}
    assert pq.read_table(tmp_path / "out").sort_by("n").to_pydict() == clean


def test_lists_of_terms_and_a_key(write, symbnn, refusal, tmp_path):
    text = write("John Smith of Siemens runs Bluebird.", "in/a.txt")
    lists = ("--always", write("\ufeffbluebird\r\n\r\n", "yes"), "--never", write("SIEMENS", "no"))
    command = ("redact", text.parent, *lists, *FAST, "--key")
    assert symbnn("ner", *command, tmp_path / "key").out.startswith("[PER_1] of Siemens runs [")
    assert "must lie outside" in refusal(*command, tmp_path / "out/key", "--out", tmp_path / "out")
    assert "an input" in refusal(*command, text)


def test_a_file_that_changes_between_the_readings_is_not_written(write, refusal, monkeypatch):
    path, find = write("Ask John Smith.", "a.txt"), Run.find

    def find_and_change(*args):
        yield from find(*args)
        path.write_text("Please ask John Smith.")

    monkeypatch.setattr(Run, "find", find_and_change)
    assert "changed while it was read" in refusal("redact", path, *FAST)


def test_no_original_is_lost(write, refusal, tmp_path):
    a, b = write(TEXT, "x/a.txt"), write(TEXT, "y/a.txt")
    assert "is an input" in refusal("redact", a, "--out", a, "--force")
    assert "would lose" in refusal("redact", a, "--out", a.parent, "--force")
    assert "named twice" in refusal("redact", a, b, "--out", tmp_path / "out")
    assert "outside" in refusal("redact", a.parent, "--out", a.parent / "clean")
    assert "names a folder" in refusal("redact", a.parent, "--out", b, "--force")
    assert a.read_bytes() == b.read_bytes() == TEXT.encode()
