import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps import InputError
from symbnn_apps.ner._corpora.conll.reader import Columns, looks_like_conll, read_sentences
from symbnn_apps.ner._corpora.corpus import read_corpus
from symbnn_apps.ner._corpora.schemes import to_spans

CLEAN = "Ada B-PER\nQuill I-PER\nleft O\n\nElm B-LOC\nwaits O\n"


def read(text, **columns):
    return list(read_sentences([text], "file", Columns(**columns)))


def content(sentences):
    return [(s.tokens, to_spans(s.tags)) for s in sentences]


@pytest.mark.parametrize(
    ("name", "documents", "tokens", "spans"),
    [
        (
            "iob1_adjacent",
            1,
            14,
            [
                [(1, 3, "PER"), (4, 5, "PER"), (5, 7, "PER")],
                [(0, 1, "LOC"), (1, 3, "ORG")],
                [(0, 1, "ORG")],
            ],
        ),
        ("docstart_variants", 3, 9, [[(0, 1, "LOC")], [(0, 2, "PER")], [(2, 3, "LOC")]]),
        ("hash_tokens", 1, 11, [[(0, 1, "LOC")], [(3, 5, "PER")]]),
        ("bom_crlf", 1, 5, [[(0, 2, "PER")], [(0, 1, "LOC")]]),
    ],
)
def test_awkward_files(inputs, name, documents, tokens, spans):
    sentences = read_corpus(inputs / f"{name}.conll", Columns(), "utf-8")
    assert len({s.document for s in sentences}) == documents
    assert sum(len(s.tokens) for s in sentences) == tokens
    assert [to_spans(s.tags) for s in sentences] == spans


def test_a_ragged_row_is_refused_and_no_model_is_written(inputs, refusal, tmp_path):
    path = inputs / "ragged_row.conll"
    line = refusal("train", path, "--dev", path, "--out", tmp_path / "m")
    assert f"{path}: line 3: 4 columns expected, 3 found" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   "),
        CLEAN.replace(" ", "\t", 2),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("B-", "b_").replace("I-PER", "i-per").replace(" O", " o"),
        CLEAN.replace("I-PER", "E-PER").replace("B-LOC", "S-LOC"),
        CLEAN.replace("I-PER", "L-PER").replace("B-LOC", "U-LOC"),
        CLEAN.replace("B-", "I-"),
        "# a comment\n#\n# two\n# text = O\n" + CLEAN,
        "word tag\n" + CLEAN,
        CLEAN.replace("\n\n", "\n-x- O\n"),
        "\n\ns1,Ada,B-PER\ns1,Quill,I-PER\ns1,left,O\ns2,Elm,B-LOC\ns2,waits,O\n\n\n",
        "word,tag,sentence\nAda,B-PER,1\nQuill,I-PER,1\nleft,O,1\nElm,B-LOC,2\nwaits,O,2\n",
        "s1 Ada B-PER\ns1 Quill I-PER\ns1 left O\ns2 Elm B-LOC\ns2 waits O",
        re.sub(r"(\S+) (\S+)", r'"\1"\t"\2"', CLEAN),
        "NNP Ada B-PER\nNNPS Quill I-PER\nVBD left O\n\nNN Elm B-LOC\nVBZ waits O",
        "\n" * 12_000 + CLEAN,
        "1 Ada B-PER -\n2 Quill I-PER -\n3 left O -\n\n1 Elm B-LOC -\n2 waits O -",
        *(CLEAN.replace(" ", separator) for separator in (",", ", ", ";", "|", "/")),
        "word,tag\n# a, b\n" + CLEAN.replace(" ", ",").replace("\n\n", "\n,\n"),
        "1,Ada,B-PER\n1,Quill,I-PER\n1,left,O\n2,Elm,B-LOC\n2,waits,O",
        re.sub("[BI]-", "", CLEAN),
        re.sub("[BI]-", "", CLEAN).replace(" ", ";"),
        *(CLEAN.replace("\n\n", f"\n{row}\n") for row in ("-X-", "-X- O", "-X- -X- -X- O")),
        "-DOCSTART- -X- O\n" + CLEAN.replace(" ", " -X- _ "),
        *(CLEAN.replace("left", f"{row}\nleft") for row in ("\tO", " \tO", " O", '""\t"O"')),
        CLEAN.replace("\n\n", "\n\n\tO\n\n"),
        "Ada B-PER\nQuill I-PER\nleft O\n\n\tB-LOC\nElm I-LOC\nwaits O\n",
        "1\tAda\tB-PER\n2\tQuill\tI-PER\n3\t\tO\n4\tleft\tO\n\n1\tElm\tB-LOC\n2\twaits\tO",
        "1 Ada a|NER=B-PER\n2 Quill NER=I-PER|b\n3 left _\n\n1 Elm ner=S-LOC\n2 waits a=b",
        "# global.columns = LEMMA FORM NE\n"
        + re.sub(r"(\S+) ", lambda m: m[0].lower() + m[0], CLEAN),
        "B-PER Ada\nI-PER Quill\nO left\n\nB-LOC Elm\nO waits",
    ],
    ids=lambda text: repr(text[:24]),
)
def test_other_ways_to_write_a_file_read_the_same(text):
    assert content(read(text)) == content(read(CLEAN))


@pytest.mark.parametrize(
    "name",
    [
        "bare_type_tags.conll",
        "tags_in_misc_column.conllu",
        "tags_in_misc_column.conllup",
        "empty_token_row.conll",
    ],
)
def test_rarer_forms_are_scored_and_tagged(inputs, records, name):
    (scores,) = records("evaluate", inputs / name, "--json", "--strict")
    assert [scores[key] for key in ("sentences", "tokens", "f1")] == [2, 15, 1]
    assert {t: row["entities"] for t, row in scores["types"].items()} == {
        "LOC": 2,
        "ORG": 1,
        "PER": 2,
    }
    tokens = " ".join(token["text"] for token in records("tag", inputs / name, "--tokens"))
    assert (
        tokens == "Irene Maddock flew to Berlin . Paul Renwick works for Tarnwell Bank in Spain ."
    )


def test_a_comment_with_a_word_for_each_column_is_no_token(inputs):
    text = (inputs / "comment_of_ten_words.conllu").read_text(encoding="utf-8")
    for content, lengths in ((text, [8, 6]), ("Ada\tNNP\n# checked\nleft\tVBD\n#\t#\n", [3])):
        sentences = read_sentences([content], "file", Columns(), tagged=False)
        assert [len(sentence.tokens) for sentence in sentences] == lengths


def test_commas_may_be_tokens_too():
    (sentence,) = read('a,O\n,,O\n",",O\n",O\n"""",O\n1,000,O\nb,B-X\nc,O\nd,O\n')
    assert sentence.tokens == ["a", ",", ",", '"', '"', "1,000", "b", "c", "d"]


def test_tabs_let_tokens_hold_spaces():
    (sentence,) = read("New York\tB-LOC\n10\u00a0000\tO\n\u00a0\tO\n")
    assert sentence.tokens == ["New York", "10\u00a0000", "\u00a0"]


def test_a_spreadsheets_quoting_is_undone():
    (sentence,) = read('""""\tO\n"1,2"\tO\n"\tO\n"a"\tO\n')
    assert sentence.tokens == ['"', "1,2", '"', '"a"']


def test_a_double_spaced_file_is_refused(write, refusal):
    assert "after every token" in refusal("evaluate", write(CLEAN.replace("\n", "\n\n")))


def test_conllu_gives_its_words_and_prose_is_refused():
    rows = ["1 Ann Ann PROPN", "2-3 can't _ _", "2 ca can AUX", "3 n't not PART"]
    text = "".join(row.replace(" ", "\t") + "\t_" * 6 + "\n" for row in rows)
    assert looks_like_conll(text)
    (sentence,) = read_sentences([text], "file", Columns(), tagged=False)
    assert sentence.tokens == ["Ann", "ca", "n't"]
    with pytest.raises(InputError, match="--input-format text"):
        list(read_sentences(["Ann Lee\nNew York\n"], "file", Columns(), tagged=False))


def test_untagged_tokens_may_start_with_a_hash():
    sentences = read_sentences(["# a comment\n#tag\nis\n#\n"], "file", Columns(), tagged=False)
    assert [s.tokens for s in sentences] == [["#tag", "is", "#"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no tokens"),
        ("just\nwords\n", "no column holds entity tags"),
        ("a O\nb O\nc B\n", "line 3: 'B' is not a tag"),
        ("a O\nb B-X\nc PER-B\n", "line 3: 'PER-B' is not a tag"),
        ("a O\nb O\n c\n", "line 3: 2 columns expected, 1 found"),
        ("a O\nb B-X\nc PER\n", "line 3: 'PER' is not a tag"),
        ("a O\nb B-X\n#c\tPER\n", "line 3: 'PER' is not a tag"),
        ("a O B-X\nb B-X O\n", "columns 1 and 2 hold tags; choose with --tag-column"),
        ("ada Ada O\nleave left O\n", "choose with --token-column"),
        ("Ann NNP B-NP\nleft VBD B-VP\n", "no column holds entity tags"),
        ("a O\nb O\nc B-PER|B-ORG\n", "line 3: .* is not a tag"),
        ("a x O\nb y O\n#c B-X\n", "line 3: 3 columns expected, 2 found"),
        ("a" * 5_001 + " O\n", "line 1: the token is over the limit of 5,000"),
        ("a O\n" + "b" * 100_001, "line 2 is over the limit of 100,000"),
        ("a O\n" * 20_001, "over the limit of 20,000 tokens"),
        ("a " * 100 + "O\n", "101 columns, and the limit is 100"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_ambiguous_columns():
    (sentence,) = read("doc a O B-X\ndoc b B-Y O\ndoc c O O\n", token=1, tag=3)
    assert (sentence.tokens, sentence.tags) == (["a", "b", "c"], ["B-X", "O", "O"])
    with pytest.raises(InputError, match="--tag-column is 2, but the columns are 0 to 1"):
        read(CLEAN, tag=2)


def test_prose_is_not_taken_for_conll(news):
    assert looks_like_conll(CLEAN)
    assert looks_like_conll(re.sub(r"(\S+) (\S+)", r"\2 \1", CLEAN))
    assert looks_like_conll(CLEAN * 3 + "ragged\n" + CLEAN)
    assert not looks_like_conll(news.read_text(encoding="utf-8"))
    assert not looks_like_conll("Ada Quill\nBo Reed\nCy Marsh\nDi Fen\n")


PIECES = [
    "a",
    "#",
    "O",
    "B-X",
    "I-",
    "1",
    "-DOCSTART-",
    "-X-",
    ",",
    "PER",
    " ",
    "\t",
    "\n",
    "\r",
    "\u00a0",
    "\ufeff",
]


@given(st.one_of(st.text(), st.lists(st.sampled_from(PIECES)).map("".join)), st.booleans())
def test_any_text_gives_sentences_or_our_error_however_it_is_chunked(text, tagged):
    def outcome(chunks):
        with contextlib.suppress(InputError):
            return list(read_sentences(chunks, "file", Columns(), tagged=tagged))

    sentences = outcome([text])
    assert sentences == outcome(text)
    assert all(s.tokens and len(s.tags) == tagged * len(s.tokens) for s in sentences or [])


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("conll2003/eng.testa", (3_250, 51_362, 5_942)),
        ("uner-ewt/en_ewt-ud-dev.iob2", (2_001, 25_149, 966)),
        ("uner-danish/da_ddt-ud-dev.iob2", (564, 10_332, 379)),
        ("uner-portuguese/pt_bosque-ud-dev.iob2", (1_172, 28_447, 1_401)),
        ("btc/btc.dev", (1_000, 15_023, 1_730 - 604)),  # Less a blank tweet, and the @ signs.
        ("crossner/ai/dev.txt", (350, 10_919, 1_549)),
        ("wnut17/wnut17train.conll", (3_394, 62_730, 1_975)),
    ],
)
def test_real_corpora_need_no_options(data_dir, name, counts):
    sentences = read_corpus(data_dir / name, Columns(), "utf-8")
    tokens = sum(len(s.tokens) for s in sentences)
    assert (len(sentences), tokens, sum(len(to_spans(s.tags)) for s in sentences)) == counts
