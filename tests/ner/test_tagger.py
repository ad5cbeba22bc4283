import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symbnn_apps import InputError
from symbnn_apps.ner import Tagger, evaluate
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.passages import PASSAGE_TOKENS

TEXT = "Maria Okonkwo flew from Nairobi to Berlin for talks with Siemens."
ENTITIES = [("Maria Okonkwo", "PER"), ("Nairobi", "LOC"), ("Berlin", "LOC"), ("Siemens", "ORG")]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("decode", ["viterbi", "vote"])
def test_the_bundled_model_reads_any_case(case, decode):
    found = Tagger(decode=decode).tag(case(TEXT))
    assert [(e.text, e.label) for e in found] == [(case(text), label) for text, label in ENTITIES]


def test_the_bundled_models_keep_their_dev_scores(data_dir, tagger):
    news = evaluate(data_dir / "conll2003/eng.testa", "conll-fast")
    assert news["f1"] >= 0.935
    assert news["ece"] <= 0.02
    assert news["error_auroc"] >= 0.9
    web = evaluate(data_dir / "uner-ewt/en_ewt-ud-dev.iob2", tagger, labels=["PER", "LOC", "ORG"])
    assert web["f1"] >= 0.72
    assert web["ece"] <= 0.09


def test_the_parts_of_the_uncertainty_add_up(tagger, news):
    text = news.read_text(encoding="utf-8")
    for entity in tagger.tag(text):
        variance = entity.confidence * (1 - entity.confidence)
        assert entity.aleatoric + entity.epistemic == pytest.approx(variance, abs=3e-6)
    for token in tagger.tokens(text):
        p = np.array(list(token.probabilities.values()))
        assert p.sum() == pytest.approx(1, abs=1e-5)
        assert token.aleatoric + token.epistemic == pytest.approx(p @ (1 - p), abs=1e-5)


def test_tokens_carry_the_entities_tags(tagger):
    tokens = tagger.tokens(TEXT)
    assert [t.tag for t in tokens[:5]] == ["B-PER", "I-PER", "O", "O", "B-LOC"]
    assert all(max(t.probabilities, key=t.probabilities.get) == t.tag for t in tokens)
    assert all(TEXT[t.start : t.end] == t.text for t in tokens)


@pytest.mark.parametrize("decode", ["viterbi", "vote"])
def test_results_do_not_depend_on_the_batch(news, decode):
    words = news.read_text(encoding="utf-8").split()
    rng = np.random.default_rng(0)
    texts = ["", *(" ".join(rng.choice(words, n)) for n in (1, 900, 7, 1_500, 60)), " ", TEXT]
    alone = [Tagger(decode=decode, batch_size=1).tag(text) for text in texts]
    for batch_size in (700, 16_000):
        assert list(Tagger(decode=decode, batch_size=batch_size).tag_many(texts)) == alone


def test_seed_samples_and_threshold(tagger, news):
    text = news.read_text(encoding="utf-8")
    default = tagger.tag(text)
    assert Tagger(seed=1, samples=1).tag(text) == default  # Only tokens and votes take draws.
    assert Tagger(seed=1).tokens(text) != tagger.tokens(text)
    assert {token.epistemic for token in Tagger(samples=1).tokens(text)} == {0}
    median = sorted(e.confidence for e in default)[len(default) // 2]
    assert Tagger(min_confidence=median).tag(text) == [e for e in default if e.confidence >= median]


@settings(max_examples=60)
@given(st.lists(st.one_of(st.text(), st.sampled_from([" Berlin ", "Maria\r\nOkonkwo", "\ud800"]))))
def test_offsets_slice_back_for_any_text(tagger, pieces):
    text = "".join(pieces)
    assert all(text[e.start : e.end] == e.text and 0 <= e.confidence <= 1 for e in tagger.tag(text))


def test_one_endless_line_is_tagged_whole_in_bounded_batches(inputs, tagger, monkeypatch):
    unit = (inputs / "no_sentence_end.txt").read_text(encoding="utf-8")
    text = unit * 25_000
    sizes = []
    index = Batch.of
    monkeypatch.setattr(
        Batch, "of", lambda passages: sizes.append(len(passages)) or index(passages)
    )
    entities = tagger.tag(text)
    assert max(sizes) * PASSAGE_TOKENS < 20_000
    people = [e.start for e in entities if (e.text, e.label) == ("Edda Corvane", "PER")]
    assert people == list(range(unit.index("Edda"), len(text), len(unit)))


def test_a_pickled_tagger_works_in_another_process_without_its_file(saved, write):
    copy = write(saved.read_bytes(), "copy.tagger")
    tagger = Tagger(copy, seed=3)
    copy.unlink()
    text = "Anna made apple pie today."
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(tagger.tag, text).result() == tagger.tag(text) != []


def test_the_bundled_tagger_pickles_small(tagger):
    assert len(pickle.dumps(tagger)) < 1_000


def test_tagging_does_not_import_tensorflow():
    code = "import sys, symbnn_apps.ner as n; n.Tagger().tag('Rome'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert not {b"tensorflow", b"keras", b"sklearn"} & set(modules.split())


@pytest.mark.parametrize(
    "wrong",
    [{"samples": 0}, {"samples": 1_001}, {"samples": 2.5}, {"decode": "x"}, {"min_confidence": 90}],
)
def test_wrong_settings_are_named(wrong):
    ((name, value),) = wrong.items()
    with pytest.raises(InputError, match=f"`{name}` must be .*={value!r}"):
        Tagger(**wrong)


def test_wrong_kinds_of_text_are_refused(tagger):
    with pytest.raises(TypeError, match="got bytes"):
        tagger.tag(b"Rome")
    with pytest.raises(TypeError, match="several texts"):
        next(tagger.tag_many("Rome"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "name_hyphenated_at_line_end",
            [
                (26, 32, "DATE"),
                (56, 76, "PER"),
                (121, 139, "PER"),
                (191, 203, "LOC"),
                (215, 231, "DATE"),
            ],
        ),
        (
            "superscript_footnote_marks",
            [(22, 38, "PER"), (44, 59, "PER"), (91, 97, "LOC"), (99, 110, "DATE")],
        ),
        ("bare_domain_names", [(0, 15, "PER"), (110, 115, "DATE")]),
        (
            "zero_width_space_inside_names",
            [(10, 25, "PER"), (34, 45, "LOC"), (49, 55, "DATE"), (68, 80, "LOC")],
        ),
        ("latin_name_then_chinese", [(0, 14, "PER"), (45, 58, "PER"), (72, 78, "LOC")]),
    ],
)
def test_awkward_texts(inputs, tagger, name, expected):
    text = (inputs / f"{name}.txt").read_text(encoding="utf-8")
    assert [e[:4] for e in tagger.tag(text)] == [(a, b, text[a:b], t) for a, b, t in expected]


@pytest.mark.parametrize("decode", ["viterbi", "vote"])
def test_addresses_and_touching_scripts_are_in_no_name(decode):
    texts = [
        "She works at tarnwell.io and reads Berlin.de, london.gov.uk and https://paris.fr/Rome.",
        "他在Google工作，Tim Cook说Apple很好。",
        "Amazon.com Inc. said that its profit rose.",
    ]
    found = [[e.text for e in entities] for entities in Tagger(decode=decode).tag_many(texts)]
    assert found[::2] == [[], ["Amazon.com Inc."]]
    assert "Tim Cook" in found[1]
    assert all(map(str.isascii, found[1]))
