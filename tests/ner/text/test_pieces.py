import itertools

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.schemes import SCHEMES, Span, to_tags, well_formed_spans
from symbnn_apps.ner._corpora.sentences import Sentence, in_pieces, passages_from_sentences
from symbnn_apps.ner._text.passages import PASSAGE_TOKENS
from symbnn_apps.ner._text.pieces import PIECES, cut_given, cut_passages
from symbnn_apps.ner._text.spelling import GLUE, unglued
from symbnn_apps.ner._text.tokenizer import passages_from_text


def passages(text):
    return [*cut_passages(passages_from_text([text]))]


def cut(text):
    """Returns pieces with spaces between them, + for glue, and a bar between sentences."""
    sentences = []
    for passage in passages(text):
        tokens = iter(passage.tokens)
        sentences += [" ".join(next(tokens) for _ in range(n)) for n in passage.lengths]
    return " | ".join(sentences).replace(GLUE, "+")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("New York-based ex-Google man", "New York -+ based ex -+ Google man"),
        ("Stratford-upon-Avon - Ban Ki‑moon", "Stratford -+ upon -+ Avon - Ban Ki ‑+ moon"),
        ("London/Paris, Paris–Berlin – Rome", "London /+ Paris , Paris –+ Berlin – Rome"),
        ("a U.S.-led 10-year plan", "a U.S. -+ led 10 -+ year plan"),
        ("a Rome-\nbased rival in Copen-\nhagen", "a Rome -+ based rival in Copenhagen"),
        ("$3.5m, 12%, 3:45 p.m. on 2024-05-01", "$ 3.5m , 12 % , 3:45 p.m. on 2024-05-01"),
        ("see elm-tree.io/a-b or jo-ann@elm.io", "see elm-tree.io/a-b or jo-ann@elm.io"),
        ("12 Main St. Apt. 4, Springfield", "12 Main St. Apt . 4 , Springfield"),
        ("Ste. B, Hauptstr. 5, 2. sal. Go", "Ste . B , Hauptstr . 5 , 2 . sal . | Go"),
        ("On Mar. 5. It is apt.\n\n4 went", "On Mar . 5 . | It is apt . | 4 went"),
        ("Northwind Logistics, LLC & Co. won", "Northwind Logistics , LLC & Co. won"),
        ("他在Elm工作。王伟，2008年", "他+ 在 Elm 工+ 作+ 。 | 王+ 伟+ ，+ 2008+ 年"),
        ("I met 山田 太郎 there", "I met 山+ 田 太+ 郎 there"),
        ("ที่เชียง 서울에서 왔다", "ที่+ เ+ ชี+ ย+ ง 서+ 울+ 에+ 서 왔+ 다"),
        ("वह गया। हम आए।", "वह गया । | हम आए ।"),
    ],
)
def test_text_is_cut_into_pieces(text, expected):
    assert cut(text) == expected


def check_partition(text):
    words, found = [*passages_from_text([text])], passages(text)
    assert "".join(passage.text for passage in found) == text
    for passage in found:
        assert sum(passage.lengths) == len(passage.tokens) <= 3 * PASSAGE_TOKENS // 2
        assert all(passage.lengths)
        assert passage.text == text[passage.offset :][: len(passage.text)]
    edges = [e for p in found for pair in zip(p.starts, p.ends, strict=True) for e in pair]
    assert edges == sorted(edges)
    assert {start for p in words for start in p.starts} <= {*edges}
    read = ("".join(t for p in own for t in p.tokens).replace(GLUE, "") for own in (words, found))
    assert len({*read}) == 1
    return found


@given(st.text() | st.text("aA1.- /–\n\u0301\u200b京。，่ก가@\u2063"))
def test_pieces_cover_the_words(text):
    check_partition(text)


@pytest.mark.parametrize("unit", ["王伟在北京", "王伟在Elm。", "ที่เชียงใหม่ ", "看http://a.org/b王伟"])
def test_a_long_run_without_spaces_is_read_to_its_end(unit):
    found = check_partition(text := unit * 600)
    read = [t for p in found for i, t in enumerate(p.tokens) if i not in p.non_names]
    clusters = regex.findall(r"(?=[\p{Han}\p{Thai}])\X", text)
    assert [unglued(t) for t in read if regex.match(r"[\p{Han}\p{Thai}]", t)] == clusters


def test_a_short_form_at_a_passage_s_end_does_not_part_an_address():
    for filler in range(PASSAGE_TOKENS - 12, PASSAGE_TOKENS):
        text = "so " * filler + "on. At 12 Main St. Apt. 4, Springfield today."
        check_partition(text)
        assert "Apt . 4" in cut(text)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("英國人在2008年去了Elm，很好。", "英國 人 在 2008年 去 了 Elm ， 很好 。"),
        ("A U.S.-led London/Paris plan - no", "A U.S.-led London/Paris plan - no"),
    ],
)
def test_a_file_s_tokens_are_cut_as_its_text_is(text, tokens):
    (raw,) = passages(text)
    assert [*itertools.chain(*cut_given(tokens.split()))] == raw.tokens
    untagged = passages_from_sentences([Sentence(tokens.split(), [], [], 0, 0)], is_final=False)
    assert [passage.tokens for passage in cut_passages(untagged)] == [raw.tokens]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_entities_keep_their_characters_in_every_scheme(scheme):
    spans = [Span(0, 1, "A"), Span(1, 3, "A"), Span(4, 5, "B")]
    sentence = Sentence(["a-b", "c-d", "王伟", "e-f", "g"], to_tags(spans, 5, scheme), [], 0, 0)
    expected = [Span(0, 3, "A"), Span(3, 8, "A"), Span(11, 12, "B")]
    assert well_formed_spans(in_pieces(sentence).tags, scheme) == expected


def test_a_span_inside_a_compound_is_widened_only_for_the_older_cuts(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"text": "Oslo-based", "spans": [[0, 4, "LOC"]]}')
    assert read_corpus(path, Columns(), "utf-8")[0].tags == ["B-LOC"]
    assert read_corpus(path, Columns(), "utf-8", PIECES)[0].tags == ["B-LOC", "O", "O"]
