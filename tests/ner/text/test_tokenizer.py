from collections import Counter

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps.ner._text.passages import PASSAGE_TOKENS
from symbnn_apps.ner._text.tokenizer import _SUPERSCRIPT, passages_from_text


def cut(text):
    """Returns tokens with spaces between them, and a bar between sentences."""
    sentences = []
    for passage in passages_from_text([text]):
        tokens = iter(passage.tokens)
        sentences += [" ".join(next(tokens) for _ in range(n)) for n in passage.lengths]
    return " | ".join(sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The U.S. envoy's U.N.-led trip.", "The U.S. envoy 's U.N.-led trip ."),
        ("“Ireland’s O’Neill can’t,” he said.", "“ Ireland ’s O’Neill ca n’t , ” he said ."),
        ("Mr. J. Reed of Elm Corp. left. Why?", "Mr. J. Reed of Elm Corp. left . | Why ?"),
        ("He left the U.S. The end", "He left the U.S. | The end"),
        (
            "AT&T paid US$1,200.50 (6-4) on 1996-08-22",
            "AT&T paid US$ 1,200.50 ( 6-4 ) on 1996-08-22",
        ),
        ('"Go!" she said. "Now." He went', '" Go ! " she said . | " Now . " | He went'),
        ("See http://a.org/b?c=1, or me@a.org.", "See http://a.org/b?c=1 , or me@a.org ."),
        ("Paris--not Rome...maybe", "Paris -- not Rome ... maybe"),
        ("She met Tobin\r\nAshgrove in town.", "She met Tobin Ashgrove in town ."),
        ("It was led by George W.\nBush of Texas.", "It was led by George W. Bush of Texas ."),
        ("Ada May Quill\nBo Lee Reed\nCy J. Fen", "Ada May Quill | Bo Lee Reed | Cy J. Fen"),
        ("New shop in Rome\nAcme buys Elm", "New shop in Rome | Acme buys Elm"),
        ("in Copen-\r\n  hagen, Hol\u00ad\nland", "in Copenhagen , Holland"),
        ("a Rome-\nbased rival of giant Rolls-\nRoyce", "a Rome-based rival of giant Rolls-Royce"),
        ("THE FERRY SAILS TO COPEN-\nHAGEN", "THE FERRY SAILS TO COPENHAGEN"),
        ("Mark-\nPlease call", "Mark - | Please call"),
        ("Ada-\n\nthen", "Ada - | then"),
        ("Ada Quill²³ and Bo Reedᵃ left.¹ Why 1º?", "Ada Quill and Bo Reed left . | Why 1º ?"),
        ("Mc\u200bKay Jean-\u200bLuc A\ufeffda \u200bBo\u200b", "McKay Jean-Luc Ada Bo"),
        ("See Elm.co.uk, elm.fr/a or a-1.elm.io.", "See Elm.co.uk , elm.fr/a or a-1.elm.io ."),
        ("He left Rome.then St.louis", "He left Rome . | then St. louis"),
        ("他在Elm工作 Obama는 さんJohnー", "他在 Elm 工作 Obama 는 さん John ー"),
        ("Ukraine 🇺🇦🇵🇱, Maria 👩🏽‍💻left 1️⃣!", "Ukraine 🇺🇦 🇵🇱 , Maria 👩🏽‍💻 left 1️⃣ !"),
        ("Ada Quill\tBo Reed", "Ada Quill | Bo Reed"),
        ("Ada Quill\nBo Reed", "Ada Quill | Bo Reed"),
        ("They all went to Rome\n\nParis was empty", "They all went to Rome | Paris was empty"),
        (
            "Rain in Spain\nMadrid had its wettest day of the year",
            "Rain in Spain | Madrid had its wettest day of the year",
        ),
    ],
)
def test_text_is_cut_like_the_training_data(text, expected):
    assert cut(text) == expected


def letters(text):
    return [char for char in text if char.isalnum() and not regex.match(_SUPERSCRIPT, char)]


def check_partition(text, passages):
    assert "".join(passage.text for passage in passages) == text
    end = 0
    for passage in passages:
        assert sum(passage.lengths) == len(passage.tokens) <= PASSAGE_TOKENS
        for token, start, stop in zip(passage.tokens, passage.starts, passage.ends, strict=True):
            assert not letters(text[end:start])
            assert end <= start < stop
            assert token
            assert "\n" not in token
            assert letters(text[start:stop]) == letters(token)
            end = stop
    assert not letters(text[end:])


@given(st.one_of(st.text(), st.text("aA1.,'’n t-\n\r\u0301\u200d\ufeff\u200b²京@/")))
def test_tokens_slice_back_and_miss_no_word(text):
    check_partition(text, list(passages_from_text([text])))


JOINING = "🇺🇦👩🏽💻🏴\U000e0067\u200d\u200c\ufe0f\u20e3\u0301\u0600ﾞ京क्षि\u1100\u1161가\u11a8ำ"


@settings(max_examples=500)
@given(st.text(JOINING + "aA1.,'s#-") | st.text(JOINING))
def test_no_token_ends_inside_a_grapheme_cluster(text):
    passages = list(passages_from_text([text]))
    check_partition(text, passages)
    boundaries = {cluster.end() for cluster in regex.finditer(r"\X", text)}
    assert {end for passage in passages for end in passage.ends} <= boundaries


@pytest.mark.parametrize(
    "unit",
    [
        "Ada left. ",
        "x",
        " ",
        ".",
        "a.",
        "a-",
        "ab.",
        "a-\n",
        "a@",
        "\n",
        "x" * 99 + " " * 300,
        "\u0301",
    ],
)
def test_long_texts_are_cut_the_same_in_any_chunks(unit):
    text = "Start " + unit * (140_000 // len(unit)) + " end"
    whole = list(passages_from_text([text]))
    check_partition(text, whole)
    assert (
        list(passages_from_text(text[i : i + 9_999] for i in range(0, len(text), 9_999))) == whole
    )


def test_the_training_corpus_is_cut_as_it_was(data_dir):
    lines = (data_dir / "conll2003/eng.testa").read_text(encoding="utf-8").splitlines()
    gold = [line.partition(" ")[0] or "\n" for line in lines if "-DOCSTART-" not in line]
    text = " ".join(gold).replace(" \n ", "\n")
    found = Counter(token for passage in passages_from_text([text]) for token in passage.tokens)
    assert (found & Counter(gold)).total() > 0.99 * 51_362
