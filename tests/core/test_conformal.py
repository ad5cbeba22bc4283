import numpy as np
import pytest
from scipy import special

from symbnn_core import conformal


@pytest.mark.parametrize(("rows", "level"), [(19, 0.95), (9, 0.9), (99, 0.55), (30, 0.8), (1, 0.5)])
def test_the_threshold_is_the_smallest_that_covers_rows_left_out_in_turn(rows, level):
    scores = np.random.default_rng(rows).normal(size=rows + 1)
    covered = sum(
        score <= conformal.threshold(np.delete(scores, i), level) for i, score in enumerate(scores)
    )
    assert (covered - 1) / (rows + 1) < level <= covered / (rows + 1)


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match=r"0.95 needs at least 19 held-out rows, and there are 18"):
        conformal.threshold(np.zeros(18), 0.95)


def test_sets_from_overconfident_probabilities_cover_and_are_never_empty():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 6))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(-1)
    wrong = special.softmax(15 * logits, axis=-1).astype("float32")
    for level in (0.5, 0.9):
        scores = conformal.class_scores(wrong)[np.arange(10_000), labels[:10_000]]
        threshold = conformal.threshold(scores, level)
        sets = conformal.class_sets(wrong[10_000:], threshold)
        assert sets[np.arange(10_000), labels[10_000:]].mean() == pytest.approx(level, abs=0.015)
        assert sets.any(axis=-1).all()
