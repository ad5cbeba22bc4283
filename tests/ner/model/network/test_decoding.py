import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symbnn_apps.ner._corpora.schemes import class_names, to_spans, to_tags
from symbnn_apps.ner._model.network.decoding import rule_out_names, spans_of, viterbi

NAMES = class_names(["A", "B"])
TAGS = st.lists(st.sampled_from(NAMES), min_size=1, max_size=12)


@given(TAGS, TAGS)
def test_array_decoding_agrees_and_stops_at_sentence_ends(first, second):
    classes = np.array([NAMES.index(tag) for tag in first + second])
    spans = spans_of(classes, np.repeat([0, 1], [len(first), len(second)]))
    later = [(a + len(first), b + len(first), label) for a, b, label in to_spans(second)]
    found = [(a, b, "AB"[label]) for a, b, label in zip(*spans, strict=True)]
    assert found == to_spans(first) + later

    tokens, proper = spans.tokens_and_classes()
    expected = to_tags(found, len(classes), "BIOES")
    assert [NAMES[c] for c in proper] == [expected[t] for t in tokens]


@pytest.mark.parametrize("is_sparse", [False, True])
def test_viterbi_finds_the_best_valid_path(is_sparse):
    def valid_paths(length):
        for path in itertools.product(range(len(NAMES)), repeat=length):
            tags = [NAMES[c] for c in path]
            if to_tags(to_spans(tags), length, "BIOES") == tags:
                yield path

    paths = {length: np.array(list(valid_paths(length))) for length in range(1, 5)}
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 5, 200)
    logits = rng.normal(size=(lengths.sum(), len(NAMES)))
    logits[:, 0] += rng.exponential(2, len(logits)) * is_sparse
    best = [
        paths[len(s)][s[np.arange(len(s)), paths[len(s)]].sum(axis=1).argmax()]
        for s in np.split(logits, np.cumsum(lengths)[:-1])
    ]
    sentence = np.repeat(np.arange(200), lengths)
    assert viterbi(logits, sentence).tolist() == np.concatenate(best).tolist()


def test_a_token_that_is_no_name_may_still_have_another_type():
    logits = np.zeros((2, 9))
    logits[:, [4, 8]] = 2, 1
    rule_out_names(logits, [1], ["person", "URL"])
    assert viterbi(logits, np.arange(2)).tolist() == [4, 8]
