import csv
import io
import json

import pytest

TEXT = "Maria Okonkwo flew to Berlin.\n"


@pytest.mark.parametrize("options", [[], ["--near-misses"]])
def test_rows_hold_what_json_lines_hold(news, write, letter, symbnn, records, options):
    files = [news, write(json.dumps({"id": 7, "text": TEXT}), "a.jsonl")]
    files.append(write(letter.as_bytes(), "a.eml"))
    out = symbnn("ner", "tag", *files, *options, "--format", "csv").out
    rows = [{k: v for k, v in row.items() if v} for row in csv.DictReader(io.StringIO(out))]
    lines = records("tag", *files, *options)
    assert rows == [{key: str(value) for key, value in line.items()} for line in lines]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("o.CSV", "file,start,end,"),
        ("o.tsv", "file\tstart\t"),
        ("o.htm", "<!DOCTYPE"),
        ("o.conll", "Maria\tB-PER"),
        ("o.json", '{"file"'),
        ("o", '{"file"'),
    ],
)
def test_the_suffix_chooses_the_format(write, symbnn, tmp_path, name, opening):
    command = ("ner", "tag", write(TEXT, "a.txt"), "--out", tmp_path / name)
    assert symbnn(*command).code == 0
    assert (tmp_path / name).read_text().startswith(opening)
    assert symbnn(*command, "--force", "--format", "text").code == 0
    assert (tmp_path / name).read_text().startswith("[Maria")


def test_no_file_gets_a_name_that_belies_it(write, refusal, tmp_path):
    assert ".csv" in refusal("tag", write(TEXT, "a.txt"), "--out", tmp_path / "o.xlsx")
    assert ".csv" in refusal("entities", tmp_path / "a.txt", "--out", tmp_path / "o.html")
    assert ".jsonl" in refusal("select", tmp_path / "a.txt", "--out", tmp_path / "o.csv")
    assert not [*tmp_path.glob("o.*")]


def test_users_text_stays_text(write, symbnn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(json.dumps({"id": "@a;=1\x1b", "text": TEXT}), "=b.jsonl")
    out = symbnn("ner", "tag", "=b.jsonl", "--format", "csv").out
    row = next(csv.DictReader(io.StringIO(out)))
    assert (row["file"], row["id"]) == ("'=b.jsonl", "'@a;'=1\\x1b")


def test_a_table_has_its_header_and_is_no_input_of_the_next_run(write, symbnn):
    folder = write("it is so.", "d/a.txt").parent
    for _ in range(2):
        assert symbnn("ner", "tag", folder, "--out", folder / "o.csv", "--force").code == 0
        assert len((folder / "o.csv").read_text().splitlines()) == 1
