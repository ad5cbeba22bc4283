import unicodedata

import pytest

from symbnn_apps.ner._corpora.conll.reader import Columns, read_sentences
from symbnn_apps.ner._corpora.schemes import well_formed_spans

TEXT = "Maria Okonkwo flew to Berlin.\n"


def test_a_line_for_each_token(write, records, refusal):
    path = write(TEXT, "a.txt")
    tokens = records("tag", path, "--tokens")
    assert [t["tag"] for t in tokens] == ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]
    assert len(tokens[0]["probabilities"]) == 19
    assert "--format jsonl" in refusal("tag", path, "--tokens", "--format", "html")


def test_conll_output_is_valid_iob2_with_the_same_entities(news, inputs, symbnn, records):
    files = [news, inputs / "offsets_unicode.txt"]
    out = symbnn("ner", "tag", *files, "--format", "conll", "--decode", "vote").out
    sentences = list(read_sentences([out], "out", Columns()))
    assert {s.document for s in sentences} == {0, 1}
    spans = [(s, span) for s in sentences for span in well_formed_spans(s.tags, "IOB2")]
    written = [("".join(s.tokens[a:b]), label) for s, (a, b, label) in spans]
    found = records("tag", *files, "--decode", "vote")
    assert written == [("".join(e["text"].split()), e["label"]) for e in found]


def test_text_format_is_coloured_only_on_request(write, symbnn):
    arguments = ["ner", "tag", write(TEXT, "a.txt"), "--format", "text"]
    plain = symbnn(*arguments).out
    assert plain.startswith("[Maria Okonkwo PER ")
    assert "\x1b" not in plain
    assert "\x1b[1;32m[Maria Okonkwo" in symbnn(*arguments, "--color", "always").out


@pytest.mark.parametrize("options", [["text"], ["conll"], ["html"], ["jsonl", "--tokens"]])
def test_control_characters_never_reach_the_terminal(write, symbnn, options):
    text = "\x1b]0;x\x07Maria\x9bOkonkwo\x7f left\u202e Berlin\rnow\x08."
    files = [write(text, "a\x1b[2J.txt"), write("a\x1b\x9b\u202eb\nc\n", "b.conll")]
    out = symbnn("ner", "tag", *files, "--format", *options).out
    assert "Berlin" in out
    assert {char for char in out if unicodedata.category(char) in ("Cc", "Cf")} <= {"\n", "\t"}
