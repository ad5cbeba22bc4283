import csv
import io
import json
import re

import pytest

from symbnn_apps import InputError
from symbnn_apps.ner import entities

TEXTS = [
    "John Smith flew to Berlin on 3 May 2021. Later, Smith said that he paid $5 in Berlin.",
    "Mary Smith lives in Berlin. Yesterday, Smith said that she was tired.",
]
ROWS = [("Berlin", "LOC", 3, 2), ("John Smith", "PER", 2, 1), ("Mary Smith", "PER", 2, 1)]


@pytest.fixture
def articles(write):
    return write("".join(json.dumps({"text": text}) + "\n" for text in TEXTS), "a.jsonl")


def test_the_command_and_python_agree(articles, symbnn, tagger):
    rows = entities(iter(TEXTS), tagger)
    assert [row[:4] for row in rows] == ROWS
    header, *lines = csv.reader(io.StringIO(symbnn("ner", "entities", articles).out))
    assert header == ["name", "label", "mentions", "documents", "confidence", "aliases"]
    assert [line[:4] + line[5:] for line in lines] == [
        [*map(str, row[:4]), "; ".join(row.aliases)] for row in rows
    ]
    assert [float(line[4]) for line in lines] == pytest.approx([r[4] for r in rows], abs=1e-6)


def test_options_choose_rows(articles, records, refusal, tagger):
    people = records("entities", articles, "--format", "jsonl", "--labels", "per")
    assert [(row["name"], row["aliases"]) for row in people] == [
        (r[0], ["Smith"]) for r in ROWS[1:]
    ]
    least, middle, _ = sorted(row.confidence for row in entities(TEXTS, tagger))
    assert len(entities(TEXTS, tagger, min_confidence=(least + middle) / 2)) == 2
    assert "no type called 'FIRM'" in refusal("entities", articles, "--labels", "FIRM")
    with pytest.raises(InputError, match="min_confidence"):
        entities(TEXTS, tagger, min_confidence=2)
    with pytest.raises(TypeError, match="not one string"):
        entities(TEXTS[0], tagger)


def test_a_message_is_one_document_and_a_corpus_several(write, records):
    mail = "From: John Smith <a@example.org>\nTo: b@example.org\n\nLater, Smith said so.\n"
    (row,) = records("entities", write(mail, "a.eml"), "--format", "jsonl")
    assert (row["name"], row["mentions"], row["documents"]) == ("John Smith", 2, 1)
    columns = ("\n".join(re.findall(r"\w+|\S", text)) for text in TEXTS)
    corpus = "".join(f"-DOCSTART-\n\n{column}\n\n" for column in columns)
    rows = records("entities", write(corpus), "--format", "jsonl", "--model", "conll-fast")
    assert [tuple(row.values())[:4] for row in rows] == ROWS


def test_a_name_is_listed_as_it_was_read(write, inputs, records):
    page = write("<p>They met Maria <b>Okonkwo</b> in Z&uuml;rich.</p>", "a.html")
    rows = records(
        "entities", page, inputs / "name_hyphenated_at_line_end.txt", "--format", "jsonl"
    )
    assert {"Maria Okonkwo", "Zürich", "Copenhagen"} <= {row["name"] for row in rows}


def test_a_bad_file_loses_no_other_and_the_table_is_no_input(articles, write, symbnn, tmp_path):
    write(b"\xff\xfe\xff", "bad.txt")
    for _ in range(2):
        assert symbnn("ner", "entities", tmp_path, "--out", tmp_path / "o.tsv", "--force").code == 1
        assert (tmp_path / "o.tsv").read_text().splitlines()[1].startswith("Berlin\tLOC\t3\t2\t")


def test_a_model_of_your_own_lists_its_own_types(saved):
    rows = entities(["Boris Petrov made soup today .", "we ate soup with Clara ."], saved)
    assert rows[0][:4] == ("soup", "dish", 2, 2)
