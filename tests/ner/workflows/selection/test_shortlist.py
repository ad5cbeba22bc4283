import json
import random

import numpy as np
import pytest

from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.selection import shortlist
from symbnn_apps.ner._workflows.selection.duplicates import Seen


def chosen(lines, doubts, count):
    kept = shortlist.Shortlist(count)
    for line in lines:
        (passage,) = passages_from_text([line])
        own = np.array([doubts.get(token, 0.0) for token in passage.tokens])
        kept.add(Document("a", []), passage, own)
        assert len(kept._kept) <= 2 * kept._size
    return [candidate.text for candidate, _ in kept.chosen()]


@pytest.mark.parametrize("seed", range(3))
def test_near_duplicates_are_those_of_brute_force(seed):
    rng = random.Random(seed)
    words = ["x" * rng.randint(1, 4) + letter for letter in "abcdefghijkl"]
    sets = [frozenset(rng.sample(words, rng.randint(1, 11))) for _ in range(300)]
    seen = Seen(sets[:25])
    expected = [any(10 * len(s & t) >= 7 * len(s | t) for t in sets[:25]) for s in sets]
    assert [s in seen for s in sets] == expected
    assert 50 < sum(expected) < 250


def test_one_template_does_not_crowd_out_the_rest(monkeypatch):
    monkeypatch.setattr(shortlist, "_FEWEST_KEPT", 1)
    lines = ["Kelp grows fast", *(f"Invoice {n} is due to Zorb" for n in range(200)), "12 - 7"]
    lines += ["nothing here at all", "We saw Quix"]
    doubts = {"Zorb": 0.9, "Kelp": 0.2, "Quix": 0.3, "-": 1.0}
    assert chosen(lines, doubts, 3) == [
        "Invoice 0 is due to Zorb",
        "We saw Quix",
        "Kelp grows fast",
    ]


def test_a_doubt_is_not_settled_twice():
    lines = ["Zorb came late", "ask about Zorb", "We saw Quix"]
    assert chosen(lines, {"Zorb": 0.5, "Quix": 0.3}, 2) == ["Zorb came late", "We saw Quix"]


def test_a_word_that_is_often_doubtful_comes_first():
    lines = ["We saw Quix", "Zorb came late", "ask about Zorb", "it was Zorb"]
    assert chosen(lines, {"Zorb": 0.4, "Quix": 0.5}, 2) == ["Zorb came late", "We saw Quix"]


def test_the_command_ranks_sentences_and_passes_over_labelled_ones(news, write, records, symbnn):
    plain = write("It was not there at all.\n\nIT WAS NOT THERE AT ALL!\n", "plain.txt")
    every = records("select", news, plain, news)
    assert [r["doubt"] for r in every] == sorted((r["doubt"] for r in every), reverse=True)
    assert len({r["text"].lower()[:20] for r in every}) == len(every) > 6
    first = records("select", news, "--count", 3)
    assert first == records("select", news)[:3]
    for record in first:
        name, place = record["id"].rsplit(":", 1)
        assert name == str(news)
        assert news.read_bytes().decode()[slice(*map(int, place.split("-")))] == record["text"]

    labels = write("".join(json.dumps(r | {"spans": []}) + "\n" for r in first), "labels.jsonl")
    rest = records("select", news, "--labelled", labels)
    assert {r["id"] for r in rest} == {r["id"] for r in records("select", news)[3:]}
    result = symbnn("ner", "select", "missing.txt", news, "--count", 2)
    assert (result.code, len(result.out.splitlines())) == (1, 2)


def test_a_record_is_read_through_its_escapes_and_named(write, records):
    path = write(json.dumps({"id": "m7", "text": "\n\nZoë left."}), "a.jsonl")
    assert [(r["id"], r["text"]) for r in records("select", path)] == [
        (f"{path}:m7:2-11", "Zoë left.")
    ]
