"""Which entities `ner tag` lists."""

import itertools

import numpy as np
import pytest

from symbnn_apps.ner._model.confidence.near_misses import near_misses
from symbnn_apps.ner._model.network.decoding import Spans, softmax, spans_of, viterbi


def test_one_type_and_only_the_doubtful(news, records):
    every = records("tag", news)
    people = [e for e in every if e["label"] in ("PER", "ORG")]
    assert records("tag", news, "--labels", "per, ORG") == people != every
    median = sorted(e["confidence"] for e in every)[len(every) // 2]
    doubtful = [e for e in every if e["confidence"] <= median]
    assert records("tag", news, "--max-confidence", median) == doubtful != every


def test_near_misses_are_added_and_flagged(news, write, records):
    path = write(news.read_text("utf-8").lower() + news.read_text("utf-8").title(), "a.txt")
    listed = records("tag", path, "--near-misses")
    assert listed == records("tag", path, "--near-misses", "--batch-size", 1)
    assert all(a["end"] <= b["start"] for a, b in itertools.pairwise(listed))
    is_near = [entity.pop("near_miss") for entity in listed]
    found = [e for e, near in zip(listed, is_near, strict=True) if not near]
    assert found == records("tag", path)
    confidence = np.array([e["confidence"] for e in listed])
    assert confidence[is_near].mean() < 0.5 < np.mean([e["confidence"] for e in found])


@pytest.mark.parametrize("seed", range(10))
def test_near_misses_cover_exactly_the_likely_tokens_that_are_left(seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (60, 13)) + np.eye(13)[0] * 6
    sentence, wanted = np.sort(rng.integers(0, 6, 60)), np.array([True, False, True])
    found = np.stack(spans_of(viterbi(logits, sentence), sentence))
    found = Spans(*found[:, wanted[found[2]]])
    more = near_misses(logits, sentence, found, wanted)
    chance = softmax(logits)[:, [1, 2, 3, 4, 9, 10, 11, 12]].sum(axis=1)
    expected = set(np.flatnonzero(chance >= 0.05)) - set(found.tokens_and_classes()[0])
    assert set(more.tokens_and_classes()[0]) == expected != set()
    assert wanted[more.label].all()
    assert (sentence[more.start] == sentence[more.end - 1]).all()


def test_lists_that_must_be_empty_are_refused(news, refusal):
    assert "no type called 'DRUG'; it has ADDRESS" in refusal("tag", news, "--labels", "DRUG")
    assert "lower --min" in refusal("tag", news, "--min-confidence", 0.9, "--max-confidence", 0.5)
